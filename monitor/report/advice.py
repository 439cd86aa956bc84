"""Which threshold would serve best, among the score grid's edges."""

import numpy as np

from monitor.config.schema import Advice
from monitor.domain.arrays import Array
from monitor.domain.cells import WAITING
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import Ratios, ppv, wilson
from monitor.models.counts import ScoreCounts
from monitor.report import schema
from monitor.report.tables import point_columns, ratio

_MOST_COVERAGE_SKEW = 2


def advise(counts: ScoreCounts, at_operating: Ratios, settings: Advice) -> schema.Advice:
    """A goal is null if no threshold meets it, or if missing labels would skew the answer."""
    if absent := _why_absent(counts, at_operating):
        return schema.Advice(settings, absent=absent)
    edges = counts.edges[np.isfinite(counts.edges)]
    ratios = Ratios(counts.cells_at(edges))
    cost = _cost(ratios, settings)
    lowest_recall, _ = wilson(ratios.recall, counts.effective_positives)
    f_score = ratios.f_score(settings.beta)

    if isinstance(counts.threshold, str):
        change = np.abs(ratios.flagged - at_operating.flagged)
    else:
        change = np.abs(edges - counts.threshold)

    def best(merit: Array) -> schema.AdvisedPoint | None:
        if np.isnan(merit).all():
            return None
        # Of equally good thresholds, the one that asks for the least change.
        tied = np.flatnonzero(merit == np.nanmax(merit))
        at = tied[change[tied].argmin()]
        (confusion,), (recall,), (precision,) = point_columns(Ratios(ratios.cells[at]))
        figures = float(edges[at]), float(cost[at]), ratio(f_score[at]), ratio(lowest_recall[at])
        return schema.AdvisedPoint(confusion, recall, precision, *figures)

    keeps_recall = lowest_recall >= (settings.min_recall or np.inf)
    return schema.Advice(
        settings,
        lowest_cost=best(-cost),
        best_f_score=best(f_score),
        min_recall=best(np.where(keeps_recall, ratios.precision, np.nan)),
        current_cost=float(_cost(at_operating, settings)),
    )


def _cost(ratios: Ratios, settings: Advice) -> Array:
    return (settings.miss_cost * ratios.fn + settings.false_positive_cost * ratios.fp) / UNIT_WEIGHT


def _why_absent(counts: ScoreCounts, ratios: Ratios) -> str | None:
    if np.isnan(ratios.f_score(1) + ratios.recall + ratios.specificity):
        return "it needs recall, precision and specificity"
    rows = counts.rows[counts.rows.any(axis=1)]
    coverage = 1 - rows[:, WAITING] / rows.sum(axis=1)
    if not counts.weighted_rows and coverage.max() > _MOST_COVERAGE_SKEW * coverage.min():
        return (
            "one side of the threshold is labelled far more often than the other; "
            "if that side is audited, give its rows a weight"
        )
    return None


def at_prevalence(ratios: Ratios, prevalence: float | None) -> schema.AtPrevalence | None:
    """What the same recall and specificity would give in another population."""
    if prevalence is None:
        return None
    share: Array = np.asarray(prevalence)
    return schema.AtPrevalence(
        prevalence,
        ppv=ratio(ppv(ratios.recall, 1 - ratios.specificity, share)),
        npv=ratio(ppv(ratios.specificity, 1 - ratios.recall, 1 - share)),
    )
