"""Everything that turns bytes into batches of events."""
