import numpy as np

from monitor.domain.cells import CELL_COUNT
from monitor.models.history.history import History, key_of, wait_bucket

STEP = 1000


def entries_of(*rows):
    """From (cohort, cell, wait in steps, count). Predictions have no wait."""
    history = History(STEP)
    cohort, cell, wait, count = map(np.array, zip(*rows, strict=True))
    history.add(key_of(cohort, 0, wait_bucket(wait * STEP, STEP), cell).repeat(count))
    return history.entries()


def all_delivered(now):
    return np.full(CELL_COUNT, float(now))
