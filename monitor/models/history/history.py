"""A model's rows, counted by when they were made and by how long their labels took.

Actuaries call this a run-off triangle. It outlives the ledger's rows, and is the same in whatever
order the events came. The alarms, the learned delay and the early estimates all read it.

Time is cut into steps, and a cohort is the predictions of one step. A prediction counts in a
waiting cell for good, and its label counts again in its own cell and bucket of waits. Rows are
flagged as they were served. Only counts that are not 0 are kept, each under a packed key.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import Struct, field

from monitor.domain.arrays import Array, run_starts, select
from monitor.domain.cells import CELL_COUNT, CELLS, WAITING
from monitor.domain.events import UNIT_WEIGHT

# Bucket n holds the waits up to its edge, in steps. From 4 on, there are four to each doubling.
WAIT_EDGES = np.array(
    [5 / 64, 5 / 32, 5 / 16, 5 / 8, 1, 2, 3]
    + [lead * 2.0**power for power in range(29) for lead in (4, 5, 6, 7)]
)
# These stand in place of a bucket.
UNTIMED = 124  # labels of loaded history, whose waits are not known
WEIGHTLESS = 125  # predictions of weight 0
RECEIVED = 126  # labels again, by the step in which they reached the monitor
KNOWN = 127  # and by the step in which they became known
# By bucket, how many steps after its cohort's a label is sure to have come.
AGES = np.zeros(KNOWN + 1, np.int64)
AGES[1 : len(WAIT_EDGES)] = np.ceil(WAIT_EDGES[1:])
# A day and four weeks, at the usual step of an hour.
STEPS_A_DAY, PERIOD = 24, 672

_HEAVIEST_OVER_USUAL = 20
_BUCKET_SHIFT, _VALUE_SHIFT, _COHORT_SHIFT = 3, 10, 26
# A 32-bit float's leading bits name a quarter of a doubling, which lies within one bucket.
_DROPPED_BITS = 21
_FINITE_FLOATS = (np.arange(1020, dtype=np.int32) << _DROPPED_BITS).view(np.float32)
_BUCKET_OF_BITS = np.append(WAIT_EDGES[:-1].searchsorted(_FINITE_FLOATS, "right"), UNTIMED)
# In milliseconds. A shorter one would number today's cohorts past their bits.
SHORTEST_STEP = 32


def wait_bucket(wait: Array, step: int) -> Array:
    """A wait under 0 is one that is not known."""
    # A little short, so that a round wait falls in the bucket that it ends.
    steps = wait.astype(np.float32) / np.float32(step * 1.000001)
    return np.asarray(_BUCKET_OF_BITS.take(steps.view(np.uint32) >> _DROPPED_BITS, mode="clip"))


def key_of(cohort: Array, value: Array | int, bucket: Array | int, cell: Array) -> Array:
    """`value` is a segment value's code, or 0."""
    return np.asarray(
        cohort << _COHORT_SHIFT | value << _VALUE_SHIFT | bucket << _BUCKET_SHIFT | cell
    )


