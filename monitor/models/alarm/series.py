"""One alarm's counts, and the references that they are set against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT
from monitor.models.alarm.blocks import Blocks, PastTriangles
from monitor.models.alarm.comparison import PRECISION, LabelCounts, Signal, Spans
from monitor.models.history.history import AGES, PERIOD, Entries

# A span's reference is the cohorts before it, back to this many times its length, or a period.
_REFERENCE_SPANS = 4


class WholeSegment:
    """All of a segment's values together. Each value looks at it, so its last looks are kept."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        self._looks: dict[bytes, Blocks] = {}

    def other_than(self, own: Entries) -> Entries:
        return self.entries.take(self.entries.value != own.value[0])

    def at(self, steps: Array, stride: int) -> Blocks:
        if (key := steps.tobytes()) not in self._looks:
            triangle = PastTriangles(self.entries, int(steps[0]), int(steps[-1]), stride)
            self._looks = dict([*self._looks.items()][-1:]) | {key: triangle.at(steps)}
        return self._looks[key]


@dataclass(frozen=True)
class Series:
    signal: Signal
    entries: Entries
    # How many steps count as one.
    stride: int = 1
    whole: WholeSegment | None = None
    # A version has no past of its own, and is set against that of the others.
    is_release: bool = False

    def without(self, ranges: Sequence[tuple[int, int]]) -> "Series":
        return replace(self, entries=self.entries.without(ranges))

    def look(self, steps: Array) -> "Look":
        triangle = PastTriangles(self.entries, int(steps[0]), int(steps[-1]), self.stride)
        whole = self.whole.at(steps, self.stride) if self.whole else None
        return Look(self.signal, steps, triangle.spans, triangle.at(steps, whole), whole)


@dataclass(frozen=True)
class Look:
    """A series as it stood at each of some steps."""

    signal: Signal
    steps: Array
    lengths: Array
    blocks: Blocks
    whole: Blocks | None

    @property
    def tested(self) -> slice:
        return slice(int(self.lengths.searchsorted(PERIOD, "right")))

    @property
    def reference_ends(self) -> Array:
        """For each tested span, the span that its reference reaches to."""
        wanted = np.maximum(_REFERENCE_SPANS * self.lengths[self.tested], PERIOD)
        return np.asarray(self.lengths.searchsorted(wanted))

    def spans_and_references(self, blocks: Blocks | None = None) -> tuple[Spans, LabelCounts]:
        blocks = blocks or self.blocks
        spans = Spans.of(self.signal, blocks.seen, blocks.due)
        whole, own = spans.labels.take(self.reference_ends), spans.labels.take(self.tested)
        before = LabelCounts(whole.seen - own.seen, np.maximum(whole.exposure - own.exposure, 0))
        return spans.take(self.tested), before

    def of_other_values(self) -> tuple[Spans, LabelCounts]:
        """The spans and references of the rest of a value's segment."""
        whole = self.whole or self.blocks
        seen = np.maximum(whole.seen - self.blocks.seen, 0)
        return self.spans_and_references(Blocks(seen, whole.due, whole.due_at_end))

    def fixed(self, entries: Entries) -> LabelCounts:
        """The labels of some fixed cohorts as of each step, by [1, step]."""
        size = len(self.steps)
        came = self.steps.searchsorted(entries.cohort + AGES.take(entries.bucket))
        seen = np.bincount(entries.cell * (size + 1) + came, entries.rows, CELL_COUNT * (size + 1))
        made = np.zeros((CELL_COUNT, len(self.lengths) + 1, size))
        starts = self.steps - np.append(0, self.lengths)[:, None]
        for side in (self.signal.success_side, self.signal.error_side):
            own = entries.take(entries.cell == side)
            older = np.append(0, own.rows.cumsum())[own.cohort.searchsorted(starts, "right")]
            made[side] = -np.diff(older, axis=0, append=0)
        # Past the longest span, every label is due.
        due = np.pad(self.blocks.due, ((0, 0), (0, 1), (0, 0)), constant_values=1)
        exposure = LabelCounts.of(self.signal, made, due).exposure.sum(axis=1, keepdims=True)
        seen = seen.reshape(CELL_COUNT, 1, -1).cumsum(axis=2)[..., :-1]
        return LabelCounts(LabelCounts.of(self.signal, np.maximum(seen, 0), seen).seen, exposure)

    def back_from(self, entries: Entries, stride: int, at: int) -> tuple[Array, Array, Array]:
        """As of one of the steps, the entries' cohorts, latest first, with what is seen and due."""
        step = int(self.steps[at])
        entries = entries.take(entries.cohort + AGES.take(entries.bucket) <= step)
        back, place = np.unique(-(entries.cohort // stride), return_inverse=True)
        seen = np.bincount(entries.cell * len(back) + place, entries.rows, CELL_COUNT * len(back))
        due = np.pad(self.blocks.due[:, :, at], ((0, 0), (0, 1)), constant_values=1)
        block = self.lengths.searchsorted(step + back * stride - stride + 1, "right")
        return -back * stride, np.maximum(seen.reshape(CELL_COUNT, -1), 0), due[:, block]

    def best_period(self, entries: Entries, fewest: float) -> tuple[LabelCounts, Array]:
        """The best level that was held for two periods running, and the period that shows it.

        Periods are compared by the labels that took under a period, and so once those are in.
        """
        entries = entries.take(AGES.take(entries.bucket) < PERIOD)
        periods, place = np.unique(entries.cohort // PERIOD, return_inverse=True)
        size = len(periods) + 1
        # A last, empty period stands for none.
        seen = np.bincount(entries.cell * size + place, entries.rows, CELL_COUNT * size)
        seen = np.maximum(seen.reshape(CELL_COUNT, size), 0)
        tally = LabelCounts.of(self.signal, seen, np.ones_like(seen)).tally
        share = np.where(tally.rows >= fewest, tally.share, np.inf)
        worse = np.arange(size - 1) + (share[1:] >= share[:-1])
        best_so_far = np.minimum.accumulate(share[worse])
        best = worse[(-best_so_far).searchsorted(-best_so_far)]
        best = np.append(size - 1, np.where(np.isfinite(best_so_far), best, size - 1))
        chosen = best[np.maximum(periods.searchsorted(self.steps // PERIOD - 1) - 1, 0)]
        due = self.blocks.due_at_end[:, self.lengths.searchsorted(PERIOD)]
        labels = LabelCounts.of(self.signal, seen[:, None, chosen], due[:, None])
        return labels, np.append(periods, 0)[chosen] * PERIOD


def tolerated(signal: Signal, reference: LabelCounts, weights: Array, tolerance: float) -> Array:
    """The error share at which the reference's recall, or precision, is `tolerance` lower."""
    odds = reference.tally.odds
    _, successes, _, hits = reference.rates
    if signal is PRECISION:
        # A false positive is set against the hits, which are counted from the other side.
        hits = hits * reference.exposure[3] / np.maximum(reference.exposure[1], 1e-9)
        right = hits * weights[signal.beside_error]
    else:
        right = np.where(reference.labels_successes, successes, 1) * weights[signal.success]
    wrong = odds * reference.success_rate * weights[signal.error]
    level = (right / np.maximum(right + wrong, 1e-12)).clip(1e-6, 1 - 1e-6)
    # A level near 0 must still be able to fall.
    lowest = np.maximum(level - tolerance, level / 2)
    odds = odds * (1 - lowest) / lowest * level / (1 - level)
    return np.asarray(odds / (1 + odds))
