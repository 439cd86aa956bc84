"""Some predictions from the ledger, each in a given label state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.core import words
from monitor.core.arrays import Array
from monitor.core.events import UNIT_WEIGHT
from monitor.core.rows import EXTRA_WEIGHT, SEGMENT, Rows


@dataclass
class Sample:
    rows: Rows
    address: Array
    state: Array
    time: Array

    @classmethod
    def as_stored(cls, rows: Rows, address: Array) -> "Sample":
        """The rows as they stand, less those of weight 0, which count only as traffic."""
        if EXTRA_WEIGHT in rows:
            address = address[rows[EXTRA_WEIGHT].take(address) != -UNIT_WEIGHT]
        state = words.state_of(rows["word"].take(address))
        return cls(rows, address, state, rows["time"].take(address))

    def __len__(self) -> int:
        return len(self.address)

    def where(self, wanted: Array) -> "Sample":
        chosen = wanted.nonzero()[0]
        if len(chosen) == len(self):
            return self
        parts = (self.address, self.state, self.time)
        return Sample(self.rows, *(part.take(chosen) for part in parts))

    def assuming(self, assumed_through: int) -> "Sample":
        """The same rows as negative, positive or waiting."""
        assumable = self.state == words.ASSUMABLE
        if not assumable.any():
            return self
        assumed = np.where(self.time <= assumed_through, words.NEGATIVE, words.WAITING)
        return Sample(self.rows, self.address, np.where(assumable, assumed, self.state), self.time)

    @cached_property
    def score(self) -> Array:
        return self.rows["score"].take(self.address)

    @cached_property
    def weight(self) -> Array:
        if EXTRA_WEIGHT not in self.rows:
            return np.broadcast_to(np.int64(UNIT_WEIGHT), len(self))
        return self.rows[EXTRA_WEIGHT].take(self.address) + UNIT_WEIGHT

    def segment(self, name: str) -> Array:
        if SEGMENT + name not in self.rows:
            return np.zeros(len(self), np.intp)
        return self.rows[SEGMENT + name].take(self.address).astype(np.intp)
