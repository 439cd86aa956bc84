"""Why the cells of a range of predictions may not be taken at their word.

One rule underlies them all: a ratio is published only with evidence that its labels are in.
"""

from collections.abc import Iterable
from enum import Enum, auto
from functools import reduce
from operator import or_

from monitor.domain.cells import CELLS, FN, FP, NEGATIVE, POSITIVE, TN, TP, WAITING
from monitor.domain.ratios import Withheld
from monitor.models.history.history import Entries
from monitor.models.labels.completeness import ended_early
from monitor.models.labels.delay import Settling
from monitor.models.labels.fairness import (
    Unfair,
    has_a_value_without_misses,
    unfairness,
    weightless_side,
)
from monitor.models.labels.labelling import Labelling
from monitor.models.model import Model
from monitor.models.state import FEW_LABELS
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.segments import Segments


class Lacking(Enum):
    """Rows or labels that are not there, or not yet."""

    ROWS = auto()
    MISSES = auto()
    HITS = auto()
    FLAGGED_LABELS = auto()
    SLOWEST_LABELS = auto()
    A_DELAY = auto()
    FIRST_MISSES = auto()
    SETTLED_ROWS = auto()

    @property
    def withheld(self) -> Withheld:
        if self is Lacking.FLAGGED_LABELS:
            return Withheld.PRECISION | Withheld.SPECIFICITY
        takes_all = self in (Lacking.ROWS, Lacking.SETTLED_ROWS, Lacking.A_DELAY)
        return Withheld.EVERYTHING if takes_all else Withheld.RECALL


Doubt = Lacking | Unfair


def withheld_by(doubts: Iterable[Doubt]) -> Withheld:
    return reduce(or_, (each.withheld for each in doubts), Withheld.NOTHING)


def doubts_about(
    model: Model,
    settling: Settling,
    now: int,
    after: int,
    through: int,
    counts: ScoreCounts,
    segments: Segments,
) -> list[Doubt]:
    """For the predictions with after < time <= through, which `counts` and `segments` hold."""
    state, ledger, labelling = model.state, model.context.ledger.state, model.labelling(now)
    step, everything = labelling.step, labelling.entries
    entries = everything.between((after + 1) // step, through // step + 1)
    gone_through = min(ledger.forgotten_through, int(ledger.last_expired[model.code]))
    is_waiting, has_assumed = counts.rows[:, WAITING].any(), after < state.assumed_through
    for_recall, for_precision = (labelling.lacks(entries, each) for each in (FN, FP))
    # Such a window is all labelled only because it stops short of the first slow label.
    is_cut_short = settling.first_due is not None and settling.time < now
    is_unknown = settling.delay_source == "horizon"
    tests: dict[Doubt | None, object] = {
        Lacking.ROWS: max(after, state.first_time - 1) < gone_through and counts.rows.any(),
        Unfair.NOTHING_UNFLAGGED: not counts.rows[0].any() and model.flags_everything(),
        (labelling.has_weightless and weightless_side(entries, counts.excess_weight)) or None: True,
        Unfair.NO_FLAGS: counts.rows[1, :WAITING].any() and not everything.by_cell[[TP, FP]].any(),
        Lacking.HITS: for_recall == TP,
        Lacking.MISSES: for_recall == FN
        or (after < labelling.loaded_through and ended_early(entries)),
        Lacking.FLAGGED_LABELS: for_precision,
        Unfair.VALUE_UNLABELLED: counts.rows[0, WAITING]
        and not counts.weighted_rows
        and any(map(has_a_value_without_misses, segments.values())),
        Lacking.SLOWEST_LABELS: settling.outruns_horizon and (is_waiting or has_assumed),
        Lacking.A_DELAY: is_unknown and settling.provisional and settling.time < now,
        Lacking.SETTLED_ROWS: not is_unknown and is_cut_short and counts.rows[0, FN] < FEW_LABELS,
        # Where negatives are assumed, one miss shows that their feed is there.
        Lacking.FIRST_MISSES: settling.too_few_misses
        and (is_waiting or (has_assumed and not everything.total(FN))),
        counts.unfairness or (has_assumed and _audit(labelling, entries, counts)) or None: True,
    }
    return [doubt for doubt, holds in tests.items() if doubt and holds]


def _audit(labelling: Labelling, entries: Entries, counts: ScoreCounts) -> Unfair | None:
    """Assumed negatives hide a thin sample. It shows as misses that come with true negatives."""
    misses, negatives = (labelling.triangle.age_at(cell, 1 / 2) + 1 for cell in (FN, TN))
    rows = entries.by_cell.reshape(CELLS).copy()
    rows[:, WAITING] = entries.unlabelled()
    is_thin = (
        0 < rows[0, POSITIVE] < rows[0, NEGATIVE]
        and unfairness(rows, bool(counts.weighted_rows)) is Unfair.SKEWED
    )
    return Unfair.AUDIT_ASSUMED if is_thin and 1 / 2 < misses / negatives < 2 else None
