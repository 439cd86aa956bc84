"""Why the cells of a range of predictions may not be taken at their word.

One rule underlies them all: a ratio is published only with evidence that its labels are in.
"""

from collections.abc import Mapping
from enum import Enum, auto

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import (
    CELL_COUNT,
    CELLS,
    FN,
    FP,
    STATES,
    TN,
    TP,
    WAITING,
    WAITING_UNFLAGGED,
)
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import Withheld
from monitor.models.history.history import WEIGHTLESS, Entries
from monitor.models.labels.coverage import SLIGHT
from monitor.models.labels.feeds import ends_early
from monitor.models.labels.settling import Settling
from monitor.models.model import Model
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.segments import Segments

# Fewer unlabelled rows than this are no sign that an outage touched a window.
_FEW_UNLABELLED = 3
_LABELS_TO_COME = 30
# How much more of one side than of the other may have weight 0, with nothing standing for it.
_WEIGHTLESS_SKEW = 0.02


class Doubt(Enum):
    ROWS_FORGOTTEN = auto()
    NOTHING_UNFLAGGED = auto()
    WEIGHTLESS = auto()
    VALUE_UNLABELLED = auto()
    FLAGS_NEVER_LABELLED = auto()
    FLAGGED_LABELS_MISSING = auto()
    MISSES_MISSING = auto()
    HORIZON_OUTRUN = auto()
    DELAY_UNKNOWN = auto()
    TOO_FEW_MISSES = auto()
    NOTHING_SETTLED = auto()

    @property
    def withheld(self) -> Withheld:
        both = (
            Doubt.ROWS_FORGOTTEN,
            Doubt.FLAGS_NEVER_LABELLED,
            Doubt.FLAGGED_LABELS_MISSING,
            Doubt.NOTHING_SETTLED,
        )
        return Withheld.RECALL | Withheld.PRECISION if self in both else Withheld.RECALL


def doubt_about(
    model: Model,
    settling: Settling,
    now: int,
    after: int,
    through: int,
    counts: ScoreCounts,
    segments: Segments,
) -> Doubt | None:
    """For the predictions with after < time <= through, which `counts` and `segments` hold."""
    state, ledger, labelling = model.state, model.context.ledger.state, model.labelling(now)
    step, everything = state.history.step, labelling.entries
    entries = everything.between(*(cohorts := ((after + 1) // step, through // step + 1)))
    gone_through = min(ledger.forgotten_through, int(ledger.last_expired[model.code]))
    if max(after, state.first_time - 1) < gone_through and counts.rows.any():
        return Doubt.ROWS_FORGOTTEN
    if not counts.rows[0].any() and model.flags_everything():
        return Doubt.NOTHING_UNFLAGGED
    if labelling.has_weightless and _is_skewed_by_weightless(entries, counts):
        return Doubt.WEIGHTLESS
    if counts.rows[1, :WAITING].any() and not everything.total(TP) + everything.total(FP):
        return Doubt.FLAGS_NEVER_LABELLED
    delay = settling.delay if settling.delay_source != "horizon" else labelling.learned_delay or 0
    for outage in labelling.outages:
        touched = entries.between(
            (outage.start - delay) // step + 2, (outage.end or now) // step + 1
        )
        if touched.unlabelled()[outage.cell // STATES] >= _FEW_UNLABELLED:
            return _missing(outage.cell)
    for cell in sorted({each.cell for each in labelling.shortfalls}):
        own = (each for each in labelling.shortfalls if each.cell == cell)
        if sum(each.within(*cohorts) for each in own) > SLIGHT * entries.total(cell):
            return _missing(cell)
    if after < labelling.loaded_through and ends_early(entries, FN):
        return Doubt.MISSES_MISSING
    # A weight says what a row stands for, and not how likely it is to be labelled.
    is_plain = counts.rows[0, WAITING] and not counts.weighted_rows
    if is_plain and any(map(_has_a_value_without_misses, segments.values())):
        return Doubt.VALUE_UNLABELLED
    is_automatic = settling.delay_source != "configured"
    if settling.provisional and settling.delay_source == "horizon" and settling.time < now:
        # Its rows are all labelled, but only because it stops short of the first slow label.
        return Doubt.DELAY_UNKNOWN
    is_waiting, has_assumed = counts.rows[:, WAITING].any(), after < state.assumed_through
    if settling.outruns_horizon and is_automatic and (is_waiting or has_assumed):
        return Doubt.HORIZON_OUTRUN
    # To assume negatives is to say how slow misses can be, so one shows that their feed is there.
    could_hide_misses = is_waiting or (has_assumed and not everything.total(FN))
    return Doubt.TOO_FEW_MISSES if settling.too_few_misses and could_hide_misses else None


def _missing(cell: int) -> Doubt:
    return Doubt.MISSES_MISSING if cell == FN else Doubt.FLAGGED_LABELS_MISSING


def _has_a_value_without_misses(by_value: Mapping[str, Array]) -> bool:
    """Whether a segment value's hits count, while its unflagged rows alone are never labelled."""
    tables = np.array([*by_value.values()]).reshape(-1, CELL_COUNT)
    is_bare = tables[:, TN] + tables[:, FN] == 0
    rest = tables[~is_bare].sum(axis=0)
    usual = rest[TN] / max(rest[TN] + rest[FN] + rest[WAITING_UNFLAGGED], 1)
    # Chance can leave a small value with no labels, so each must have had many to come.
    is_bare &= tables[:, WAITING_UNFLAGGED] * usual >= _LABELS_TO_COME * UNIT_WEIGHT
    return bool(tables[is_bare, TP].sum() > SLIGHT * tables[:, TP].sum())


def _is_skewed_by_weightless(entries: Entries, counts: ScoreCounts) -> bool:
    """Rows of weight 0 do no harm if weighted rows stand for them, or if both sides lose alike."""
    made = entries.by_cell.reshape(CELLS)[:, WAITING]
    weightless = entries.take(entries.bucket == WEIGHTLESS).by_cell.reshape(CELLS)[:, WAITING]
    lost = np.where(counts.excess_weight.sum(axis=1) > 0.5, 0, weightless)
    if not lost.any() or not made.all():
        return False
    share, pooled = lost / made, lost.sum() / made.sum()
    chance = np.sqrt(pooled * (1 - pooled) * (1 / made).sum())
    return bool(share[1] == 1 or abs(share[1] - share[0]) > max(_WEIGHTLESS_SKEW, 3 * chance))
