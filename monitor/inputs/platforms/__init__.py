"""Turns serving platforms' payloads into plain events, to be decoded with the default fields."""
