"""Ratios from tables of cells, for many tables at once. NaN means absent."""

from collections.abc import Mapping
from enum import IntFlag, auto
from functools import cached_property
from typing import Self

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, POSITIVE, WAITING

Z_95 = 1.959963984540054
# Less than this share of a cell moves no ratio by much over a point.
SLIGHT = 0.05


def divide(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def wilson(share: Array, total: Array, z: float = Z_95) -> tuple[Array, Array]:
    """The Wilson score interval (Wilson 1927) for a share p of n cases:

    (p + z²/2n ± z √(p (1 - p) / n + z²/4n²)) / (1 + z²/n)
    """
    spread = divide(np.asarray(z * z), total)
    centre = (share + spread / 2) / (1 + spread)
    reach = np.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread)
    lower, upper = np.maximum(centre - reach, 0), np.minimum(centre + reach, 1)
    return np.minimum(lower, share), np.maximum(upper, share)


def share_bounds(right: Array, wrong: Array, each_right: Array, each_wrong: Array) -> Array:
    """Wilson's bounds on right / (right + wrong), where rows of each kind weigh so much.

    They are worked out for the effective numbers of rows (Kish 1965), and weighted afterwards.
    """
    rows = right / each_right + wrong / each_wrong
    ends = np.array(wilson(divide(right / each_right, rows), rows))
    return np.asarray(ends / (ends + (1 - ends) * (each_wrong / each_right)))


def ppv(recall: Array, false_positive_rate: Array, prevalence: Array) -> Array:
    hits = recall * prevalence
    return divide(hits, hits + false_positive_rate * (1 - prevalence))


class Withheld(IntFlag):
    """Ratios that are ruled out by something that the cells do not show."""

    NOTHING = 0
    RECALL = auto()
    PRECISION = auto()
    SPECIFICITY = auto()
    EVERYTHING = RECALL | PRECISION | SPECIFICITY


# By each value of Withheld, whether it holds each of the three.
_RULES_OUT = np.array([[bool(n & each) for each in Withheld] for n in range(8)])


class Ratios:
    """For one table indexed by [flagged, state], or for a row of them."""

    def __init__(self, cells: Array, withheld: Withheld | Array = Withheld.NOTHING) -> None:
        """`withheld` is for every table, or for each."""
        self.cells = cells
        table = cells.reshape(*cells.shape[:-2], CELL_COUNT).T.astype(np.float64, order="C")
        self.tn, self.fn, waiting_unflagged, self.fp, self.tp, waiting_flagged = table
        labelled_flags = self.tp + self.fp
        self.flagged = labelled_flags + waiting_flagged
        # The ways in which missing labels would make a ratio up.
        self.no_unflagged_labels = (waiting_unflagged > 0) & (self.tn + self.fn == 0)
        self.no_flagged_labels = (waiting_flagged > self.fn) & (labelled_flags == 0)
        self.no_negative_labels = (waiting_flagged > 0) & (self.tn + self.fp == 0)
        self.one_sided = self.no_unflagged_labels | self.no_flagged_labels
        self._withheld, precision_withheld, self._without_specificity = np.broadcast_to(
            _RULES_OUT.take(withheld, axis=0), (*cells.shape[:-2], 3)
        ).T
        self._without_precision = self.no_negative_labels | precision_withheld

    def __getitem__(self, table: int) -> Self:
        """One of a row of tables, with all that has been worked out for it."""
        one = object.__new__(type(self))
        vars(one).update({name: each[table] for name, each in vars(self).items()})
        return one

    @classmethod
    def across(
        cls, cells: Array, flags_more: Array, is_one_sided: Array, withheld: Withheld | Array
    ) -> Self:
        """At other thresholds, given which flag more than the operating one, and its `one_sided`.

        Which rows get a label depends on what was really flagged. So a side that has no labels
        there makes up the ratios at the other thresholds too.
        """
        ratios = cls(cells, withheld)
        ratios.one_sided |= is_one_sided
        # Such a threshold flags rows from both sides, so it needs labels from both.
        ratios._without_precision |= flags_more & (is_one_sided | ratios._without_specificity)
        return ratios

    @cached_property
    def recall(self) -> Array:
        return np.where(self.one_sided | self._withheld, np.nan, divide(self.tp, self.tp + self.fn))

    @cached_property
    def precision(self) -> Array:
        return np.where(self._without_precision, np.nan, divide(self.tp, self.tp + self.fp))

    @cached_property
    def specificity(self) -> Array:
        return np.where(
            self.one_sided | self._without_specificity, np.nan, divide(self.tn, self.tn + self.fp)
        )

    @property
    def npv(self) -> Array:
        return self.unless_skewed(divide(self.tn, self.tn + self.fn))

    @property
    def accuracy(self) -> Array:
        return self.unless_skewed(divide(self.tp + self.tn, self.tp + self.fp + self.fn + self.tn))

    @property
    def prevalence(self) -> Array:
        return self.unless_skewed(divide(self.tp + self.fn, self.tp + self.fp + self.fn + self.tn))

    @property
    def mcc(self) -> Array:
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
        return self.unless_skewed(divide(tp * tn - fp * fn, np.sqrt(margins)))

    def f_score(self, beta: float) -> Array:
        hits = (1 + beta**2) * self.tp
        return self.unless_skewed(divide(hits, hits + beta**2 * self.fn + self.fp))

    def unless_skewed(self, ratio: Array) -> Array:
        """For a figure that needs a fair sample of all four cells."""
        return np.asarray(ratio + self._nan_if_skewed)

    @cached_property
    def _nan_if_skewed(self) -> Array:
        is_withheld = self._withheld | self._without_precision | self._without_specificity
        return np.where(self.one_sided | is_withheld, np.nan, 0)


def drift_by_prevalence(window: Ratios, baseline: Ratios) -> Array:
    """How far precision would have moved had the model kept the baseline's error rates."""
    expected = ppv(baseline.recall, 1 - baseline.specificity, window.prevalence)
    return np.asarray(expected - baseline.precision)


def ranking(bins: Array) -> tuple[Array, Array]:
    """ROC AUC and average precision, from weight by score bin and state.

    Scores that share a bin count as tied.
    """
    negatives, positives = bins[::-1, :WAITING].T.astype(np.float64, order="C")
    tp, fp = positives.cumsum(), negatives.cumsum()
    auc = divide((negatives * (tp - positives / 2)).sum(), tp[-1] * fp[-1])
    average_precision = divide((positives * tp / np.maximum(tp + fp, 1)).sum(), tp[-1])
    return auc, average_precision


def recall_change_by_mix(
    cells: Mapping[str, Array], whole: Ratios, baseline_cells: Mapping[str, Array], baseline: Ratios
) -> float | None:
    """How far recall would have moved had each segment value kept its baseline recall.

    A value that the baseline lacks is expected to do as well as the whole baseline did.
    """
    now, then = (
        {value: each[:, POSITIVE].tolist() for value, each in parts.items()}
        for parts in (cells, baseline_cells)
    )
    for positives, total in ((now, whole), (then, baseline)):
        # Rows from before the field was configured are in no part.
        if sum(map(sum, positives.values())) != total.tp + total.fn:
            return None
    usual = {value: tp / (tp + fn) for value, (fn, tp) in then.items() if tp or fn}
    hits = sum(sum(each) * usual.get(value, baseline.recall) for value, each in now.items())
    return float(hits / (whole.tp + whole.fn) - baseline.recall)
