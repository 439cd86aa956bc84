"""A multiclass model's report, from those of its classes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import astuple, replace

from monitor.models.snapshot.types import WindowView
from monitor.models.windows.tallies.top_class import TOP_CLASS
from monitor.report.alarms import leading_alarm
from monitor.report.findings import in_order
from monitor.report.schema import (
    Amount,
    Confusion,
    MacroAverage,
    MicroAverage,
    ModelReport,
    MulticlassReport,
    Ratio,
)
from monitor.report.tables import cases


def multiclass_report(
    classes: dict[str, ModelReport], order: Sequence[str], windows: Mapping[str, WindowView]
) -> MulticlassReport:
    classes = {name: classes[name] for name in order if name in classes}
    reports = list(classes.values())
    alarms = [replace(each, class_name=name) for name in classes for each in classes[name].alarms]
    slowest = least_settled(reports)
    findings = in_order(finding for each in reports for finding in each.findings)
    in_trouble = (each.class_name for each in findings if each.severity == "critical")
    by_recall = sorted(
        classes, key=lambda name: (classes[name].recall is None, classes[name].recall)
    )
    return MulticlassReport(
        findings=findings,
        worst_class=next(in_trouble, None) or by_recall[0],
        alarm=leading_alarm(alarms),
        window=slowest.window,
        predictions=slowest.predictions,
        labelled=slowest.labelled,
        threshold=slowest.threshold,
        settled=slowest.settled,
        provisional=any(each.provisional for each in reports),
        alarm_armed=all(each.alarm_armed for each in reports),
        macro=MacroAverage(
            recall=mean_of([each.recall for each in reports]),
            precision=mean_of([each.precision for each in reports]),
            f1=mean_of([each.f1 for each in reports]),
            roc_auc=mean_of([each.roc_auc for each in reports]),
            average_precision=mean_of([each.average_precision for each in reports]),
        ),
        micro=_micro(reports),
        classes=classes,
        alarms=alarms,
        class_matrix={name: top_classes(windows[name], order) for name in classes},
    )


def top_classes(window: WindowView, order: Sequence[str]) -> dict[str, Amount]:
    """The cases that truly are of the window's class, by the class that scored highest."""
    weights = window.tallies.get(TOP_CLASS, np.zeros(len(order)))
    return dict(zip(order, cases(weights), strict=True))


def least_settled(classes: Iterable[ModelReport]) -> ModelReport:
    """Each class settles by its own misses, so this one speaks for the model."""
    return min(classes, key=lambda each: each.settled or "")


def mean_of(values: list[Ratio]) -> Ratio:
    """Absent if any class's is, since leaving a class out would move the mean."""
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None


def _micro(reports: list[ModelReport]) -> MicroAverage:
    total = Confusion(*map(sum, zip(*(astuple(each.confusion) for each in reports), strict=True)))

    def ratio(own: list[Ratio], top: float, bottom: Callable[[Confusion], float]) -> Ratio:
        # A class's ratio that is absent although it has a denominator was being held back.
        pairs = zip(own, reports, strict=True)
        held_back = any(value is None and bottom(each.confusion) for value, each in pairs)
        return None if held_back or not bottom(total) else top / bottom(total)

    return MicroAverage(
        total,
        recall=ratio([each.recall for each in reports], total.tp, lambda c: c.tp + c.fn),
        precision=ratio([each.precision for each in reports], total.tp, lambda c: c.tp + c.fp),
        f1=ratio([each.f1 for each in reports], 2 * total.tp, lambda c: 2 * c.tp + c.fp + c.fn),
    )
