"""One reading of a query from its floor up, which tells new rows from those that were counted.

A row can commit after rows with a higher cursor were read. So the floor stays some way under the
highest value, and each row from the floor up is remembered by a hash.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.domain.arrays import Array

NO_HASHES = np.zeros(0, np.uint64)


@dataclass(frozen=True)
class Chunk:
    hashes: Array
    # The cursor of its last row, and where that stands.
    last: Any
    place: float


class Sweep:
    def __init__(self, seen: Sequence[Array]) -> None:
        self._seen = np.concatenate([NO_HASHES, *seen])
        self._seen.sort()
        self._met = np.zeros(len(self._seen), bool)
        # Rows can be alike in every column. This counts those met, at the first of their hash.
        self._copies = np.zeros(len(self._seen) + 1, np.uint32)
        # The chunks that end at the floor, and those that end above it.
        self._at_floor: list[Chunk] = []
        self._above: deque[Chunk] = deque()
        self._rows_above = 0
        # How many rows are still remembered, and how many have been let go since `remembered`.
        self.kept = len(self._seen)
        self.let_go = 0

    @property
    def floor(self) -> Any:
        """None until it has risen."""
        return self._at_floor[-1].last if self._at_floor else None

    def unseen(self, chunk: Chunk) -> Array:
        """The positions of the next chunk's new rows."""
        order = np.argsort(chunk.hashes, kind="stable")
        hashes = chunk.hashes[order]
        first, stop = self._seen.searchsorted(hashes), self._seen.searchsorted(hashes, "right")
        own = first + self._copies[first] + np.arange(len(hashes)) - hashes.searchsorted(hashes)
        was_seen = own < stop
        self._met[own[was_seen]] = True
        np.add.at(self._copies, first[was_seen], 1)
        self._above.append(chunk)
        self._rows_above += len(hashes)
        self.kept += len(new := np.sort(order[~was_seen]))
        return new

    def raise_floor(self, through: float, most_rows: float) -> None:
        """To a place that no row can commit under any more, or until few enough rows are above."""
        while self._above and (self._above[0].place <= through or self._rows_above > most_rows):
            chunk = self._above.popleft()
            self._rows_above -= len(chunk.hashes)
            if self._at_floor and self._at_floor[-1].place != chunk.place:
                self._let_go(sum(len(each.hashes) for each in self._at_floor))
                self._at_floor = []
            self._at_floor.append(chunk)

    def finish(self) -> None:
        """Rows that were not met have been changed or deleted."""
        self._let_go(int(np.count_nonzero(~self._met)))
        self._met[:] = True

    def remembered(self) -> Array:
        self.let_go = 0
        chunks = (*self._at_floor, *self._above)
        return np.concatenate([self._seen[~self._met], *(each.hashes for each in chunks)])

    def _let_go(self, rows: int) -> None:
        self.kept, self.let_go = self.kept - rows, self.let_go + rows
