"""Recall and precision by amount."""

import numpy as np

from monitor.domain.cells import NEGATIVE, POSITIVE, WAITING
from monitor.domain.ratios import Ratios, divide
from monitor.models.snapshot.types import WindowView
from monitor.models.windows.tallies.money import MoneyCounts
from monitor.report import schema
from monitor.report.tables import ratio, whole_if_possible

_MOST_LACKING = 0.05


def money_report(window: WindowView, ratios: Ratios) -> schema.Money | None:
    """`ratios` are those by count. Whatever withholds one of them withholds it by amount too."""
    if not (shown := MoneyCounts.of(window.tallies)):
        return None
    (tn, fn, _), (fp, tp, _) = shown.cells
    confusion = schema.Confusion(*whole_if_possible(np.array([tp, fp, fn, tn])))
    report = schema.Money(confusion, None, None, int(shown.lacking[:, :WAITING].sum()), None)
    if not (money := usable_money(window)):
        report.absent = "over 5% of the hits, misses or false positives have no amount"
        return report
    cells = money.cells
    hits = cells[1, POSITIVE]
    if not np.isnan(ratios.recall):
        report.recall = ratio(divide(hits, hits + cells[0, POSITIVE]))
    if not np.isnan(ratios.precision):
        report.precision = ratio(divide(hits, hits + cells[1, NEGATIVE]))
    if report.recall is None or report.precision is None:
        report.absent = "the same ratio by count is absent, or its cases' amounts are all 0"
    return report


def usable_money(window: WindowView) -> MoneyCounts | None:
    """Of the rows that ratios come from, unless so many lack an amount as to bend a ratio."""
    basis = window.settled or window
    if not (money := MoneyCounts.of(basis.tallies)):
        return None
    lacks_many = money.lacking_weight > _MOST_LACKING * basis.counts.operating_cells
    return None if lacks_many[:, POSITIVE].any() or lacks_many[1, NEGATIVE] else money
