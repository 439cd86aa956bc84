"""From raw rows to checked, columnar batches of events."""
