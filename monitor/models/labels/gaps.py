"""Finds the times in which fewer labels of one cell came than were due.

Labels due are the predictions made, spread over the waits of the triangle, at the rate of labels
that the weeks before had. Page's (1954) CUSUM adds up the evidence that they fall short: first for
a stop, and then for a partial loss. Lengths are in steps.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.ratios import divide
from monitor.models.history.history import PERIOD, STEPS_A_DAY

# The log likelihood ratio that begins a gap. Twice as much against it ends it. So a silence begins
# once 12 labels were due, and five labels end it.
EVIDENCE = 12
# The share of its labels that a feed brings when it has stopped, and that a partial loss takes.
_TRICKLE, _LOSS = 0.01, 0.3
# In standard deviations.
_SURELY = 2.5
# A gap is made up for once no more than this share of its labels is still missing.
_LEFT_OVER = 0.25
_USUAL_OVER, _FEWEST_FOR_A_RATE = 2 * PERIOD, 30
_WEEK = 7 * STEPS_A_DAY
_LEAST_DISPERSION = 0.05


@dataclass(frozen=True)
class Shortfall:
    first: int
    # None while it goes on.
    stop: int | None
    # The share of the labels due in it that has still not come.
    lost: float
    is_total: bool


class Arrivals:
    """By [label, bin] of time: one cell's labels, and then the other label of its side."""

    def __init__(
        self, edges: Array, seen: Array, exposure: Array, other_shows: float, delay: float
    ) -> None:
        """`exposure` is the predictions whose labels would fall in each bin. `other_shows` is the
        chance that a row which lacks the first label has the other, by the time the first is due.
        """
        self._edges, self._seen, self._exposure = edges, seen, exposure
        self._other_shows, self._delay = other_shows, delay
        self._lengths: list[int] = []
        self._usual = self._usual_rates()
        self._dispersion = self._dispersions()

    def stops(self) -> Iterator[Shortfall]:
        for bins, is_open in self._rises(self._of_a_stop):
            due, short = self._totals(bins)
            chance = np.sqrt((self._dispersion[bins.start] or 1) * due.sum())
            if max(self._unexplained(short), chance) >= self._other_shows * short[0] / 2:
                yield self._shortfall(bins, is_open, short[0] / due[0], is_total=True)

    def losses(self) -> Iterator[Shortfall]:
        """Ask for the stops first, so that none is found again."""
        self._dispersion = self._dispersions()
        # Past the last of either label, the side may only be waiting for a batch.
        last = int(self._seen.cumsum(axis=1).argmax(axis=1).min()) + 1
        self._seen[:, last:] = self._exposure[:, last:] = 0
        for rise, is_open in self._rises(self._of_a_loss):
            due, short = self._totals(bins := self._likeliest(rise))
            share, of_side = short[0] / max(due[0], 1), short.sum() / max(due.sum(), 1)
            # The usual rate is itself uncertain.
            chance = np.sqrt(1 / max(due[0], 1) + 1 / self._seen[0, : bins.start].sum().clip(1))
            if share > _LOSS / 3 and abs(share - of_side) < _SURELY * chance * (1 - of_side) ** 0.5:
                # Both labels lose alike, and the side's own count is the more exact.
                share = of_side * (share > of_side / 2)
            elif share > max(_SURELY * chance, short[1] / max(due[1], 1) / 2):
                share = min(share, self._unexplained(short) / self._other_shows / due[0])
            else:
                continue
            if share > _LOSS / 3:
                yield self._shortfall(bins, is_open, share, is_total=False)

    def _likeliest(self, rise: slice) -> slice:
        """The evidence is for a loss of one size, so a larger one seems to start too soon."""
        due = self._usual[:, rise.start, None] * self._exposure[:, rise]
        short = self._unexplained(due - self._seen[:, rise])
        so_far = np.append(0, (short - due[0] * short.sum() / due[0].sum() / 2).cumsum())
        return slice(rise.start + int(so_far[:-1].argmin()), rise.stop)

    def _of_a_stop(self, usual: slice) -> Array:
        """Each bin's Poisson log likelihood ratio of a trickle."""
        due = self._usual[0, usual] * self._exposure[0]
        return np.asarray((1 - _TRICKLE) * due + np.log(_TRICKLE) * self._seen[0])

    def _of_a_loss(self, usual: slice) -> Array:
        """Each bin's normal log likelihood ratio of a loss, against a model that has changed."""
        due = self._usual[:, usual] * self._exposure
        loss = _LOSS * self._other_shows * due[0]
        weight = np.nan_to_num(divide(loss, self._dispersion[usual] * due.sum(axis=0)))
        return np.asarray(weight * (self._unexplained(due - self._seen) - loss / 2))

    def _unexplained(self, short: Array) -> Array:
        """Had the model changed, the rows that lack this label would have shown the other."""
        return np.asarray(self._other_shows * short[0] + short[1])

    def _rises(self, evidence: Callable[[slice], Array]) -> Iterator[tuple[slice, bool]]:
        """Each run of bins over which the evidence adds up, and whether it has yet to fall."""
        at = 0
        while True:
            so_far = np.append(0, evidence(slice(None))[at:].cumsum())
            if not (seen := int((so_far - np.minimum.accumulate(so_far) > EVIDENCE).argmax())):
                return
            start = at + seen - int(so_far[seen::-1].argmin())
            # The rates stay as they were, so that a lasting loss is not learned.
            held = evidence(slice(start, start + 1))[start:].cumsum()
            end = int((np.maximum.accumulate(held) - held > 2 * EVIDENCE).argmax())
            peak = int(held[: end or None].argmax())
            # It is over, too, once it has not grown for as long as it grew.
            grew, since = np.diff(self._edges[[start, start + peak + 1, -1]])
            end = end or int(since > grew)
            at = max(start + peak + 1, at + seen)
            if held[peak] > EVIDENCE:
                yield slice(start, start + peak + 1 if end else None), not end
                if not end:
                    return

    def _totals(self, bins: slice) -> tuple[Array, Array]:
        """By label: how many were due, and how many of those did not come."""
        due = self._usual[:, bins.start] * self._exposure[:, bins].sum(axis=1)
        return due, due - self._seen[:, bins].sum(axis=1)

    def _shortfall(self, bins: slice, is_open: bool, share: float, is_total: bool) -> Shortfall:
        """Also takes it out of the bins, so that it bends no later rate."""
        first, start, stop = int(self._edges[bins.start]), bins.start, bins.stop
        if is_open:
            self._seen[:, bins] = self._exposure[:, bins] = 0
            return Shortfall(first, None, share, is_total)
        end = int(self._edges[stop])
        later = slice(start, int(self._edges.searchsorted(2 * end - first + self._delay)) + 1)
        short = (self._usual[0, start] * self._exposure[0, later] - self._seen[0, later]).cumsum()
        left = short[stop - start - 1 :] / short[stop - start - 1]
        made_up = int((left <= _LEFT_OVER).argmax())
        found = Shortfall(first, end, 0 if made_up else share * left.min(), is_total)
        self._lengths.append(end - first)
        # What keeps coming back is part of the usual rate.
        if sum(2 * each >= end - first for each in self._lengths) > 2:
            return found
        if made_up:
            bins = slice(start, stop + made_up)
            total, exposure = self._seen[:, bins].sum(axis=1), self._exposure[:, bins]
            self._seen[:, bins] = exposure * (total / (exposure.sum(axis=1) + 1e-9))[:, None]
        else:
            self._seen[:, bins] = self._exposure[:, bins] = 0
        self._usual = self._usual_rates()
        return found

    def _usual_rates(self) -> Array:
        """Labels to a prediction, before each bin. A few labels give none."""
        so_far = np.array([self._seen, self._exposure])
        so_far = so_far.cumsum(axis=2) - so_far
        # The time in which nothing was due does not count.
        time = (np.diff(self._edges) * (self._exposure[0] > 1e-6)).cumsum()
        seen, exposure = so_far - so_far[..., time.searchsorted(time - _USUAL_OVER)]
        return np.asarray(seen / np.maximum(exposure, 1) * (seen[0] >= _FEWEST_FOR_A_RATE))

    def _dispersions(self) -> Array:
        """The variance of what is unexplained, for each label due, as of a week before each bin.

        It is taken over days or over weeks, whichever gives more. Until it is known, it is 0.
        """
        due, ends = self._usual * self._exposure, self._edges[1:]
        parts = np.array([self._unexplained(due - self._seen), due.sum(axis=0)]) * (due[0] > 0)
        so_far = parts.cumsum(axis=1)
        starts = ends.searchsorted(ends - np.array([[STEPS_A_DAY], [_WEEK]]))
        off, size = so_far[:, None] - so_far[:, starts]
        squares, size = (np.array([off**2, size]) * np.diff(self._edges)).cumsum(axis=2)[
            ..., starts[1]
        ]
        return np.asarray(
            (squares / (size + 1)).max(axis=0).clip(_LEAST_DISPERSION) * (size[0] > 0)
        )
