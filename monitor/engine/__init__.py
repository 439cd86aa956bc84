"""The single writer, a process's set of engines, and replay over files."""
