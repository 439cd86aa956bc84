"""Finds rows by the hash of their id, a whole batch at a time.

Each bucket heads a chain that runs through the rows' `link` column. The index is disposable:
it is rebuilt from the keys at every start.
"""

import numpy as np

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.domain.arrays import Array, run_ends, run_starts, select
from monitor.ledger.rows import Rows

_END = -1
_GROWTH = 4
_LARGE = 1 << 23


def _rows_served(buckets: int) -> int:
    """Short chains are quicker, but in a large table their empty buckets would cost too much."""
    return 2 * buckets if buckets >= _LARGE else buckets // 2


class Index:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._heads = np.full(8 * rows.block_size, _END, np.int32)

    def find(self, keys: Array) -> tuple[Array, Array]:
        """Every match, as its position in `keys` and its row."""
        asking, row = np.arange(len(keys)), self._heads.take(self._bucket(keys))
        askers, candidates = [asking[:0]], [asking[:0]]
        while len(going := (row != _END).nonzero()[0]):
            askers.append(asking := asking.take(going))
            candidates.append(row.take(going).astype(np.intp))
            row = self._rows["link"].take(candidates[-1])
        asking, row = np.concatenate(askers), np.concatenate(candidates)
        found = (self._rows["key"].take(row) == keys.take(asking)).nonzero()[0]
        return asking.take(found), row.take(found)

    def add(self, addresses: Array) -> None:
        if len(self._rows) > _rows_served(len(self._heads)):
            self.rebuild()
        elif len(addresses):
            self._link(addresses)

    def rebuild(self) -> None:
        size = len(self._heads)
        while len(self._rows) > _rows_served(size):
            size *= _GROWTH
        self._heads = np.full(size, _END, np.int32)
        for block in self._rows.blocks_between(LONG_AGO, FAR_AHEAD):
            self._link(self._rows.addresses(block))

    def remove(self, addresses: Array) -> None:
        """The addresses lie in one block."""
        link = self._rows["link"]
        table, at = self._heads, np.unique(self._bucket(self._rows["key"].take(addresses)))
        while len(at):
            row = table[at]
            while len(doomed := np.flatnonzero(np.isin(row, addresses, kind="table"))):
                row[doomed] = table[at[doomed]] = link[row[doomed]]
            table, at = link, row[row != _END]

    def _link(self, addresses: Array) -> None:
        packed = np.sort(self._bucket(self._rows["key"].take(addresses)) << 32 | addresses)
        bucket, row = packed >> 32, packed & 0xFFFFFFFF
        following = self._heads.take(bucket)
        # Rows that share a bucket form a chain, and the last of them becomes its head.
        later = (~run_starts(bucket)).nonzero()[0]
        following[later] = row[later - 1]
        self._rows["link"][row] = following
        newest = select(run_ends(bucket))
        self._heads[bucket[newest]] = row[newest]

    def _bucket(self, keys: Array) -> Array:
        return keys.view(np.int64) & (len(self._heads) - 1)
