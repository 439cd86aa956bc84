"""What the scores themselves show: curves, calibration, drift, and estimates without labels."""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np

from monitor.clock import iso_time
from monitor.domain.arrays import Array
from monitor.domain.cells import NEGATIVE, POSITIVE, WAITING
from monitor.domain.ratios import Ratios, Withheld, divide
from monitor.models.labels.fairness import Unfair
from monitor.models.labels.nowcast import Estimate
from monitor.models.snapshot.types import ModelView
from monitor.models.windows.counts import CALIBRATION_BINS, ScoreCounts
from monitor.report.schema import (
    Bounds,
    CalibrationBin,
    Curve,
    EarlyPrecision,
    EarlyRecall,
    Estimates,
    FromScores,
    Ratio,
)
from monitor.report.tables import cases, in_runs, ratio, ratio_list

_CURVE_STEPS = 100
# Standard deviations, which chance passes once in 740 times.
_SURELY = 3
_GROUPS_ON_EACH_SIDE = 20


def curve(
    counts: ScoreCounts,
    wanted: Sequence[float],
    score_range: tuple[float, float],
    withheld: Withheld,
) -> Curve:
    """Exact cells at enough thresholds to draw from: even steps, and each class's percentiles."""
    edges, held = counts.edges, np.flatnonzero(counts.bins.any(axis=1))
    low, high = score_range
    if len(held) and not math.isfinite(high - low):
        low, high = edges[np.clip([held[0] - 1, held[-1]], 0, len(edges) - 1)]
    chosen = [edges.searchsorted(wanted)]
    if math.isfinite(high - low):
        steps = np.linspace(low, high, _CURVE_STEPS, endpoint=False) - (high - low) * 1e-9
        chosen.append(edges.searchsorted([*steps, high]))
    for label in (NEGATIVE, POSITIVE):
        chosen.append(_quantile_bins(counts.bins[:, label], _CURVE_STEPS // 2))
    thresholds = edges[np.unique(np.concatenate(chosen).clip(max=len(edges) - 1))]
    thresholds = thresholds[np.isfinite(thresholds)]
    ratios = counts.ratios_at(tuple(thresholds.tolist()), withheld)
    return Curve(
        threshold=thresholds.tolist(),
        tp=cases(ratios.tp),
        fp=cases(ratios.fp),
        fn=cases(ratios.fn),
        tn=cases(ratios.tn),
        recall=ratio_list(ratios.recall),
        precision=ratio_list(ratios.precision),
        specificity=ratio_list(ratios.specificity),
        npv=ratio_list(ratios.npv),
        f1=ratio_list(ratios.f_score(1)),
    )


def ranking_warning(counts: ScoreCounts, auc: Ratio) -> str | None:
    """By the Mann-Whitney test. Were scores and labels unrelated, the AUC of m positives and n
    negatives would have a mean of 1/2 and a variance of (m + n + 1) / 12mn.
    """
    if auc is None or auc >= 0.5:
        return None
    n, m = counts.rows.sum(axis=0)[:WAITING].tolist()
    m = min(m, float(counts.effective_positives))
    if not m * n or auc >= 0.5 - _SURELY * math.sqrt((m + n + 1) / (12 * m * n)):
        return None
    other = "high" if counts.flags_low else "low"
    return (
        f"the ranking is worse than chance (ROC AUC {auc:.4f}). If {other} scores mean positive, "
        f"set positive_scores: {other}; or check that the score and labels.positive are for the "
        "same class"
    )


def calibration(
    counts: Sequence[ScoreCounts], ratios: Ratios
) -> tuple[list[Ratio], list[Ratio], list[list[CalibrationBin]]]:
    """For scores from 0 to 1: each one's Brier score, expected calibration error, and bins.

    The first is the mean of (score - label)² (Brier 1950). The second is the mean gap between
    score and share of positives over ten even bins, by their weight (Naeini et al. 2015).
    """
    tables = np.array([(each.deciles, each.decile_scores) for each in counts], float)
    # By state, tenth and table.
    weight, scores = np.moveaxis(tables[:, :, :WAITING], 0, -1)
    squares = np.array([each.squared_scores for each in counts])[:, :WAITING].sum(axis=1)
    total, positives, mean = weight.sum(axis=0), weight[POSITIVE], scores.sum(axis=0)
    # The sums are rounded, which could take a near-perfect model's error under 0.
    squared_error = np.maximum(
        squares - 2 * scores[POSITIVE].sum(axis=0) + positives.sum(axis=0), 0
    )
    errors = np.array([squared_error, np.abs(positives - mean).sum(axis=0)])
    brier, gap = map(ratio_list, ratios.unless_skewed(divide(errors, total.sum(axis=0))))
    bins = map(
        CalibrationBin,
        cycle(n / CALIBRATION_BINS for n in range(CALIBRATION_BINS)),
        cases(total.T),
        ratio_list(divide(mean, total).T),
        ratio_list(ratios.unless_skewed(divide(positives, total)).T),
    )
    runs = in_runs(bins, [CALIBRATION_BINS] * len(counts))
    return brier, gap, [[each for each in own if each.cases] for own in runs]


def estimates(model: ModelView) -> Estimates:
    """Early numbers. They rest on assumptions that a real fault can break, so none may page."""
    baseline = model.baseline.counts if model.baseline.ready else None
    latest, usual = _as_traffic(model.latest), _as_traffic(baseline)

    # Each side is calibrated by itself, so it needs both labels, but not as many as the other.
    is_fair = baseline and baseline.unfairness in (None, Unfair.SKEWED)

    return Estimates(
        early_recall(model),
        EarlyPrecision(*_figures(model.early_precision)) if model.early_precision else None,
        _from_scores(latest, baseline) if latest and baseline and is_fair else None,
        _score_drift(latest, usual) if latest and usual else None,
    )


def early_recall(model: ModelView) -> EarlyRecall | None:
    return EarlyRecall(*_figures(model.early_recall)) if model.early_recall else None


def _figures(found: Estimate) -> tuple[float, Bounds, str, str]:
    bounds = Bounds(*found.bounds.tolist())
    return found.share, bounds, iso_time(found.since), iso_time(found.through)


def _as_traffic(counts: ScoreCounts | None) -> ScoreCounts | None:
    """A weight says what a row stands for once labelled, and most of an audit's never will be."""
    return None if counts and counts.weighted_rows and counts.rows[:, WAITING].any() else counts


def _from_scores(latest: ScoreCounts, baseline: ScoreCounts) -> FromScores | None:
    """The positives to expect on each side of the threshold, were scores to mean what they did."""
    if isinstance(latest.threshold, str) or np.isnan(Ratios(baseline.operating_cells).prevalence):
        return None
    split = int(latest.edges.searchsorted(latest.threshold)) + 1
    sides = (slice(split), slice(split, None))[:: -1 if latest.flags_low else 1]
    missed, found = (_expected(latest.bins[side], baseline.bins[side]) for side in sides)
    return FromScores(
        recall=ratio(divide(np.asarray(found), np.asarray(found + missed))),
        precision=ratio(divide(np.asarray(found), latest.bins[sides[1]].sum())),
        calibrated_by="baseline",
    )


def _expected(bins: Array, baseline: Array) -> float:
    """Each group of scores is taken to hold the share of positives that it did in the baseline."""
    labelled = baseline[:, :WAITING].sum(axis=1)
    if not labelled.any():
        return math.nan if bins.any() else 0.0
    starts = np.unique(_quantile_bins(labelled, _GROUPS_ON_EACH_SIDE))
    starts[0] = 0
    now, positives, total = (
        np.add.reduceat(each, starts)
        for each in (bins.sum(axis=1), baseline[:, POSITIVE], labelled)
    )
    return float((now * (positives / total)).sum())


def _score_drift(latest: ScoreCounts, baseline: ScoreCounts) -> float | None:
    """The Kolmogorov-Smirnov distance: the largest gap between the shares under any score."""
    one, other = (each.bins.sum(axis=1).cumsum() for each in (latest, baseline))
    return ratio(np.abs(divide(one, one[-1]) - divide(other, other[-1])).max())


def _quantile_bins(weight: Array, steps: int) -> Array:
    so_far = weight.cumsum()
    return (
        so_far.searchsorted(np.arange(steps) / steps * so_far[-1], "right")
        if so_far[-1]
        else so_far[:0]
    )
