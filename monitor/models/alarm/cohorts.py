"""A model's whole history in little space: labels by prediction time and by how long they took.

A cohort is a range of prediction time. The newest are one step long, and they merge as they age.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field
from msgspec.structs import astuple

from monitor.clock import LONG_AGO
from monitor.domain.arrays import Array, grown

TN, FN, FP, TP = range(4)  # a cell is 2 * flagged + label

_COHORTS_PER_DOUBLING = 6
_STEPS_AHEAD = 8
_WAITS_PER_DOUBLING = 4
_LONGEST_OUTAGE_STEPS = 15 * 288  # 15 days, at five minutes a step
_FEW_HIDDEN = 0.01
_WEAR = 2
_LONGEST_GAP_STEPS = 1 << 15


class Labelled(Struct):
    """Labels given (sign 1) or taken back by a correction (sign -1)."""

    time: Array
    known: Array
    # Less than known - time when a prediction came late and its label has no time.
    wait: Array
    cell: Array
    weight: Array
    sign: int = 1

    def take(self, rows: Array | slice) -> "Labelled":
        time, known, wait, cell, weight = (column[rows] for column in astuple(self)[:-1])
        return Labelled(time, known, wait, cell, weight, self.sign)


class Cohorts(Struct):
    # Waits shorter than this count as none.
    shortest_wait: int
    start: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    end: int = LONG_AGO
    # By [cohort, flagged], [cohort, wait bucket, cell] and [cohort, cell].
    predictions: Array = field(default_factory=lambda: np.zeros((0, 2)))
    labels: Array = field(default_factory=lambda: np.zeros((0, 1, 4)))
    weight: Array = field(default_factory=lambda: np.zeros((0, 4)))
    latest_known: int = LONG_AGO
    # For each cell, the start of the last step in which it had a label, and the silence before.
    latest_step: Array = field(default_factory=lambda: np.full(4, LONG_AGO))
    latest_silence: Array = field(default_factory=lambda: np.zeros(4, np.int64))

    def cover(self, first: int, now: int, step: int, keep: Sequence[int]) -> None:
        """Reach from `first` to `now`, merging older cohorts except across the times in `keep`."""
        if len(self.start) and self.start[0] <= first and now < self.end:
            return
        first = min(first, int(self.start[0])) if len(self.start) else first
        now = max(now, self.end - _STEPS_AHEAD * step)
        self.end = (now // step + _STEPS_AHEAD) * step
        starts, width, upto = list(keep), step, self.end
        while upto > first:
            older = (now // width - _COHORTS_PER_DOUBLING) // 2 * 2 * width
            starts += range(max(older, first // width * width), upto, width)
            width, upto = 2 * width, older
        start = np.unique([each for each in starts if each > first] + [first])
        merged_into = start.searchsorted(self.start, "right") - 1
        targets, firsts = np.unique(merged_into, return_index=True)
        for name in ("predictions", "labels", "weight"):
            old = getattr(self, name)
            new = np.zeros((len(start), *old.shape[1:]))
            if len(old):
                new[targets] = np.add.reduceat(old, firsts)
            setattr(self, name, new)
        self.start = start

    def add_predictions(self, time: Array, flagged: Array) -> None:
        np.add.at(self.predictions.reshape(-1), self.index(time) * 2 + flagged, 1.0)

    def add_labels(self, batch: Labelled, step: int) -> None:
        cohort = self.index(batch.time)
        ready = batch.known - self._silence_before(batch, step)
        bucket = self.wait_bucket(np.minimum(ready - batch.time, batch.wait))
        self.labels = grown(self.labels, (0, int(bucket.max()) + 1))
        place = (cohort * self.labels.shape[1] + bucket) * 4 + batch.cell
        np.add.at(self.labels.reshape(-1), place, float(batch.sign))
        np.add.at(
            self.weight.reshape(-1), cohort * 4 + batch.cell, batch.weight * float(batch.sign)
        )

    def erase(self, start: int, end: int) -> None:
        within = slice(*self.start.searchsorted([start, end]))
        self.predictions[within] = self.labels[within] = self.weight[within] = 0

    def misses_known_through(self, step: int) -> int:
        """A lack of misses may be a late batch or a broken feed, and so says nothing for a while.

        It does count if nearly every unflagged prediction since is labelled, and so hides none.
        """
        latest_miss = int(self.latest_step[FN])
        since = self.start > latest_miss
        labels = self.labels[since].sum(axis=(0, 1))
        hidden = self.predictions[since, 0].sum() - labels[TN] - labels[FN]
        is_long = self.latest_known - latest_miss > _LONGEST_OUTAGE_STEPS * step
        return self.latest_known if is_long or hidden <= _FEW_HIDDEN * labels[TP] else latest_miss

    def index(self, time: Array) -> Array:
        # A batch spans few cohorts, so the search is among those alone.
        first, last = self.start.searchsorted([time.min(), time.max()], "right")
        return np.asarray(self.start[first:last].searchsorted(time, "right") + (first - 1))

    def wait_bucket(self, wait: Array) -> Array:
        doublings = np.log2(np.maximum(wait, 1, dtype=np.float32) / self.shortest_wait)
        return np.asarray(np.maximum(doublings * _WAITS_PER_DOUBLING + 1, 0), np.intp)

    def _silence_before(self, batch: Labelled, step: int) -> Array:
        """How long each label's cell had gone without any label.

        A label in a nightly batch, or after an outage, may have been ready all that time. Taking
        it off the wait keeps a fresh batch from looking like misses that came unusually soon.
        """
        known = batch.known
        self.latest_known = max(self.latest_known, int(known.max()))
        last = int(known.max()) // step
        first = max(int(known.min()) // step, last - _LONGEST_GAP_STEPS)
        place = np.maximum(known // step - first, 0) * 4 + batch.cell
        seen = np.bincount(place, minlength=4 * (last - first + 1)).reshape(-1, 4) > 0
        silence = np.zeros(seen.shape, np.int64)
        for cell in np.flatnonzero(seen.any(axis=0)).tolist():
            own = seen[:, cell].nonzero()[0]
            times = (own + first) * step
            silence[own, cell] = self._silence_at(times, cell, step)
        return np.asarray(silence.reshape(-1).take(place))

    def _silence_at(self, times: Array, cell: int, step: int) -> Array:
        """A batch can take a while to arrive, so a silence wears off rather than ending."""
        latest, carried = self.latest_step[cell], self.latest_silence[cell]
        previous = np.append(self.start[0] - step, times[:-1])
        previous = np.where(times >= latest, np.maximum(previous, latest), previous)
        wear = _WEAR * (times - times[0])
        silence = np.maximum.accumulate(np.maximum(times - previous - step, 0) + wear) - wear
        silence = np.where(
            times >= latest, np.maximum(silence, carried - _WEAR * (times - latest)), silence
        )
        if times[-1] >= latest:
            self.latest_step[cell], self.latest_silence[cell] = times[-1], silence[-1]
        return np.asarray(silence)
