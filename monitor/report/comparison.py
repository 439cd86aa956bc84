"""One model against another, on the cases that both scored."""

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import NEGATIVE, POSITIVE, WAITING
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.paired import paired_bounds
from monitor.domain.ratios import Ratios, Withheld
from monitor.models.counts import ScoreCounts
from monitor.models.pairing import PairCounts
from monitor.models.views import WindowView
from monitor.report import schema
from monitor.report.absence import describe_doubt
from monitor.report.coverage import coverage_of, is_skewed
from monitor.report.tables import cases, point_columns, ratio

# For each group of labelled cases: whether each model flags it, and whether it is positive.
_THIS, _OTHER, _IS_POSITIVE = np.indices((2, 2, 2)).reshape(3, -1)
_FLAGS = np.stack([_THIS, _OTHER])
_FEW_CASES, _MANY_CASES = 10, 100


def compare(window: WindowView, versus: str) -> schema.Comparison:
    basis = window.settled or window
    pairs = PairCounts.of(basis.tallies, basis.counts)
    weights = pairs.weights.sum(axis=0)
    unfair = _why_unfair(pairs, versus)
    withheld = Withheld.RECALL | Withheld.PRECISION if unfair else window.withheld
    this, other = (Ratios(weights.sum(axis=axis), withheld) for axis in (1, 0))
    recall, precision = ratio(this.recall - other.recall), ratio(this.precision - other.precision)
    absent = None
    if recall is None or precision is None:
        absent = unfair or (window.doubt and describe_doubt(window.doubt))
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
    """Between two edges of the score grid, the ROC curve is taken to be straight."""
    if np.isnan(other.specificity):
        return None
    order = 1 if like.flags_low else -1
    # From flagging nothing to flagging everything.
    flagged = np.pad(pairs.weights.sum(axis=(1, 2))[::order].cumsum(axis=0), ((1, 0), (0, 0)))
    tp, fp, edges = flagged[:, POSITIVE], flagged[:, NEGATIVE], like.edges[::order]
    first, last = int(fp.searchsorted(other.fp)), int(fp.searchsorted(other.fp, "right")) - 1
    if first <= last:
        # Of several thresholds with just that rate, the best would beat even a copy of the other.
        last = first + int(np.abs(tp[first : last + 1] - other.tp).argmin())
    hits = tp[last] if first <= last else np.interp(other.fp, fp, tp)
    recall, finite = float(hits / tp[-1]), edges[np.isfinite(edges)]
    threshold = np.clip(edges.take(last - 1, mode="clip"), finite.min(), finite.max())
    return schema.EqualFalsePositiveRate(
        float(1 - other.specificity), float(threshold), recall, recall - float(other.recall)
    )
