"""Read-only copies of what a model holds."""
