"""Other detectors of a fall in recall. Each gives the days on which it raises an alarm."""

import numpy as np
from river import drift

from monitor.clock import DAY

_REFERENCE_DAYS = 60


def _misses_as_known(traffic):
    positives = np.flatnonzero(traffic.label == 1)
    positives = positives[np.argsort(traffic.known[positives], kind="stable")]
    positives = positives[traffic.known[positives] <= traffic.time[-1]]
    return traffic.known[positives] / DAY, traffic.score[positives] < 0.5


def _from_river(detector, traffic):
    days = []
    for day, miss in zip(*(each.tolist() for each in _misses_as_known(traffic)), strict=True):
        detector.update(float(miss))
        if detector.drift_detected:
            days.append(day)
    return days


def adwin(traffic):
    return _from_river(drift.ADWIN(), traffic)


def page_hinkley(traffic):
    return _from_river(drift.PageHinkley(), traffic)


def daily_chunks(traffic, day_starts=0.0):
    """Each day's share of misses, against the mean of the first 60 days plus 3 sigma."""
    known, miss = _misses_as_known(traffic)
    day = (known - day_starts).astype(int)
    share = np.bincount(day, miss) / np.maximum(np.bincount(day), 1)
    usual = share[:_REFERENCE_DAYS]
    over = share[_REFERENCE_DAYS:-1] > usual.mean() + 3 * usual.std(ddof=1)
    return (
        np.flatnonzero(np.diff(over, prepend=False) & over) + _REFERENCE_DAYS + 1 + day_starts
    ).tolist()
