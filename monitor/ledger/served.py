"""When the thresholds that a batch's rows were served with changed."""

import numpy as np

from monitor.domain.arrays import Array, run_starts, split_by

# More changes than this mean that several thresholds are in use at once.
_MOST_CHANGES = 8
# A row that gives only its decision has one of these in place of a threshold.
_NO_THRESHOLD = np.inf


def changes_of(models: Array, time: Array, threshold: Array) -> list[tuple[int, int, float]]:
    """Each model's code, a time, and the threshold from then on."""
    found = []
    for code, own in split_by(models.astype(np.uint16)):
        order = time[own].argsort(kind="stable")
        times, values = time[own][order], threshold[own][order]
        starts = run_starts(values) & (np.abs(values) < _NO_THRESHOLD)
        if starts.sum() <= _MOST_CHANGES:
            pairs = zip(times[starts].tolist(), values[starts].tolist(), strict=True)
            found += [(code, *each) for each in pairs]
    return found
