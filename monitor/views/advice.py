"""Which threshold would serve best, among the score grid's edges."""

import numpy as np

from monitor.config.schema import Advice
from monitor.core.arrays import Array
from monitor.core.counts import ScoreCounts
from monitor.core.events import UNIT_WEIGHT
from monitor.core.ratios import Ratios, ppv, wilson
from monitor.core.words import WAITING
from monitor.views import Json
from monitor.views.tables import plain, points

GOALS = ("lowest_cost", "best_f_score", "min_recall")
_MOST_COVERAGE_SKEW = 2


def advise(counts: ScoreCounts, at_operating: Ratios, settings: Advice) -> Json:
    """A goal is null if no threshold meets it, or if missing labels would skew the answer."""
    advice: Json = {
        "settings": {key: getattr(settings, key) for key in settings.__struct_fields__},
        **dict.fromkeys(GOALS),
        "absent": _why_absent(counts, at_operating),
    }
    if advice["absent"]:
        return advice
    edges = counts.edges[np.isfinite(counts.edges)]
    ratios = Ratios(counts.cells_at(edges))
    cost = (settings.miss_cost * ratios.fn + settings.false_positive_cost * ratios.fp) / UNIT_WEIGHT
    lowest_recall, _ = wilson(ratios.recall, counts.effective_positives)
    merits = {"lowest_cost": -cost, "best_f_score": ratios.f_score(settings.beta)}
    if settings.min_recall:
        merits["min_recall"] = np.where(
            lowest_recall >= settings.min_recall, ratios.precision, np.nan
        )
    for goal, merit in merits.items():
        if not np.isnan(merit).all():
            # Of equally good thresholds, the one that asks for the least change.
            tied = np.flatnonzero(merit == np.nanmax(merit))
            best = tied[[np.abs(edges[tied] - counts.threshold).argmin()]]
            (advice[goal],) = points(
                Ratios(ratios.cells[best]),
                threshold=edges[best].tolist(),
                cost=cost[best].tolist(),
                f_score=plain(merits["best_f_score"][best]),
                recall_lower_bound=plain(lowest_recall[best]),
            )
    advice["current_cost"] = float(
        cost[edges.searchsorted(counts.threshold).clip(max=len(cost) - 1)]
    )
    return advice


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


def at_prevalence(ratios: Ratios, prevalence: float | None) -> Json | None:
    """What the same recall and specificity would give in another population."""
    if prevalence is None:
        return None
    share: Array = np.asarray(prevalence)
    return {
        "prevalence": prevalence,
        "ppv": plain(ppv(ratios.recall, 1 - ratios.specificity, share)),
        "npv": plain(ppv(ratios.specificity, 1 - ratios.recall, 1 - share)),
    }
