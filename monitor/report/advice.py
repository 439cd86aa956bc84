"""Which threshold would serve best, among the score grid's edges."""

import numpy as np

from monitor.config.schema import Advice
from monitor.domain.arrays import Array
from monitor.domain.cells import NEGATIVE, POSITIVE, WAITING
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import Ratios, ppv, wilson
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.tallies.money import MoneyCounts
from monitor.report import schema
from monitor.report.tables import confusions, ratio, ratio_list
from monitor.report.thresholds import distinct_places


def advise(
    counts: ScoreCounts, at_operating: Ratios, settings: Advice, money: MoneyCounts | None
) -> schema.Advice:
    """A goal is null if no threshold meets it, or if missing labels would skew the answer."""
    if absent := _why_absent(counts, at_operating):
        return schema.Advice(settings, absent=absent)
    thresholds, ratios, change = _choices(counts)
    if not isinstance(settings.miss_cost, str):
        missed, missed_now = (
            settings.miss_cost * each.fn / UNIT_WEIGHT for each in (ratios, at_operating)
        )
    elif money:
        missed, missed_now = amount_missed(counts, money, thresholds), money.cells[0, POSITIVE]
    else:
        return schema.Advice(settings, absent="a miss costs its amount, and too many have none")
    cost = missed + settings.false_positive_cost * ratios.fp / UNIT_WEIGHT
    f_score, positives = ratios.f_score(settings.beta), counts.effective_positives

    merits = [-cost, f_score, np.full(1, np.nan)]
    if settings.min_recall:
        keeps_recall = wilson(ratios.recall, positives)[0] >= settings.min_recall
        merits[2] = np.where(keeps_recall, ratios.precision, np.nan)
    # Of equally good thresholds, the one that asks for the least change.
    ties = [(each == np.fmax.reduce(each)).nonzero()[0] for each in merits]
    best = np.array([tied[change[tied].argmin()] for tied in ties if len(tied)])
    lowest_recall, _ = wilson(recall := ratios.recall[best], positives)
    points = map(
        schema.AdvisedPoint,
        confusions(ratios.cells[best]),
        *map(ratio_list, (recall, ratios.precision[best], thresholds[best])),
        cost[best].tolist(),
        *map(ratio_list, (f_score[best], lowest_recall)),
    )
    lowest_cost, best_f_score, min_recall = (next(points) if len(tied) else None for tied in ties)
    now = float(missed_now + settings.false_positive_cost * at_operating.fp / UNIT_WEIGHT)
    return schema.Advice(settings, lowest_cost, best_f_score, min_recall, current_cost=now)


def cost_candidates(counts: ScoreCounts) -> list[float | None]:
    """The choices on the convex hull of the ROC curve, where the lowest cost always lies
    (Provost and Fawcett 2001). Those that ask for the least change come first.
    """
    thresholds, ratios, change = _choices(counts)
    # A choice is no use if a neighbour has as many hits for less, or more hits for nothing.
    gains_hits, next_costs = np.diff(ratios.tp, prepend=-1), np.diff(ratios.fp, append=np.inf)
    kept = np.flatnonzero((gains_hits > 0) & (next_costs > 0))
    while len(kept) > 2:
        across, up = np.diff(ratios.fp[kept]), np.diff(ratios.tp[kept])
        if not (dents := up[:-1] * across[1:] < up[1:] * across[:-1] * (1 - 1e-12)).any():
            break
        kept = np.delete(kept, 1 + np.flatnonzero(dents))
    return ratio_list(thresholds[kept[change[kept].argsort(kind="stable")]])


def _choices(counts: ScoreCounts) -> tuple[Array, Ratios, Array]:
    """One threshold for each way to split the labelled rows, from flagging the fewest to the most.

    Each comes with its cells, and how much change it asks for. NaN stands for flagging nothing.
    """
    places = distinct_places(counts, counts.below[:, NEGATIVE] + counts.below[:, POSITIVE])
    edges, cells = counts.edges.take(places), counts.cells_at_places(places)
    if isinstance(counts.threshold, str):
        change = np.abs(cells[:, 1].sum(axis=1) - counts.served[1].sum()).astype(float)
    else:
        change = np.abs(edges - counts.threshold)
    if cells[0, 1, :WAITING].any():
        nothing = np.stack([cells[0].sum(axis=0), 0 * cells[0, 1]])
        edges, change = np.append(np.nan, edges), np.append(np.inf, change)
        cells = np.concatenate([nothing[None], cells])
    return edges, Ratios(cells), change


def amount_missed(counts: ScoreCounts, money: MoneyCounts, thresholds: Array) -> Array:
    below = money.amounts[..., POSITIVE].sum(axis=1).cumsum()
    at = below.take(counts.edges.searchsorted(thresholds))
    missed = below[-1] - at if counts.flags_low else at
    return np.asarray(np.where(np.isnan(thresholds), below[-1], missed).round(6))


def _why_absent(counts: ScoreCounts, ratios: Ratios) -> str | None:
    if np.isnan(ratios.unless_skewed(ratios.recall + ratios.specificity)):
        return "it needs recall, precision and specificity"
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
