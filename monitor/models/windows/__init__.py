"""Exact counts of the rows that are held, over ranges of time."""
