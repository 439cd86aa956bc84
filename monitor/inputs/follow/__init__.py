"""Follows log files and exports as they are written."""
