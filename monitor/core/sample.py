"""Some predictions from the ledger, each in a given label state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.core import words
from monitor.core.arrays import EVERY, Array, select
from monitor.core.rows import SEGMENT, Rows


@dataclass
class Sample:
    rows: Rows
    address: Array
    state: Array
    time: Array

    @classmethod
    def as_stored(cls, rows: Rows, address: Array) -> "Sample":
        """The rows as they stand, less those that count only as traffic."""
        address = address[select(rows.has_weight(address))]
        state = words.state_of(rows["word"].take(address))
        return cls(rows, address, state, rows["time"].take(address))

    def __len__(self) -> int:
        return len(self.address)

    def where(self, wanted: Array) -> "Sample":
        if (chosen := select(wanted)) is EVERY:
            return self
        return Sample(self.rows, self.address[chosen], self.state[chosen], self.time[chosen])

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
        return self.rows.weights(self.address)

    def segment(self, name: str) -> Array:
        if SEGMENT + name not in self.rows:
            return np.zeros(len(self), np.intp)
        return self.rows[SEGMENT + name].take(self.address).astype(np.intp)
