"""Events on their way into the engine, with the rows that were turned away and why."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import merge

import numpy as np

from monitor.config.schema import Kind
from monitor.domain.arrays import Array
from monitor.domain.events import Events

REASONS = (
    "syntax",
    "id",
    "score",
    "label",
    "time",
    "too_old",
    "weight",
    "amount",
    "model",
    "segment",
    "version",
    "decision",
    "conflict",
)


@dataclass(frozen=True)
class Rejection:
    """Rows that share a fault. Messages are worded on demand, since few are ever shown."""

    reason: str
    rows: Array
    describe: Callable[[int], str]


@dataclass
class Batch:
    kind: Kind
    events: Events
    # Each event's position among the raw rows, ascending. Rejections go by the same positions.
    rows: Array
    rejections: list[Rejection] = field(default_factory=list)
    # By spelling, the rows whose label is on neither side, whatever they were rejected for.
    unknown_labels: Counter[str] = field(default_factory=Counter)
    # Rows that need room which the ledger lacks. They may be sent again.
    refused: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    # Rows whose label changed nothing, because another truth has a later time.
    overruled: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    # Rows whose label contradicts another that no time sets it apart from, and the ledger's
    # addresses of the predictions that they are for.
    contested: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    contested_addresses: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    # Whether any of its labels met a prediction.
    has_joined: bool = False
    # When each raw row came, if the engine's clock may not have reached that yet.
    arrivals: Array | None = None

    @property
    def arrival(self) -> Array | None:
        """By event."""
        return None if self.arrivals is None else self.arrivals[self.rows]

    def reject(self, reason: str, bad: Array, describe: Callable[[Events, int], str]) -> None:
        """Take out the events where `bad` holds."""
        events, rows = self.events, self.rows
        self.rejections.append(
            Rejection(
                reason,
                np.unique(rows[bad]),
                lambda row: describe(events, int(rows.searchsorted(row))),
            )
        )
        self.keep(~bad)

    def keep(self, wanted: Array) -> None:
        self.events, self.rows = self.events.take(np.flatnonzero(wanted)), self.rows[wanted]

    def rejected_by_reason(self, start: int = 0, stop: int = 1 << 62) -> Counter[str]:
        counts = Counter[str]()
        for each in self.rejections:
            counts[each.reason] += int(each.rows.searchsorted(stop) - each.rows.searchsorted(start))
        return +counts

    def errors(self, start: int = 0, stop: int = 1 << 62) -> Iterator[tuple[int, str]]:
        """The rejected rows in a range, in order, each with its message."""

        def listed(rejection: Rejection) -> Iterator[tuple[int, str]]:
            rows = rejection.rows
            for row in rows[rows.searchsorted(start) : rows.searchsorted(stop)]:
                yield int(row), rejection.describe(int(row))

        return merge(*map(listed, self.rejections))
