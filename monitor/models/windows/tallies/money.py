"""Sums of amount times weight."""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELLS
from monitor.domain.events import UNIT_WEIGHT
from monitor.ledger.row_set import RowSet
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.tallies.tallies import Tables, summed

# Millions, units and millionths are summed apart, since a float holds each of those sums exactly.
_PLACES = np.array([1e6, 1, 1e-6])


@dataclass(frozen=True)
class MoneyCounts:
    # By score bin and cell.
    amounts: Array
    # By cell, the rows that have no amount, and their weight.
    lacking: Array
    lacking_weight: Array

    @classmethod
    def of(cls, tables: Tables) -> "MoneyCounts | None":
        """None if no row has an amount."""
        if "amounts" not in tables or not tables["has_amount"][1].any():
            return None
        amounts = np.tensordot(_PLACES, tables["amounts"], 1)
        return cls(amounts, tables["has_amount"][0], tables["weight_without_amount"])

    @property
    def cells(self) -> Array:
        return np.asarray(self.amounts.sum(axis=0).round(6))


def tally_money(like: ScoreCounts, rows: RowSet) -> Tables:
    """In the bins, and at the operating threshold, of `like`."""
    cell = rows.flagged_at(like.threshold, like.flags_low), rows.state
    place, shape = (like.bin_of(rows.score), *cell), (len(like.bins), *CELLS)
    millions, rest = np.divmod(np.nan_to_num(rows.amount) * (rows.weight / UNIT_WEIGHT), 1e6)
    units, fraction = np.divmod(rest, 1)
    parts = millions, units, np.rint(fraction * 1e6)
    return {
        "weight_without_amount": summed(rows.weight * np.isnan(rows.amount), cell, CELLS),
        "amounts": np.stack([summed(part, place, shape) for part in parts]),
        "has_amount": summed(
            np.ones(len(rows), np.int64), (~np.isnan(rows.amount), *cell), (2, *CELLS)
        ),
    }
