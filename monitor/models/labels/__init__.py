"""How labels arrive, and what may be said before they all have."""
