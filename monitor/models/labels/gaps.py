"""Finds the times in which fewer labels of one cell came than were due.

Labels due are the predictions made, spread over the waits of the triangle, at the rate of labels
that the weeks before had. Page's (1954) CUSUM adds up the evidence that they fall short. Lengths
are in steps.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.domain.arrays import Array
from monitor.models.history.history import PERIOD, STEPS_A_DAY

# The log likelihood ratio that begins a gap. Twice as much against it ends it. So a silence begins
# once 12 labels were due, and five labels end it.
EVIDENCE = 12
# The share of its labels that a feed brings when it has stopped, and that a partial loss takes.
_TRICKLE, _LOSS = 0.01, 0.3
_SURELY = 3
# A gap is made up for once no more than this share of its labels is still missing.
_LEFT_OVER = 0.25
_USUAL_OVER, _FEWEST_FOR_A_RATE = 2 * PERIOD, 30

# From the usual rates of a cell's labels and of its side's other label, each bin's evidence.
Evidence = Callable[[Array], Array]


@dataclass(frozen=True)
class Shortfall:
    first: int
    # None while it goes on.
    stop: int | None
    # The share of the labels due in it that has still not come.
    lost: float
    is_total: bool


@dataclass(frozen=True)
class Arrivals:
    """By [label, bin] of time: one cell's labels, and then the other label of its side."""

    # The step at which each bin starts, and last the end.
    edges: Array
    seen: Array
    # The predictions whose labels would fall in each bin.
    exposure: Array
    # The chance that a row which lacks the first label has the other, by the time the first is due.
    other_shows: float
    # How long a label may take.
    reach: float

    def shortfalls(self) -> Iterator[Shortfall]:
        for start, stop, is_open in _rises(self._of_a_stop, self._usual):
            (due, _), (short, _), unexplained, chance = self._totals(start, stop)
            is_explained = max(unexplained, chance) < self.other_shows * short / 2
            if not is_explained:
                yield self._shortfall(start, stop, is_open, short / due, is_total=True)
        for start, stop, is_open in _rises(self._of_a_loss, self._usual):
            last = int(self.seen.cumsum(axis=1).argmax(axis=1).min()) + 1
            (due, other_due), (short, other_short), unexplained, _ = self._totals(
                start, min(stop, last)
            )
            # The side is short, but it may be the other label that is lost.
            its_own = due * max(_LOSS / 3, other_short / max(other_due, 1) / 2)
            # The usual rate is itself uncertain.
            variance = due + due**2 / self.seen[0, :start].sum().clip(1)
            if short > max(_SURELY * np.sqrt(variance), its_own):
                share = min(short, unexplained / self.other_shows) / due
                yield self._shortfall(start, stop, is_open, share, is_total=False)

    def _of_a_stop(self, rates: Array) -> Array:
        """The Poisson log likelihood ratio of a trickle."""
        due = rates[0] * self.exposure[0]
        return np.asarray((1 - _TRICKLE) * due + np.log(_TRICKLE) * self.seen[0])

    def _of_a_loss(self, rates: Array) -> Array:
        """The normal log likelihood ratio of a loss, against a model that has changed."""
        due = rates * self.exposure
        loss = _LOSS * self.other_shows * due[0]
        variance = self._dispersion * due.sum(axis=0) + 1e-9
        evidence = loss / variance * (self._unexplained(due - self.seen) - loss / 2)
        # Past the last of either label, the side may only be waiting for a batch.
        return np.asarray(evidence * (self.seen[:, ::-1].cumsum(axis=1)[:, ::-1] > 0).all(axis=0))

    def _unexplained(self, short: Array) -> Array:
        """Had the model changed, the rows that lack this label would have shown the other."""
        return np.asarray(self.other_shows * short[0] + short[1])

    @cached_property
    def _usual(self) -> Array:
        """Labels to a prediction, before each bin."""
        starts = self.edges[:-1]
        earliest = starts.searchsorted(starts - _USUAL_OVER)
        so_far = np.array([self.seen, self.exposure])
        so_far = so_far.cumsum(axis=2) - so_far
        seen, exposure = so_far - so_far[..., earliest]
        # A rate from a few labels would seem to fall by chance.
        return np.asarray(seen / np.maximum(exposure, seen + 1) * (seen[0] >= _FEWEST_FOR_A_RATE))

    @cached_property
    def _dispersion(self) -> float:
        """The variance of what is unexplained, for each label due. From the median day."""
        due, day = self._usual * self.exposure, (self.edges[-1] - self.edges[1:]) // STEPS_A_DAY
        off, size = (np.bincount(day, x) for x in (self._unexplained(due - self.seen), due.sum(0)))
        squares = np.append(off[size > 1] ** 2 / size[size > 1], 1)
        return max(float(np.median(squares)) / 0.455, 0.05)

    def _totals(self, start: int, stop: int) -> tuple[Array, Array, float, float]:
        due = self._usual[:, start] * self.exposure[:, start:stop].sum(axis=1)
        short = due - self.seen[:, start:stop].sum(axis=1)
        return due, short, float(self._unexplained(short)), np.sqrt(self._dispersion * due.sum())

    def _shortfall(
        self, start: int, stop: int, is_open: bool, share: float, is_total: bool
    ) -> Shortfall:
        first, end = self.edges[[start, stop]].tolist()
        if is_open:
            return Shortfall(first, None, share, is_total)
        later = slice(start, int(self.edges.searchsorted(2 * end - first + self.reach)) + 1)
        short = (self._usual[0, start] * self.exposure[0, later] - self.seen[0, later]).cumsum()
        left = short[stop - start - 1 :].min() / short[stop - start - 1]
        return Shortfall(first, end, share * left * (left > _LEFT_OVER), is_total)


def _rises(evidence: Evidence, usual: Array) -> Iterator[tuple[int, int, bool]]:
    """Each run of bins over which the evidence adds up, and whether it has yet to fall again."""
    moving, at = np.append(0, evidence(usual).cumsum()), 0
    while (risen := moving[at:] - np.minimum.accumulate(moving[at:]) > EVIDENCE).any():
        seen = at + int(risen.argmax())
        start = seen - int(moving[at : seen + 1][::-1].argmin())
        # The usual rates stay as they were, so that a lasting loss is not learned.
        held = evidence(usual[:, start, None])[start:].cumsum()
        fallen = np.maximum.accumulate(held) - held > 2 * EVIDENCE
        is_open = not fallen.any()
        peak = int(held[: None if is_open else fallen.argmax()].argmax())
        if held[peak] > EVIDENCE:
            yield start, len(moving) - 1 if is_open else start + peak + 1, is_open
            if is_open:
                return
        at = max(start + peak + 1, seen) if held[peak] <= EVIDENCE or not is_open else seen
