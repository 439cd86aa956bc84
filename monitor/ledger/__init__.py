"""Every row that is held, its index, and the join of labels to predictions."""
