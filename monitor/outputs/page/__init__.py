"""The page: the report, drawn in a browser."""
