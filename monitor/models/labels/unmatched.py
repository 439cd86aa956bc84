"""Whether most of the latest labels found no prediction, and the likely cause."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from monitor.clock import DAY, FAR_AHEAD, HOUR, LONG_AGO
from monitor.domain.arrays import Array
from monitor.domain.events import EVERY_MODEL, scope_of
from monitor.domain.model_key import ModelKey
from monitor.ledger import outcomes
from monitor.ledger.codes import FIRST_NAME, LONE_LABEL
from monitor.ledger.ledger import Ledger

# The latest labels are those since the hour before the last so many that found no prediction.
_FEWEST = 10
_LOOKS_BACK = (HOUR, DAY, 8 * DAY)


class Cause(Enum):
    NO_PREDICTIONS = auto()
    OTHER_MODEL = auto()
    OTHER_IDS = auto()
    EARLIER_PREDICTIONS = auto()
    EXPIRED_PREDICTIONS = auto()


@dataclass(frozen=True)
class Unmatched:
    labels: int
    matched: int
    cause: Cause

    @property
    def share(self) -> float:
        return self.labels / (self.labels + self.matched)

    @property
    def is_most(self) -> bool:
        return self.labels > self.matched

    def __add__(self, other: "Unmatched") -> "Unmatched":
        return Unmatched(self.labels + other.labels, self.matched + other.matched, self.cause)


class LatestLabels:
    """Sets the labels that are held without a prediction against all that were taken lately."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # By hour since the start, how many had been taken when its first came.
        self._taken_before: dict[int, int] = {}

    def note_batch(self, now: int, taken: int) -> None:
        if (hour := now // HOUR) not in self._taken_before:
            self._taken_before[hour] = taken
            oldest = hour - _LOOKS_BACK[-1] // HOUR
            self._taken_before = {at: n for at, n in self._taken_before.items() if at >= oldest}

    def unmatched(
        self, models: Collection[ModelKey], taken: int, rows_each: int, now: int
    ) -> Unmatched | None:
        """With classes, each label is `rows_each` rows, and counts as often in `taken`."""
        rows, fewest = self._ledger.rows, _FEWEST * rows_each
        lone = next((x for back in _LOOKS_BACK if len(x := self._lone(now - back)) >= fewest), None)
        if lone is None:
            return None
        came = rows["time"].take(lone)
        hour = np.partition(came, -fewest)[-fewest] // HOUR - 1
        lone = lone[came >= hour * HOUR]
        before = min((n for at, n in self._taken_before.items() if at >= hour), default=taken)
        matched = max(taken - before - len(lone), 0)
        scopes = [EVERY_MODEL, *(scope_of(key.name) for key in models)]
        state = self._ledger.state
        if state.models.latest[FIRST_NAME:].max(initial=LONG_AGO) < hour * HOUR - DAY:
            cause = Cause.NO_PREDICTIONS
        elif np.isin(rows["score"].take(lone), scopes).mean() < 1 / 2:
            cause = Cause.OTHER_MODEL
        elif not matched:
            cause = Cause.OTHER_IDS
        elif state.last_expired[FIRST_NAME:].max() > LONG_AGO:
            cause = Cause.EXPIRED_PREDICTIONS
        else:
            cause = Cause.EARLIER_PREDICTIONS
        return Unmatched(len(lone), matched, cause)

    def _lone(self, after: int) -> Array:
        """From the start of an hour, and none from before those that were taken are known."""
        ledger = self._ledger
        hour = max(after // HOUR - 1, min(self._taken_before, default=FAR_AHEAD // HOUR))
        after = max(hour * HOUR - 1, int(ledger.state.expired_through[LONE_LABEL]))
        found = np.concatenate(
            [np.zeros(0, np.intp), *ledger.scan(LONE_LABEL, [(after, FAR_AHEAD)])]
        )
        return np.asarray(found[~outcomes.is_retracted(ledger.rows["outcome"].take(found))])
