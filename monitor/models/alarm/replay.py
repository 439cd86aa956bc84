"""Gives a detector the events of a file in the order, and at the times, that they happened."""

import math
from collections import defaultdict

import numpy as np

from monitor.domain.arrays import Array, narrowed, run_ends
from monitor.models.alarm.cohorts import FN, TP, Labelled
from monitor.models.alarm.detector import Detector

# Judging every step of a long file would take minutes, so uncounted stretches are stridden over.
_LONGEST_STRIDE = 72
_STRIDE_WHILE_FIRING = 12
_BURST_FACTORS = np.array([[1.5], [4]])


class Recording:
    """Stands in for the detector while a file is joined, in whatever order its rows come."""

    def __init__(self) -> None:
        self._predictions: list[tuple[Array, Array]] = []
        # By sign, and then by column.
        self._labels = {sign: defaultdict[str, list[Array]](list) for sign in (1, -1)}

    def note_predictions(self, time: Array, flagged: Array, now: int) -> None:
        self._predictions.append((time, flagged))

    def note_labels(self, batch: Labelled, now: int) -> None:
        columns = {"time": batch.time, "cell": batch.cell}
        columns |= {"wait": narrowed(batch.wait), "weight": narrowed(batch.weight)}
        for name, column in columns.items():
            self._labels[batch.sign][name].append(column)

    def replay(self, detector: Detector, timed: bool, end: int) -> None:
        if not self._labels[1]:
            return
        made, flagged = map(np.concatenate, zip(*self._predictions, strict=True))
        self._predictions = []
        flagged = flagged.take(np.argsort(made, kind="stable"))
        made.sort(kind="stable")
        streams = [_Stream(columns, sign, timed) for sign, columns in self._labels.items()]
        cell = streams[0].cell
        positive = (cell == FN) | (cell == TP)
        steps = streams[0].known[positive] // detector.step
        last_of_step = np.flatnonzero(run_ends(steps))
        misses = (cell[positive] == FN).cumsum()[last_of_step]
        at = sent = 0
        while at < len(last_of_step):
            now = min((int(steps[last_of_step[at]]) + 1) * detector.step - 1, end)
            due = int(made.searchsorted(now, "right"))
            detector.note_predictions(made[sent:due], flagged[sent:due], now)
            sent = due
            for stream in streams:
                detector.note_labels(stream.take_through(now), now)
            detector.judge(now)
            at += _stride(detector, misses[at:], last_of_step[at:] + 1)


class _Stream:
    def __init__(self, columns: dict[str, list[Array]], sign: int, timed: bool) -> None:
        """Takes the columns out one at a time, so that they are never all held twice."""

        def take(name: str) -> Array:
            return np.concatenate(columns.pop(name, [np.zeros(0, np.int64)]))

        self._time, self._weight, self._sign = take("time"), take("weight"), sign
        # In a file, a label without a time has no arrival either, and so no wait.
        known = take("wait").astype(np.int64) * timed + self._time
        self._order = np.argsort(known, kind="stable")
        known.sort(kind="stable")
        self.known, self.cell = known, take("cell").take(self._order)
        self._sent = 0

    def take_through(self, now: int) -> Labelled:
        due = slice(self._sent, int(self.known.searchsorted(now, "right")))
        self._sent, rows = due.stop, self._order[due]
        time, known = self._time.take(rows), self.known[due]
        weight = self._weight.take(rows)
        return Labelled(time, known, known - time, self.cell[due], weight, self._sign)


def _stride(detector: Detector, misses: Array, positives: Array) -> int:
    """Steps to go on by: until a burst of misses could bring the evidence half way to its limit."""
    longest = _STRIDE_WHILE_FIRING if detector.state.firing else _LONGEST_STRIDE
    longest = max(min(longest, len(misses) - 1), 1)
    if detector.state.firing:
        return longest
    share = misses[0] / (positives[0] + 1)
    ahead = slice(longest + 1)
    walk = misses[ahead] * np.log(_BURST_FACTORS) - positives[ahead] * np.log1p(
        share * (_BURST_FACTORS - 1)
    )
    burst = (walk - np.minimum.accumulate(walk, axis=1)).max(axis=0)
    margin = -detector.evidence if math.isfinite(detector.evidence) else 8
    too_far = np.flatnonzero(burst[1:] >= margin / 2)
    return int(too_far[0]) + 1 if len(too_far) else longest
