"""The flag rule, and the cell that a prediction falls in.

A table of cells is indexed by [flagged, state]. Flattened, each cell has the number below.
"""

import numpy as np

from monitor.domain.arrays import Array

NEGATIVE, POSITIVE, WAITING = range(STATES := 3)
CELLS = (2, STATES)
TN, FN, WAITING_UNFLAGGED, FP, TP, WAITING_FLAGGED = range(CELL_COUNT := 2 * STATES)
LABELLED = (TN, FN, FP, TP)


def is_flagged(score: Array | float, threshold: Array | float, low: Array | bool = False) -> Array:
    """`low` holds where low scores are the positive ones."""
    return np.asarray((score <= threshold) & low | (score >= threshold) & np.logical_not(low))


def cell_of(flagged: Array, state: Array | int) -> Array:
    return np.asarray(flagged * np.uint8(STATES) + state)