@dataclass(frozen=True)
class Entries:
    """Counts with their keys unpacked, in order of cohort."""

    cohort: Array
    value: Array
    bucket: Array
    cell: Array
    rows: Array
    # In cases, where an unweighted row is 1.
    weight: Array

    def take(self, wanted: Array | slice) -> "Entries":
        if isinstance(wanted, np.ndarray) and wanted.dtype == bool:
            wanted = select(wanted)
        columns = self.cohort, self.value, self.bucket, self.cell, self.rows, self.weight
        return Entries(*(column[wanted] for column in columns))

    def between(self, first: int, stop: int) -> "Entries":
        return self.take(slice(*self.cohort.searchsorted([first, stop])))

    def without(self, ranges: Sequence[tuple[int, int]], cell: int | None = None) -> "Entries":
        """Less some ranges of cohorts, in one cell or in all."""
        kept = np.ones(len(self.cohort), bool)
        for each in ranges:
            kept[slice(*self.cohort.searchsorted(each))] = False
        return self.take(kept if cell is None else kept | (self.cell != cell)) if ranges else self

    def by_step(self, cell: int, first: int, stop: int) -> Array:
        """One cell's rows in each cohort of a range, but for those of weight 0."""
        own = self.between(first, stop)
        rows = own.rows * ((own.cell == cell) & (own.bucket != WEIGHTLESS))
        return np.bincount(own.cohort - first, rows, stop - first)

    def total(self, cell: int) -> int:
        return int(self.by_cell[cell])

    @cached_property
    def by_cell(self) -> Array:
        return np.bincount(self.cell, self.rows, CELL_COUNT)

    def unlabelled(self) -> Array:
        """By side, the predictions that could get a label and have none."""
        cells = self.take(self.bucket != WEIGHTLESS).by_cell.reshape(CELLS)
        return np.asarray(cells[:, WAITING] - cells[:, :WAITING].sum(axis=1))

    def usual_weights(self) -> Array:
        """By cell, a row's mean weight. The heaviest are capped, so that no freak row sets it."""
        weights = np.ones(CELL_COUNT)
        for cell in np.unique(self.cell[self.weight != self.rows]).tolist():
            own = self.take((self.cell == cell) & (self.rows > 0))
            if len(each := own.weight / own.rows):
                cap = _HEAVIEST_OVER_USUAL * np.median(each)
                weights[cell] = np.average(np.minimum(each, cap), weights=own.rows)
        return weights


