"""Learns how long labels take, from the waits in a model's history."""

import numpy as np

from monitor.clock import DAY, MINUTE
from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, WAITING_FLAGGED, WAITING_UNFLAGGED
from monitor.models.history import UNTIMED, WAIT_EDGES, Entries

# The delay is the wait within which this share of labels has come.
SHARE_WITHIN_DELAY = 0.95
DAYS_KEPT = 30

_MOST_DAYS_DROPPED = 3
_FEW_A_DAY = 5
_FEWEST_FOR_QUARTILES = 5
# Takes a lognormal from its median to its 95th percentile, given the ratio of its quartiles.
_TAIL_POWER = 1.22
_NEGLIGIBLE = 5 * MINUTE
_LOWER_EDGES = np.append(0, WAIT_EDGES[:-1])
# So few of the earliest predictions may be strays.
_STRAY_ROWS, _STRAY_SHARE = 10, 0.01


def timed_labels(entries: Entries) -> Entries:
    is_label = (entries.cell != WAITING_FLAGGED) & (entries.cell != WAITING_UNFLAGGED)
    return entries.take(is_label & (entries.bucket < UNTIMED) & (entries.rows > 0))


def learned_delay(labels: Entries, step: int, longest_wait: int) -> int | None:
    """The slowest cell's, or None without any label.

    Each cell goes by the last days on which it had labels, so that a feed that stops takes nothing
    away from what it showed.
    """
    if not len(labels.rows):
        return None
    middle = (_LOWER_EDGES + WAIT_EDGES).take(labels.bucket) / 2
    day = ((labels.cohort + 1 / 2 + middle) * step // DAY).astype(np.int64)
    latest = np.zeros(CELL_COUNT, np.int64)
    np.maximum.at(latest, labels.cell, day)
    ago = latest.take(labels.cell) - day
    shape = (DAYS_KEPT + 1, CELL_COUNT, int(labels.bucket.max()) + 1)
    place = np.ravel_multi_index((np.minimum(ago, DAYS_KEPT), labels.cell, labels.bucket), shape)
    by_day = np.bincount(place, labels.rows, np.prod(shape)).reshape(shape)[:-1]
    by_day = by_day[by_day.any(axis=(1, 2))]
    figures = np.sort(_percentile(by_day, SHARE_WITHIN_DELAY).max(axis=1)) * step
    delay = min(figures[-1 - min(len(figures) // 4, _MOST_DAYS_DROPPED)], longest_wait)
    # A few labels a day rarely include a slow one, so such a cell's tail is inferred from its
    # quartiles, which neither an outage nor a freak row can move far.
    pooled = by_day.sum(axis=0)
    low, median, high = (
        np.minimum(_percentile(pooled, share) * step, longest_wait) for share in (0.25, 0.5, 0.75)
    )
    tail = np.minimum(
        median * (high / np.maximum(low, _NEGLIGIBLE)) ** _TAIL_POWER, 2 * longest_wait
    )
    count = pooled.sum(axis=1)
    is_sparse = (count >= _FEWEST_FOR_QUARTILES) & (count < _FEW_A_DAY * len(by_day))
    delay = tail.max(initial=delay, where=is_sparse)
    return int(delay) if delay >= _NEGLIGIBLE else 0


def steady_start(entries: Entries) -> int:
    """The cohort at which traffic really began, whatever strays came before it."""
    made = entries.take((entries.cell == WAITING_FLAGGED) | (entries.cell == WAITING_UNFLAGGED))
    so_far = made.rows.cumsum()
    few = max(_STRAY_ROWS, _STRAY_SHARE * so_far[-1])
    past_few, past_many = made.cohort.take(so_far.searchsorted([few, 10 * few]), mode="clip")
    # Back from the first few rows, by as long as the next many took.
    return int(made.cohort[made.cohort.searchsorted(2 * past_few - past_many)])


def _percentile(labels: Array, share: float) -> Array:
    """In steps, taking the waits within a bucket to be evenly spread."""
    so_far = labels.cumsum(axis=-1)
    wanted = share * so_far[..., -1:]
    bucket = (so_far < wanted).sum(axis=-1, keepdims=True)
    within, through = (np.take_along_axis(each, bucket, -1) for each in (labels, so_far))
    width = (WAIT_EDGES - _LOWER_EDGES).take(bucket)
    wait = WAIT_EDGES.take(bucket) - width * (through - wanted) / np.maximum(within, 1)
    return np.asarray(np.where(within > 0, wait, 0)[..., 0])
