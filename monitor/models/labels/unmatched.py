"""Whether most of the latest labels found no prediction, and the likely cause."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from monitor.clock import DAY, FAR_AHEAD, HOUR
from monitor.domain.events import EVERY_MODEL, scope_of
from monitor.ledger import outcomes
from monitor.ledger.codes import FIRST_NAME, LONE_LABEL
from monitor.ledger.ledger import Ledger
from monitor.models.history.history import RECEIVED
from monitor.models.model import Model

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
    def is_most(self) -> bool:
        return self.labels > self.matched

    def __add__(self, other: "Unmatched") -> "Unmatched":
        return Unmatched(self.labels + other.labels, self.matched + other.matched, self.cause)


def unmatched_labels(
    ledger: Ledger, models: Callable[[], Iterable[Model]], now: int
) -> Unmatched | None:
    rows, state = ledger.rows, ledger.state
    for length in _LOOKS_BACK:
        after = max(now - length - HOUR, int(state.expired_through[LONE_LABEL]))
        lone = np.concatenate(
            [np.zeros(0, np.intp), *ledger.scan(LONE_LABEL, [(after, FAR_AHEAD)])]
        )
        lone = lone[~outcomes.is_retracted(rows["outcome"].take(lone))]
        if len(lone) >= _FEWEST:
            break
    else:
        return None
    came = rows["time"].take(lone)
    since = (np.partition(came, -_FEWEST)[-_FEWEST] // HOUR - 1) * HOUR
    lone, found = lone[came >= since], list(models())
    # A multiclass model counts each label once for each class.
    matched = {
        each.key.name: int(history.entries(since // history.step, RECEIVED).rows.sum())
        for each in found
        for history in [each.state.history]
    }
    scopes = [EVERY_MODEL, *map(scope_of, matched)]
    if max((each.state.latest_arrival for each in found), default=0) < since - DAY:
        cause = Cause.NO_PREDICTIONS
    elif np.isin(rows["score"].take(lone), scopes).mean() < 1 / 2:
        cause = Cause.OTHER_MODEL
    elif not sum(matched.values()):
        cause = Cause.OTHER_IDS
    elif any(state.last_expired[FIRST_NAME:] > 0):
        cause = Cause.EXPIRED_PREDICTIONS
    else:
        cause = Cause.EARLIER_PREDICTIONS
    return Unmatched(len(lone), sum(matched.values()), cause)
