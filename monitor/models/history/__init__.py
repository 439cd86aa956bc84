"""Counts by when predictions were made and how long their labels took."""
