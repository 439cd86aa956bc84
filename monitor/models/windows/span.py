"""Keeps a counter equal to one model's rows in a range of prediction time.

Moving the range counts only the rows that its edges pass, in either direction.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, Protocol, Self, TypeVar

from monitor.clock import LONG_AGO
from monitor.domain.arrays import Array
from monitor.ledger import outcomes
from monitor.ledger.ledger import Ledger
from monitor.ledger.row_set import RowSet
from monitor.models.windows.segments import Segments, by_value

_ROWS_IN_CACHE = 1 << 14


class Counter(Protocol):
    def add(self, rows: RowSet, sign: int) -> None: ...

    def emptied(self) -> Self: ...


C = TypeVar("C", bound=Counter)


class Span(Generic[C]):
    """Covers after < time <= through."""

    def __init__(self, ledger: Ledger, model: int, counts: C) -> None:
        self._ledger, self._model = ledger, model
        self.counts = counts
        self.after = self.through = self._assumed_through = LONG_AGO

    def count(self, rows: RowSet, sign: int) -> None:
        """Follow rows that were added or relabelled since the last move."""
        if self.after < self.through and (covered := self._covers(rows.time)).any():
            self._add(rows.where(covered), self._assumed_through, sign)

    def move(self, after: int, through: int, assumed_through: int) -> None:
        after = max(after, self._ledger.state.forgotten_through)
        through = max(through, after)
        shared = (max(after, self.after), min(through, self.through))
        if shared[0] >= shared[1]:
            self.counts = self.counts.emptied()
            self.after = self.through = after
        newly_assumed = (max(self._assumed_through, shared[0]), min(assumed_through, shared[1]))
        passed = [
            (min(after, self.after), max(after, self.after)),
            (min(through, self.through), max(through, self.through)),
            newly_assumed,
        ]
        for rows in self.scan(passed):
            time = rows.time
            was_in, is_in = self._covers(time), (time > after) & (time <= through)
            turned = (time > self._assumed_through) & (time <= assumed_through)
            turned &= rows.state == outcomes.ASSUMABLE
            self._add(rows.where(was_in & (turned | ~is_in)), self._assumed_through, -1)
            self._add(rows.where(is_in & (turned | ~was_in)), assumed_through, 1)
        self.after, self.through, self._assumed_through = after, through, assumed_through

    def scan(self, ranges: Sequence[tuple[int, int]]) -> Iterator[RowSet]:
        for address in self._ledger.scan(self._model, ranges):
            for start in range(0, len(address), _ROWS_IN_CACHE):
                yield RowSet.as_stored(self._ledger.rows, address[start : start + _ROWS_IN_CACHE])

    def value_names(self, segment: str) -> list[str]:
        return self._ledger.value_names(segment)

    def named(self, tables: Mapping[str, Array]) -> Segments:
        return {name: by_value(self.value_names(name), table) for name, table in tables.items()}

    def drop_through(self, time: int) -> None:
        """Let go of rows that the ledger is about to forget."""
        if self.after < time:
            self.move(time, self.through, self._assumed_through)

    def _covers(self, time: Array) -> Array:
        return (time > self.after) & (time <= self.through)

    def _add(self, rows: RowSet, assumed_through: int, sign: int) -> None:
        if len(rows):
            self.counts.add(rows.assuming(assumed_through), sign)
