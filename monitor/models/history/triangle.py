"""The reporting triangle: the share of each cell's labels that is due by each age.

Young predictions have shown only their quick labels, so the waits seen so far are too short. The
chain-ladder method (Mack 1993) allows for that. For each bucket of waits, it looks only at the
predictions that have lived through it, and asks what share h of their labels so far came in it:

    due(age) = Π (1 - h), over the buckets past that age

This is also the product-limit estimate for right-truncated waits (Lagakos, Barraj and De Gruttola
1988). Lengths are in steps.
"""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, LABELLED
from monitor.models.history.history import PERIOD, UNTIMED, WAIT_EDGES, Entries

EDGES = np.append(0, WAIT_EDGES)
_LEAST_WAITS = np.append(EDGES[:UNTIMED], 0)
# Waits are learned from the labels of this long, or from further back until there are so many.
_MEMORY, _LABELS_REMEMBERED = 2 * PERIOD, 3000
# The longest waits rest on the fewest labels, so each wait is taken to rest on at least so many,
# and on at least this share of them all.
_FEWEST_AT_RISK, _LEAST_AT_RISK = 8, 0.05
_JUMP = 0.3


@dataclass(frozen=True)
class Triangle:
    """By [cell, edge]. Shares are of the labels that are no slower than any could have been."""

    shares: Array
    # Of each share's logarithm, by Greenwood's formula.
    variances: Array
    # By cell, the labels whose waits are known.
    timed: Array

    def due(self, cell: int, age: Array | float) -> Array:
        return np.asarray(np.interp(age, EDGES, self.shares[cell]))

    def variance(self, cell: int, age: Array | float) -> Array:
        return np.asarray(np.interp(age, EDGES, self.variances[cell]))

    def age_at(self, cell: int, share: float) -> float:
        """The age by which that share is due."""
        edge = max(int(self.shares[cell].searchsorted(share)), 1)
        return float(np.interp(share, self.shares[cell, edge - 1 :][:2], EDGES[edge - 1 :][:2]))

    def last_jump(self, cell: int) -> float:
        """The end of the last bucket that has much of the labels. Within it, `due` is a guess."""
        return float(EDGES[1:][np.diff(self.shares[cell]) > _JUMP].max(initial=0))

    def tail(self, cell: int, watched: float) -> float:
        """In logarithms, what came in the later half of the longest wait that could be seen.

        As much again may be slower than that.
        """
        return float(-np.log(self.due(cell, watched / 2).clip(0.05)))


def triangle_of(entries: Entries, delivered: Array, loaded: float) -> Triangle:
    """Each cell's labels have been `delivered` up to a time. Untimed ones came by `loaded`."""
    hazards, at_risk = np.zeros((2, CELL_COUNT, len(EDGES)))
    timed = np.zeros(CELL_COUNT)
    for cell in LABELLED:
        own = entries.take(entries.cell == cell)
        if len(own.rows):
            events, earlier = _counts(own, delivered[cell], delivered[cell] - loaded)
            timed[cell] = own.rows[own.bucket != UNTIMED].sum()
            at_risk[cell] = (events + earlier).clip(
                max(_FEWEST_AT_RISK, _LEAST_AT_RISK * events.sum())
            )
            hazards[cell] = events / at_risk[cell]
            # Nothing is due before the quickest label.
            hazards[cell, (events > 0).argmax()] = 1
    variances = hazards / np.maximum(at_risk * (1 - hazards), 1)
    return Triangle(
        (1 - hazards)[:, ::-1].cumprod(axis=1)[:, ::-1],
        variances[:, ::-1].cumsum(axis=1)[:, ::-1],
        timed,
    )


def ages_at(time: Array | float, cohort: Array) -> Array:
    """The mean age of each cohort's predictions."""
    return np.asarray(np.maximum(time - cohort - 1 / 2, (time - cohort) / 2))


def _counts(labels: Entries, now: float, since_loading: float) -> tuple[Array, Array]:
    """By bucket: the labels that came in it, and the quicker ones of cohorts that lived it."""
    # Those that came later belong to a time that is not taught.
    labels = labels.take(labels.cohort + _LEAST_WAITS.take(labels.bucket) <= now)
    age, is_timed = ages_at(now, labels.cohort), labels.bucket != UNTIMED
    memory = age[labels.rows[::-1].cumsum()[::-1] <= _LABELS_REMEMBERED].max(initial=_MEMORY)
    start, end = (
        np.interp(each, EDGES, np.arange(len(EDGES)))
        for each in (age - np.where(is_timed, memory, min(memory, since_loading)), age)
    )
    bucket = labels.bucket * is_timed
    events = np.bincount(
        bucket, labels.rows * is_timed * (bucket + 1 - start).clip(0, 1), len(EDGES)
    )
    start = np.maximum(start, bucket + is_timed)
    lived = _below(np.maximum(end, start), labels.rows) - _below(start, labels.rows)
    return events.clip(0), lived.clip(0)


def _below(places: Array, rows: Array) -> Array:
    """By bucket, the rows whose place is past it. One within it counts by the part passed."""
    whole = places.astype(np.intp)
    within, part = (
        np.bincount(whole, each, len(EDGES)) for each in (rows, rows * (places - whole))
    )
    return np.asarray(rows.sum() - within.cumsum() + part)
