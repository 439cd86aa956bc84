"""Some predictions from the ledger, each in a given label state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.config.schema import Threshold
from monitor.domain.arrays import EVERY, Array, select
from monitor.domain.cells import NEGATIVE, WAITING, is_flagged
from monitor.ledger import outcomes
from monitor.ledger.rows import EXTRA_WEIGHT, SEGMENT, Rows


@dataclass
class RowSet:
    rows: Rows
    address: Array
    state: Array
    time: Array

    @classmethod
    def as_stored(cls, rows: Rows, address: Array) -> "RowSet":
        """The rows as they stand, less those that count only as traffic."""
        address = address[select(rows.has_weight(address))]
        state = outcomes.state_of(rows["outcome"].take(address))
        return cls(rows, address, state, rows["time"].take(address))

    def __len__(self) -> int:
        return len(self.address)

    def where(self, wanted: Array) -> "RowSet":
        if (chosen := select(wanted)) is EVERY:
            return self
        return RowSet(self.rows, self.address[chosen], self.state[chosen], self.time[chosen])

    def assuming(self, assumed_through: int) -> "RowSet":
        """The same rows as negative, positive or waiting."""
        assumable = self.state == outcomes.ASSUMABLE
        if not assumable.any():
            return self
        assumed = np.where(self.time <= assumed_through, NEGATIVE, WAITING)
        return RowSet(self.rows, self.address, np.where(assumable, assumed, self.state), self.time)

    @cached_property
    def score(self) -> Array:
        return self.rows["score"].take(self.address)

    @cached_property
    def served(self) -> Array:
        """Whether each row was flagged when it came."""
        return self.rows["flagged"].take(self.address)

    def flagged_at(self, threshold: Threshold, low: bool) -> Array:
        return self.served if isinstance(threshold, str) else is_flagged(self.score, threshold, low)

    @property
    def unusual_weights(self) -> Array | None:
        """None while no row in the ledger has a weight."""
        return self.weight if EXTRA_WEIGHT in self.rows else None

    @cached_property
    def weight(self) -> Array:
        return self.rows.weights(self.address)

    @cached_property
    def amount(self) -> Array:
        return self.rows.amounts(self.address)

    def segment(self, name: str) -> Array:
        if SEGMENT + name not in self.rows:
            return np.zeros(len(self), np.intp)
        return self.rows[SEGMENT + name].take(self.address).astype(np.intp)
