"""What a history showed at any past step, and what share of its labels was due by then.

The share is the chain-ladder estimate (Mack 1993). Among the cohorts that have lived through two
ages a < b, the labels that had come by a are a share r(a, b) of those that had come by b. The share
due at an age is the product of r over every later pair. So it needs no model of the delay, and a
cohort with many misses moves it no more than one with few.
"""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT
from monitor.models.history.history import AGES, PERIOD, UNTIMED, Entries

# Spans end at the step that is looked at. They are in steps, which are hours by default.
SPANS = np.array([1, 3, 6, 12, 18, 24, 30, 36, 48, 60, 72, 96, 132, 168, 240, 336, 672, 1344, 2688])
# How far back, past a span, cohorts teach the share due.
_LADDER_MEMORY = 2 * PERIOD
REACH = int(SPANS[-1]) + _LADDER_MEMORY


@dataclass(frozen=True)
class Blocks:
    """By [cell, block, step]. Block n is the cohorts in span n that are not in the one before."""

    seen: Array
    # The mean share due over the block's ages.
    due: Array
    # The share due at each span's oldest age.
    due_at_end: Array


class PastTriangles:
    def __init__(self, entries: Entries, first: int, last: int, stride: int = 1) -> None:
        """For looking at the steps from `first` to `last`, which like `stride` is in steps.

        With a stride, that many steps count as one, and the shorter spans are left out.
        """
        self._stride, self.spans = stride, SPANS[stride <= SPANS]
        self._lengths = lengths = self.spans // stride
        entries = entries.between(first - REACH, last + 1)
        # Position 0 stands for all earlier time, in which there is nothing.
        self._origin = int(entries.cohort.min(initial=first)) // stride - 1
        cohort, ages = entries.cohort // stride - self._origin, -(-AGES // stride)
        self._loaded_through = cohort[entries.bucket == UNTIMED].max(initial=0)
        shape = (CELL_COUNT, len(lengths) + 1, last // stride - self._origin + 2)
        block = lengths.searchsorted(ages, "right")
        row = (entries.cell * shape[1] + block.take(entries.bucket)) * shape[2]

        def by_step(step: Array, rows: Array) -> Array:
            table = np.bincount(row + step, rows, np.prod(shape)).reshape(shape)
            return table[:, :-1].cumsum(axis=2)

        came = np.minimum(cohort + ages.take(entries.bucket), shape[2] - 1)
        self._by_arrival, self._by_cohort = (
            by_step(came, entries.rows),
            by_step(cohort, entries.rows),
        )
        # The share of its block's ages at which a label has already come.
        ends, widths = (
            each.take(block, mode="clip") for each in (lengths, np.diff(lengths, prepend=0))
        )
        self._early = by_step(cohort, entries.rows * ((ends - ages) / widths).take(entries.bucket))
        for table in (self._by_arrival, self._by_cohort):
            for number in range(1, len(lengths)):
                table[:, number] += table[:, number - 1]

    def at(self, steps: Array, usual: Blocks | None = None) -> Blocks:
        """As of the end of each step. Where labels are few, the share due leans to the `usual`."""
        now, lengths = steps // self._stride - self._origin, self._lengths[:, None]
        in_span = self._by_arrival.take(now, axis=2) - self._lookup(self._by_cohort, now - lengths)
        lived = now - lengths + 1
        forgotten = lived - _LADDER_MEMORY // self._stride
        # Loaded cohorts teach only the ages that they reached after they were loaded.
        unwatched = np.minimum(self._loaded_through - np.append([[0]], lengths[:-1], axis=0), lived)
        forgotten = np.where(
            now > self._loaded_through, np.maximum(forgotten, unwatched), forgotten
        )

        def taught(table: Array, blocks: slice = slice(None)) -> Array:
            return self._lookup(table, lived[blocks]) - self._lookup(table, forgotten[blocks])

        by_end = taught(self._by_cohort)
        by_start = np.zeros_like(by_end)
        by_start[:, 1:] = taught(self._by_cohort, slice(1, None))
        # Worth that many labels, which with no `usual` all came at once.
        weight, start_share, mean_share = 1.0, np.ones(1), np.ones(1)
        if usual:
            weight, mean_share = 10.0, usual.due / usual.due_at_end
            start_share = np.roll(usual.due_at_end, 1, axis=1) / usual.due_at_end
        total = np.maximum(by_end, 0) + weight
        links = ((by_start + weight * start_share) / total).clip(1e-3, 1)
        due_at_end = np.ones_like(links)
        due_at_end[:, :-1] = links[:, :0:-1].cumprod(axis=1)[:, ::-1]
        mean = ((by_start + taught(self._early) + weight * mean_share) / total).clip(1e-3, 1)
        seen = np.maximum(np.diff(in_span, axis=1, prepend=0), 0)
        return Blocks(seen, due_at_end * mean, due_at_end)

    @staticmethod
    def _lookup(table: Array, positions: Array) -> Array:
        """Each block's own positions, from the first block on, for every cell."""
        starts = np.arange(len(positions))[:, None] * table.shape[2]
        return np.asarray(table.reshape(CELL_COUNT, -1).take(starts + np.maximum(positions, 0), 1))
