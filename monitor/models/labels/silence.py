"""When a live model last heard of predictions and of labels."""

from dataclasses import dataclass

from monitor.domain.cells import STATES, WAITING
from monitor.models.history.history import RECEIVED
from monitor.models.model import Model


@dataclass(frozen=True)
class Arrivals:
    now: int
    last_prediction: int
    # The end of the first step that had predictions after the latest label came.
    unlabelled_since: int | None

    def __or__(self, other: "Arrivals") -> "Arrivals":
        """Of two shares of the same traffic."""
        one, two = self.unlabelled_since, other.unlabelled_since
        return Arrivals(
            max(self.now, other.now),
            max(self.last_prediction, other.last_prediction),
            None if one is None or two is None else max(one, two),
        )


def arrivals_of(model: Model, now: int) -> Arrivals:
    history = model.state.history
    received = history.entries(0, RECEIVED).cohort
    later = history.entries(int(received.max(initial=-1)) + 1)
    made = later.cohort[later.cell % STATES == WAITING]
    since = (int(made[0]) + 1) * history.step if len(made) else None
    return Arrivals(now, model.state.latest_arrival, since)
