"""Counts that only some models need."""
