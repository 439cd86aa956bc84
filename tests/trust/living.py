"""Lives some traffic through the engine, and holds each report against the whole truth."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from monitor.clock import DAY
from tests.support.inprocess import START, Monitor
from tests.support.mishaps import milliseconds
from tests.support.traffic import Traffic, feed


@dataclass(frozen=True)
class Case:
    traffic: Callable[[int], Traffic]
    settings: dict = field(default_factory=dict)
    label_times: bool = True
    looks_a_day: float = 1
    # The day on which something goes wrong with the labels.
    mishap: float | None = None


@dataclass(frozen=True)
class Answer:
    day: float
    error: float
    holds: bool
    width: float


@dataclass
class Lived:
    # The days of the looks that were taken once five hits and five misses had their labels.
    days: list = field(default_factory=list)
    early: list = field(default_factory=list)
    early_precision: list = field(default_factory=list)
    settled: list = field(default_factory=list)
    # By day, the kinds of warning.
    warnings: dict = field(default_factory=dict)
    alarms: list = field(default_factory=list)
    last_report: dict | None = None

    @property
    def answered(self):
        return np.mean(np.isin(self.days, [each.day for each in self.early]))

    def warned(self, before=np.inf):
        stood = [bool(kinds) for day, kinds in self.warnings.items() if day <= before]
        return sum(stood) / max(len(stood), 1)

    def days_to_warn(self, mishap):
        told = (day for day, kinds in self.warnings.items() if any("label" in k for k in kinds))
        return min((day - mishap for day in told if day > mishap), default=np.inf)


def held(answers):
    return np.mean([each.holds for each in answers])


def mean_error(answers):
    return np.mean([abs(each.error) for each in answers])


def median_width(answers):
    return np.median([each.width for each in answers])


def live(case, seed=0):
    traffic, monitor, lived = case.traffic(seed), Monitor(block_bits=16, **case.settings), Lived()
    flagged, positive = traffic.score >= 0.5, traffic.label == 1
    ready = max(np.sort(traffic.arrives[positive & side])[4] for side in (flagged, ~flagged))

    def answer(name, value, bounds, after, through):
        ends = milliseconds(after) - START, milliseconds(through) - START
        rows = slice(*traffic.time.searchsorted(ends, "right"))
        among, right = (positive, flagged) if name == "recall" else (flagged, positive)
        if value is None or not among[rows].any():
            return []
        truth = right[rows][among[rows]].mean()
        lower, upper = (bounds["lower"], bounds["upper"]) if bounds else (value, value)
        return [Answer(day, value - truth, lower <= truth <= upper, upper - lower)]

    for day in feed(monitor, traffic, round(DAY / case.looks_a_day), case.label_times):
        if not (report := monitor.models().get("default")):
            continue
        lived.days += [day] * bool(day * DAY >= ready)
        for name, found in (("recall", lived.early), ("precision", lived.early_precision)):
            if early := report["estimates"][f"early_{name}"]:
                found += answer(
                    name, early[name], early["bounds"], early["since"], early["through"]
                )
        lived.settled += answer(
            "recall", report["recall"], report["recall_bounds"], *report["covers"].values()
        )
        lived.warnings[day] = [f["kind"] for f in report["findings"] if f["severity"] == "warning"]
        lived.warnings[day] += ["labels_missing"] * (
            "are missing" in report["absent"].get("recall", "")
        )
        lived.alarms, lived.last_report = report["alarms"], report
    return lived
