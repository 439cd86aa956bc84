"""Finds, for each of a model's rows, how the model that it is compared to decided the same id."""

from dataclasses import dataclass

import numpy as np

from monitor.config import Config
from monitor.domain.arrays import Array, run_starts, split_by
from monitor.domain.cells import STATES
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.model_key import ModelKey
from monitor.ledger.ledger import Ledger
from monitor.ledger.row_set import RowSet
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.tallies.tallies import Tables, summed

_NOT_LOOKED_UP, _UNPAIRED, _UNFLAGGED = range(3)
# Flagged by this model, flagged by the other, and the label state.
_GROUPS = (2, 2, STATES)


@dataclass(frozen=True)
class PairCounts:
    """The rows that both models scored, by group. The label and the weight are this model's."""

    # By this model's score bin too.
    weights: Array
    rows: Array
    squared_weights: Array

    @classmethod
    def of(cls, tables: Tables, like: ScoreCounts) -> "PairCounts":
        none = np.zeros(_GROUPS, np.int64)
        return cls(
            tables.get("paired_weights", np.zeros((len(like.bins), *_GROUPS), np.int64)),
            tables.get("paired_rows", none),
            tables.get("paired_squares", none) / UNIT_WEIGHT,
        )


class Pairing:
    def __init__(
        self, ledger: Ledger, config: Config, key: ModelKey, versus: str, like: ScoreCounts
    ) -> None:
        self._ledger, self._like, self._code = ledger, like, ledger.state.models.codes[key]
        self.versus, self._other = ModelKey(versus, key.class_name), config.model(versus)
        self._horizon = config.model(key.name).labels.horizon
        # By block, what each row was counted as. It must be taken out as the same, though the
        # other model's row may have come or gone since.
        self._noted: dict[int, Array] = {}

    def tally(self, rows: RowSet) -> Tables:
        noted = self._notes(rows.address)
        if len(new := rows.address[noted == _NOT_LOOKED_UP]):
            noted[noted == _NOT_LOOKED_UP] = self._look_up(new)
        rows, other = rows.where(noted != _UNPAIRED), noted[noted != _UNPAIRED] - _UNFLAGGED
        like = self._like
        group = rows.flagged_at(like.threshold, like.flags_low), other, rows.state
        squares = np.rint(rows.weight * (rows.weight / UNIT_WEIGHT))
        return {
            "paired_weights": summed(
                rows.weight, (like.bin_of(rows.score), *group), (len(like.bins), *_GROUPS)
            ),
            "paired_rows": summed(np.ones(len(rows), np.int64), group, _GROUPS),
            "paired_squares": summed(squares, group, _GROUPS),
        }

    def clear(self, addresses: Array) -> None:
        """For rows that are new at their addresses, or that are to be looked up again."""
        self._note(addresses, np.full(len(addresses), _NOT_LOOKED_UP))

    def unpaired_with(self, others: Array) -> Array:
        """This model's rows that were counted as unpaired, and have the id of one of these."""
        found = np.unique(self._ledger.find_held(self._ledger.rows["key"].take(others)))
        own = found[self._ledger.rows["model"].take(found) == self._code]
        return np.asarray(own[self._notes(own) == _UNPAIRED])

    def _look_up(self, addresses: Array) -> Array:
        rows, code = self._ledger.rows, self._ledger.state.models.codes.get(self.versus, -1)
        asking, found = self._ledger.index.find(rows["key"].take(addresses))
        time = rows["time"].take(found)
        # An id that comes back after its horizon is another case.
        is_near = np.abs(time - rows["time"].take(addresses[asking])) < self._horizon
        fits = (is_near & (rows["model"].take(found) == np.int64(code))).nonzero()[0]
        fits = fits[np.lexsort((time[fits], asking[fits]))]
        first = fits[run_starts(asking[fits])]
        other = RowSet(rows, found[first], np.zeros(len(first), np.uint8), time[first])
        noted = np.full(len(addresses), _UNPAIRED)
        flagged = other.flagged_at(self._other.operating_threshold, self._other.flags_low)
        noted[asking[first]] = _UNFLAGGED + flagged
        self._note(addresses, noted)
        return noted

    def _notes(self, addresses: Array) -> Array:
        block, offset = np.divmod(addresses, self._ledger.rows.block_size)
        noted = np.zeros(len(addresses), np.uint8)
        for each, own in split_by(block):
            if each in self._noted:
                noted[own] = self._noted[each][offset[own]]
        return noted

    def _note(self, addresses: Array, noted: Array) -> None:
        size = self._ledger.rows.block_size
        for each, own in split_by(addresses // size):
            table = self._noted.setdefault(each, np.zeros(size, np.uint8))
            table[addresses[own] % size] = noted[own]
