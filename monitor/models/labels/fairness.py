"""Whether the labelled rows are a fair sample, as far as their cells can show it."""

from collections.abc import Mapping
from enum import Enum, auto

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, CELLS, FN, TN, TP, WAITING, WAITING_UNFLAGGED
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import SLIGHT, Withheld
from monitor.models.history.history import WEIGHTLESS, Entries

# How many times as often one side may be labelled as the other.
COVERAGE_SKEW = 2
# Chance can leave a small group with no labels, so it must have had so many to come.
_LABELS_TO_COME = 30
# Negatives that are under this share of a side's positives may be mere corrections.
_STRAY_NEGATIVES = 0.1
# How much more of one side than of the other may have weight 0, with nothing standing for it.
_WEIGHTLESS_SKEW = 0.02


class Unfair(Enum):
    NOTHING_UNFLAGGED = auto()
    WEIGHTLESS_UNFLAGGED = auto()
    WEIGHTLESS_FLAGS = auto()
    NO_FLAGS = auto()
    VALUE_UNLABELLED = auto()
    # Only positives are reported: on both sides, or on the unflagged one.
    ONLY_POSITIVES = auto()
    ONLY_MISSES = auto()
    # Far more of one side is labelled than of the other.
    SKEWED = auto()
    # The same, with the rest assumed negative.
    AUDIT_ASSUMED = auto()

    @property
    def withheld(self) -> Withheld:
        return {
            Unfair.WEIGHTLESS_FLAGS: Withheld.EVERYTHING,
            Unfair.NO_FLAGS: Withheld.EVERYTHING,
            Unfair.ONLY_POSITIVES: Withheld.PRECISION | Withheld.SPECIFICITY,
            Unfair.ONLY_MISSES: Withheld.SPECIFICITY,
            Unfair.VALUE_UNLABELLED: Withheld.RECALL,
        }.get(self, Withheld.RECALL | Withheld.SPECIFICITY)


def unfairness(rows: Array, is_weighted: bool) -> Unfair | None:
    """From a table of rows. An audit with weights is skewed on purpose."""
    (tn, fn, unflagged_waiting), (fp, tp, flagged_waiting) = rows.tolist()
    if not (tn + fn and fp + tp):
        return None
    made = tn + fn + unflagged_waiting, fp + tp + flagged_waiting
    coverage = (tn + fn) / made[0], (fp + tp) / made[1]

    def is_thin(side: int, usual: float) -> bool:
        is_sure = not is_weighted and usual * made[side] >= _LABELS_TO_COME
        return bool(is_sure and COVERAGE_SKEW * coverage[side] < usual)

    is_skewed = is_thin(0, coverage[1]) or is_thin(1, coverage[0])
    if not unflagged_waiting or (tn and not (is_skewed and tn < min(fn, unflagged_waiting))):
        return Unfair.SKEWED if is_skewed else None
    if fp <= _STRAY_NEGATIVES * tp < flagged_waiting:
        return Unfair.ONLY_POSITIVES
    # Every miss is taken to be reported, so the hits must nearly all be too.
    return Unfair.SKEWED if is_thin(1, 1) else Unfair.ONLY_MISSES


def has_a_value_without_misses(by_value: Mapping[str, Array]) -> bool:
    """Whether a segment value's hits count, while its unflagged rows alone are never labelled."""
    tables = np.array([*by_value.values()]).reshape(-1, CELL_COUNT)
    is_bare = tables[:, TN] + tables[:, FN] == 0
    rest = tables[~is_bare].sum(axis=0)
    usual = rest[TN] / max(rest[TN] + rest[FN] + rest[WAITING_UNFLAGGED], 1)
    is_bare &= tables[:, WAITING_UNFLAGGED] * usual >= _LABELS_TO_COME * UNIT_WEIGHT
    return bool(tables[is_bare, TP].sum() > SLIGHT * tables[:, TP].sum())


def weightless_side(entries: Entries, excess_weight: Array) -> Unfair | None:
    """Rows of weight 0 do no harm if weighted rows stand for them, or if both sides lose alike."""
    made = entries.by_cell.reshape(CELLS)[:, WAITING]
    weightless = entries.take(entries.bucket == WEIGHTLESS).by_cell.reshape(CELLS)[:, WAITING]
    lost = np.where(excess_weight.sum(axis=1) > 0.5, 0, weightless)
    if not lost.any() or not made.all():
        return None
    (unflagged, flagged), pooled = lost / made, lost.sum() / made.sum()
    chance = np.sqrt(pooled * (1 - pooled) * (1 / made).sum())
    if flagged < 1 and abs(flagged - unflagged) <= max(_WEIGHTLESS_SKEW, 3 * chance):
        return None
    return Unfair.WEIGHTLESS_FLAGS if flagged >= unflagged else Unfair.WEIGHTLESS_UNFLAGGED
