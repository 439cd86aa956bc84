"""One model against another, on the cases that both scored."""

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import NEGATIVE, POSITIVE, WAITING
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.paired import paired_bounds
from monitor.domain.ratios import Ratios, Withheld
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.tallies.pairing import PairCounts
from monitor.report import schema
from monitor.report.absence import describe_doubt
from monitor.report.coverage import coverage_of, is_skewed
from monitor.report.tables import cases, point_columns, ratio, ratio_list
from monitor.report.thresholds import distinct_places

# For each group of labelled cases: whether each model flags it, and whether it is positive.
_THIS, _OTHER, _IS_POSITIVE = np.indices((2, 2, 2)).reshape(3, -1)
_FLAGS = np.stack([_THIS, _OTHER])
_FEW_CASES, _MANY_CASES = 10, 100
# A threshold gives a point if its hits and its false positives are both within this share of it.
_NEARLY = 0.001


def compare(model: ModelView, window: WindowView, versus: str) -> schema.Comparison:
    basis = window.settled or window
    pairs = PairCounts.of(basis.tallies, basis.counts)
    weights = pairs.weights.sum(axis=0)
    unfair = _why_unfair(pairs, versus)
    withheld = Withheld.EVERYTHING if unfair else window.withheld
    this, other = (Ratios(weights.sum(axis=axis), withheld) for axis in (1, 0))
    recall, precision = ratio(this.recall - other.recall), ratio(this.precision - other.precision)
    absent = None
    if recall is None or precision is None:
        absent = unfair or next((describe_doubt(d, model, window) for d in window.doubts), None)
        absent = absent or "on these cases, one of the models has no recall or no precision"

    def bounds(difference: schema.Ratio, bottoms: Array) -> schema.Bounds | None:
        if difference is None:
            return None
        sums = (
            each[..., :WAITING].ravel() for each in (weights / UNIT_WEIGHT, pairs.squared_weights)
        )
        lower, upper = paired_bounds(next(sums), next(sums), _FLAGS * _IS_POSITIVE, bottoms)
        return schema.Bounds(min(lower, difference), max(upper, difference))

    only_other, only_this = cases(weights[[0, 1], [1, 0], POSITIVE])
    return schema.Comparison(
        versus,
        cases=int(pairs.rows[..., :WAITING].sum()),
        this_model=next(map(schema.Point, *point_columns(this))),
        other_model=next(map(schema.Point, *point_columns(other))),
        recall_difference=recall,
        recall_difference_bounds=bounds(recall, np.stack([_IS_POSITIVE] * 2)),
        precision_difference=precision,
        precision_difference_bounds=bounds(precision, _FLAGS),
        only_this_catches=only_this,
        only_other_catches=only_other,
        at_equal_false_positive_rate=(
            None if recall is None else _at_equal_rate(pairs, basis.counts, other)
        ),
        absent=absent,
    )


def _why_unfair(pairs: PairCounts, versus: str) -> str | None:
    """A shadow model's own flags are often never reviewed, and it then cannot be seen to win."""
    if not pairs.rows[..., :WAITING].any():
        return f"no labelled case in the window was also scored by {versus!r}, under the same id"
    rows, weights = (each.reshape(4, -1) for each in (pairs.rows, pairs.weights.sum(axis=0)))
    if rows.sum() >= _MANY_CASES and not pairs.rows[:, 0].any():
        return f"{versus!r} flags every case that both scored; log its unflagged predictions too"
    # Those that one model flags, those that the other does, and those that both do.
    flagged = weights[1:][rows[1:].sum(axis=1) >= _FEW_CASES]
    is_weighted = (pairs.squared_weights != pairs.rows).any()
    if not all(coverage_of(flagged)) or (not is_weighted and is_skewed(flagged)):
        return (
            "whether a case is labelled depends on which model flags it; review both alike, or "
            "give the audited rows a weight"
        )
    return None


def _at_equal_rate(
    pairs: PairCounts, like: ScoreCounts, other: Ratios
) -> schema.EqualFalsePositiveRate | None:
    """Between two thresholds, the ROC curve is taken to be straight."""
    if np.isnan(other.specificity):
        return None
    thresholds, flagged = _roc_points(pairs, like)
    tp, fp = flagged[:, POSITIVE], flagged[:, NEGATIVE]
    if len(exact := (fp == other.fp).nonzero()[0]):
        # Of several thresholds with just that rate, the best would beat even a copy of the other.
        before = int(exact[np.abs(tp[exact] - other.tp).argmin()])
        hits = tp[before]
    else:
        before, hits = int(fp.searchsorted(other.fp)) - 1, np.interp(other.fp, fp, tp)
    before = min(before, len(thresholds) - 2)
    ends = slice(before, before + 2)
    gaps = np.abs(tp[ends] - hits), np.abs(fp[ends] - other.fp)
    gives_it = (gaps[0] <= _NEARLY * hits) & (gaps[1] <= _NEARLY * other.fp)
    gives_it &= ~np.isnan(thresholds[ends])
    nearest = np.where(gives_it, gaps[0] + gaps[1], np.inf).argmin()
    fewer, more = ratio_list(thresholds[ends])
    recall = float(hits / tp[-1])
    return schema.EqualFalsePositiveRate(
        float(1 - other.specificity),
        threshold=(fewer, more)[nearest] if gives_it.any() else None,
        between=None if gives_it.any() else (fewer, more),
        recall=recall,
        recall_difference=recall - float(other.recall),
    )


def _roc_points(pairs: PairCounts, like: ScoreCounts) -> tuple[Array, Array]:
    """Thresholds from flagging nothing to flagging everything, and the weight that each flags.

    The first or the last is NaN if no threshold in the range does that.
    """
    below = pairs.weights.sum(axis=(1, 2))[:, :WAITING].cumsum(axis=0)
    places, total = distinct_places(like, below.sum(axis=1)), below[-1]
    flagged = below[places] if like.flags_low else total - below[places]
    kept = slice(0 if flagged[0].any() else 1, None if (flagged[-1] < total).any() else -1)
    thresholds = np.pad(like.edges[places], 1, constant_values=np.nan)
    return thresholds[kept], np.vstack([0 * total, flagged, total])[kept]
