"""Learns how long labels take, from the waits in a model's history."""

from collections.abc import Sequence

import numpy as np

from monitor.clock import DAY, MINUTE
from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, FN, TP, WAITING_FLAGGED, WAITING_UNFLAGGED
from monitor.models.history.history import UNTIMED, WAIT_EDGES, Entries

# The delay is the wait within which this share of labels has come.
SHARE_WITHIN_DELAY = 0.95
DAYS_KEPT = 30

_MOST_DAYS_DROPPED = 3
_NEAR_THE_HORIZON, _SLOW_SHARE = 0.68, 0.04
_FEW_A_DAY, _FEW_IN_ALL = 5, 100
_FEWEST_FOR_QUARTILES = 5
# Takes a lognormal from its median to its 95th percentile, given the ratio of its quartiles.
_TAIL_POWER = 1.22
_NEGLIGIBLE = 5 * MINUTE
_LOWER_EDGES = np.append(0, WAIT_EDGES[:-1])
# So few of the earliest predictions may be strays.
_STRAY_ROWS, _STRAY_SHARE = 10, 0.01


def learned_delay(
    entries: Entries, step: int, longest_wait: int, backlogs: Sequence[int]
) -> int | None:
    """The slowest cell's, or None while no label's wait is known.

    `backlogs` are the steps that ended an outage. The days whose labels they held up are left out.
    """
    is_label = (entries.cell != WAITING_FLAGGED) & (entries.cell != WAITING_UNFLAGGED)
    labels = entries.take(is_label & (entries.rows > 0))
    if not (is_timed := labels.bucket != UNTIMED).any():
        return None
    # A loaded label came sooner than any that followed it, which is all that a percentile needs.
    bucket, day = labels.bucket * is_timed, labels.cohort * step // DAY
    days, day = np.unique(day, return_inverse=True)
    shape = (len(days), CELL_COUNT, int(bucket.max()) + 1)
    place = np.ravel_multi_index((day, labels.cell, bucket), shape)

    def table(wanted: Array) -> Array:
        return np.bincount(place, labels.rows * wanted, np.prod(shape)).reshape(shape)

    timed, by_day = table(is_timed), table(np.ones(1))
    for end in backlogs:
        waited = end - labels.cohort
        held_up = table(
            (_LOWER_EDGES.take(bucket) <= waited + 1) & (waited - 1 <= WAIT_EDGES.take(bucket))
        )
        spoiled = held_up.sum(axis=2) > (1 - SHARE_WITHIN_DELAY) / 2 * by_day.sum(axis=2)
        timed[spoiled] = by_day[spoiled] = 0
    # Each cell goes by its own last days, so a feed that stops takes nothing from what it showed.
    days_back = np.asarray(by_day.any(axis=2))[::-1].cumsum(axis=0)[::-1]
    figures = _percentile(by_day, SHARE_WITHIN_DELAY) * step
    is_old = days_back > DAYS_KEPT + figures.max(axis=0) // DAY
    timed[is_old] = figures[is_old] = 0
    if not (has_labels := timed.any(axis=(1, 2))).any():
        return None
    figures = np.sort(figures[has_labels].max(axis=1))
    delay = figures[-1 - min(len(figures) // 4, _MOST_DAYS_DROPPED)]
    # A few labels a day rarely include a slow one, so such a cell's tail is inferred from its
    # quartiles, which neither an outage nor a freak row can move far.
    pooled = timed.sum(axis=0)
    low, median, high = (
        np.minimum(_percentile(pooled, share) * step, longest_wait) for share in (0.25, 0.5, 0.75)
    )
    tail = np.minimum(
        median * (high / np.maximum(low, _NEGLIGIBLE)) ** _TAIL_POWER, 2 * longest_wait
    )
    count = pooled.sum(axis=1)
    is_sparse = count < max(_FEW_A_DAY * len(figures), _FEW_IN_ALL)
    # In a young history the slowest days are no freaks, but the only ones old enough to be slow.
    overall = _percentile(pooled, SHARE_WITHIN_DELAY) * step
    seen_for = min(len(figures) * DAY, int(np.ptp(labels.cohort)) * step)
    delay = overall.max(initial=delay, where=2 * overall > seen_for)
    delay = min(median.max(initial=delay, where=count >= _FEWEST_FOR_QUARTILES), longest_wait)
    delay = tail.max(initial=delay, where=is_sparse & (count >= _FEWEST_FOR_QUARTILES))
    return int(delay) if delay >= _NEGLIGIBLE else 0


def outruns(entries: Entries, step: int, horizon: int, learned: int, now: int) -> bool:
    """Whether labels are still coming as the horizon ends, so that slower ones must be lost."""
    if learned <= (slow := _NEAR_THE_HORIZON * horizon):
        return False
    # A delay that was inferred from a few labels must be borne out by the cohorts that are old.
    old = entries.between(0, (now - int(0.95 * horizon)) // step)
    low, high = (
        each.take(old.bucket * (old.bucket < UNTIMED)) * step for each in (_LOWER_EDGES, WAIT_EDGES)
    )
    slower = np.bincount(old.cell, old.rows * ((high - slow) / (high - low)).clip(0, 1), CELL_COUNT)
    return bool((slower > _SLOW_SHARE * old.by_cell).any())


def misses_lag(entries: Entries) -> bool:
    """Whether the misses' median wait is over twice the hits', or any wait where hits have none."""
    timed = entries.take((entries.bucket < UNTIMED) & (entries.rows > 0))
    waits = np.zeros((CELL_COUNT, UNTIMED))
    np.add.at(waits, (timed.cell, timed.bucket), timed.rows)
    misses, hits = _percentile(waits[[FN, TP], : len(WAIT_EDGES)], 0.5)
    return bool(misses > 2 * max(hits, WAIT_EDGES[0]))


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