class History(Struct):
    step: int
    keys: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    rows: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    # Weight beyond one case a row, in millionths. Empty until some row has any.
    extra_weight: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    def add(self, keys: Array, weight: Array | None = None) -> None:
        """A row for each key."""
        self._merge(*_grouped(keys, weight))

    def subtract(self, keys: Array, weight: Array | None) -> None:
        """For labels that were corrected, in the bucket of the correction's own wait."""
        distinct, rows, extra = _grouped(keys, weight)
        self._merge(distinct, -rows, -extra)

    def take_back(self, keys: Array, weight: Array | None = None) -> None:
        """Remove rows as if they had never come, each from the nearest bucket that has one.

        A row does not keep its wait, and a repeated label moves the time that it is told from.
        """
        bucket_bits = KNOWN << _BUCKET_SHIFT
        for key, rows, extra in zip(*map(np.ndarray.tolist, _grouped(keys, weight)), strict=True):
            at = np.arange(*self.keys.searchsorted([key & ~bucket_bits, key | bucket_bits]))
            is_same = (self.keys[at] ^ key) & ~bucket_bits == 0
            at = at[is_same & (self.keys[at] >> _BUCKET_SHIFT & KNOWN < RECEIVED)]
            at = at[np.abs(self.keys[at] - key).argsort()]
            so_far = np.minimum(np.maximum(self.rows[at], 0).cumsum(), rows)
            self.rows[at] -= np.diff(so_far, prepend=0)
            if extra and len(self.extra_weight):
                shares = np.rint(so_far / rows * extra).astype(np.int64)
                self.extra_weight[at] -= np.diff(shares, prepend=0)

    def add_counts(self, bucket: int, cohort: int, by_cell: Array) -> None:
        cells = np.flatnonzero(by_cell)
        keys = key_of(np.array(cohort), 0, bucket, cells)
        self._merge(keys, by_cell[cells], np.zeros(len(keys), np.int64))

    def entries(self, first: int = 0, bucket: int | None = None) -> Entries:
        """From a cohort on: the predictions and their labels, or else those of one bucket."""
        start = int(self.keys.searchsorted(first << _COHORT_SHIFT))
        found = self.keys[start:] >> _BUCKET_SHIFT & KNOWN
        return self._unpacked(
            start + np.flatnonzero(found == bucket if bucket else found < RECEIVED)
        )

    def drop_values(self, codes: Sequence[int]) -> None:
        self._rekey(self.keys, ~np.isin(self._unpacked(slice(None)).value, codes))

    def merge_before(self, cohort: int, starts: Array) -> None:
        """Move each cohort before one back to the latest of `starts`. Their arrivals go."""
        found = self._unpacked(slice(None))
        is_old = found.cohort < cohort
        moved = starts[np.maximum(starts.searchsorted(found.cohort, "right") - 1, 0)]
        keys = key_of(np.where(is_old, moved, found.cohort), found.value, found.bucket, found.cell)
        self._rekey(keys, ~is_old | (found.bucket < RECEIVED))

    def change_step(self, step: int) -> None:
        found = self._unpacked(slice(None))
        is_wait = (found.bucket > 0) & (found.bucket < UNTIMED)
        shortest = WAIT_EDGES.take(found.bucket - 1, mode="clip") * self.step * 1.01
        bucket = np.where(is_wait, wait_bucket(shortest, step), found.bucket)
        cohort, self.step = found.cohort * self.step // step, step
        self._rekey(key_of(cohort, found.value, bucket, found.cell), np.ones(len(cohort), bool))

    def _unpacked(self, wanted: Array | slice) -> Entries:
        keys, rows = self.keys[wanted], self.rows[wanted]
        extra = self.extra_weight[wanted] / UNIT_WEIGHT if len(self.extra_weight) else 0.0
        value, bucket = keys >> _VALUE_SHIFT & 0xFFFF, keys >> _BUCKET_SHIFT & KNOWN
        return Entries(keys >> _COHORT_SHIFT, value, bucket, keys & 0b111, rows, rows + extra)

    def _merge(self, keys: Array, rows: Array, extra: Array) -> None:
        """The keys are distinct, and in order."""
        is_weighted = len(self.extra_weight) or extra.any()
        if is_weighted and not len(self.extra_weight):
            self.extra_weight = np.zeros(len(self.keys), np.int64)
        at = self.keys.searchsorted(keys)
        is_new = self.keys.searchsorted(keys, "right") == at
        if is_new.any():
            gaps = at[is_new]
            is_old = np.ones(len(self.keys) + len(gaps) - gaps[0], bool)
            is_old[gaps - gaps[0] + np.arange(len(gaps))] = False
            self.keys = _inserted(self.keys, is_old, keys[is_new])
            self.rows = _inserted(self.rows, is_old, 0)
            if is_weighted:
                self.extra_weight = _inserted(self.extra_weight, is_old, 0)
            at = self.keys.searchsorted(keys)
        self.rows[at] += rows
        if is_weighted:
            self.extra_weight[at] += extra

    def _rekey(self, keys: Array, kept: Array) -> None:
        order = np.flatnonzero(kept)[np.argsort(keys[kept], kind="stable")]
        starts = np.flatnonzero(run_starts(keys[order]))
        self.keys, self.rows = keys[order][starts], np.add.reduceat(self.rows[order], starts)
        if len(self.extra_weight):
            self.extra_weight = np.add.reduceat(self.extra_weight[order], starts)


def _grouped(keys: Array, weight: Array | None) -> tuple[Array, Array, Array]:
    """The distinct keys in order, with each one's rows and extra weight."""
    distinct, rows = np.unique(keys, return_counts=True)
    extra = np.zeros(len(distinct), np.int64)
    if weight is not None:
        np.add.at(extra, distinct.searchsorted(keys), weight - UNIT_WEIGHT)
    return distinct, rows, extra


def _inserted(array: Array, is_old: Array, values: Array | int) -> Array:
    """With the values put in among its last ones, where `is_old` is false.

    New keys are recent, so with room to spare at its end, the months before them stay in place.
    """
    start = len(array) - int(np.count_nonzero(is_old))
    size, moved, room = start + len(is_old), array[start:].copy(), array.base
    if not isinstance(room, np.ndarray) or len(room) < size:
        room = np.empty(size + size // 16, array.dtype)
        room[:start] = array[:start]
    room[start:size][is_old], room[start:size][~is_old] = moved, values
    return room[:size]
