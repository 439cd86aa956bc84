"""A window's counts that only some models need: money, pairs with another model, top classes.

Each tally turns rows into tables of whole numbers, so that rows can be taken out again exactly.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from monitor.domain.arrays import Array
from monitor.ledger.row_set import RowSet

Tables = Mapping[str, Array]
Tally = Callable[[RowSet], Tables]


class Tallies:
    def __init__(self, kinds: Sequence[Tally]) -> None:
        self._kinds = kinds
        self.tables: dict[str, Array] = {}

    def emptied(self) -> "Tallies":
        return Tallies(self._kinds)

    def add(self, rows: RowSet, sign: int) -> None:
        for tally in self._kinds:
            for name, table in tally(rows).items():
                self.tables[name] = self.tables.get(name, 0) + sign * table


def summed(values: Array, place: tuple[Array, ...], shape: tuple[int, ...]) -> Array:
    """A table of the values' sums, given each one's index on every axis."""
    table = np.zeros(shape, values.dtype)
    np.add.at(table.reshape(-1), np.ravel_multi_index(place, shape), values)
    return table
