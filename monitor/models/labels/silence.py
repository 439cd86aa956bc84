"""How long a live model has gone without predictions or labels, against its own habit."""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import STATES, WAITING
from monitor.models.history.history import PERIOD, RECEIVED, STEPS_A_DAY, History

_WEEK = 7 * STEPS_A_DAY
_MEMORY = 6 * PERIOD
# So many predictions, at the same hours of each of so many weeks, make those hours busy ones.
_BUSY, _WEEKS = 15, 3


@dataclass(frozen=True)
class Silence:
    now: int
    last_prediction: int
    # The end of the first step that had predictions after the latest label came.
    unlabelled_since: int | None
    # The longest that each has paused by habit.
    predictions_pause: int
    labels_pause: int

    def __or__(self, other: "Silence") -> "Silence":
        """Of two shares of the same traffic."""
        one, two = self.unlabelled_since, other.unlabelled_since
        return Silence(
            max(self.now, other.now),
            max(self.last_prediction, other.last_prediction),
            None if one is None or two is None else max(one, two),
            min(self.predictions_pause, other.predictions_pause),
            min(self.labels_pause, other.labels_pause),
        )


def silence_of(history: History, last_prediction: int, watched_since: int, now: int) -> Silence:
    step = history.step
    if now - last_prediction < step // 4 and len(history.entries(now // step - 1, RECEIVED).rows):
        return Silence(now, last_prediction, None, 0, 0)
    first = max(min(last_prediction, now) // step - _MEMORY, 0)
    entries, received = history.entries(first), history.entries(first, RECEIVED).cohort
    made = entries.take(entries.cell % STATES == WAITING)
    later = made.cohort[made.cohort > received.max(initial=-1)]
    # The hours of this silence, as they were in the weeks before.
    weeks = np.add.outer(
        -_WEEK * np.arange(1, _WEEKS + 1), [last_prediction // step + 1, now // step]
    )
    usual = np.diff(np.append(0, made.rows.cumsum())[made.cohort.searchsorted(weeks)]).min()
    return Silence(
        now,
        last_prediction,
        (int(later[0]) + 1) * step if len(later) else None,
        0
        if usual >= _BUSY and now - last_prediction < _WEEK * step
        else int(_usual_silence(made.cohort) * step),
        int(_usual_silence(np.append(max(watched_since // step, first), received)) * step),
    )


def silences(steps: Array) -> tuple[Array, Array]:
    """When each one between some steps ended, and its length in whole steps."""
    return steps[1:], np.diff(steps) - 1


def _usual_silence(steps: Array) -> float:
    return longest_usual(*silences(steps), steps[0], steps[-1]) if len(steps) else 0


def longest_usual(ends: Array, lengths: Array, first: int, last: int) -> float:
    """The longest pause that is a habit: it has come once in twice its length and a fortnight."""

    def since(start: int) -> float:
        own = np.sort(lengths[ends > start])[::-1]
        covered = np.arange(1, len(own) + 1) * (2 * own + 2 * _WEEK)
        return float(own.max(initial=0, where=covered >= last - start))

    return max(since(first), since(max(first, last - _MEMORY)))
