import numpy as np
from msgspec import Struct, field

from monitor.domain.arrays import Array
from monitor.domain.cells import POSITIVE
from monitor.ledger import outcomes
from monitor.ledger.rows import Rows

MISSES_KEPT = 1000


class LatestMisses(Struct):
    """The ledger keeps only an id's hash, so a miss's id is noted as it is found."""

    rows: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    ids: list[str] = field(default_factory=list)

    def add(self, rows: Array, ids: list[str]) -> None:
        self.rows = np.concatenate([self.rows, rows])[-MISSES_KEPT:]
        self.ids = (self.ids + ids)[-MISSES_KEPT:]

    def drop_through(self, rows: Rows, time: int) -> None:
        """A row that was removed is older than any other."""
        kept = np.flatnonzero(rows["time"].take(self.rows) > time)
        self.rows, self.ids = self.rows[kept], [self.ids[n] for n in kept.tolist()]

    def newest_first(self, rows: Rows) -> dict[int, str]:
        """Ids by row, less those that a correction has made no miss."""
        still = outcomes.state_of(rows["outcome"].take(self.rows)) == POSITIVE
        return {int(self.rows[n]): self.ids[n] for n in np.flatnonzero(still)[::-1].tolist()}
