"""How often the bounds cover the truth, and how far the early estimates are out."""

from dataclasses import dataclass, field

import numpy as np

from monitor.clock import DAY
from tests.support.inprocess import START, Monitor
from tests.support.mishaps import milliseconds
from tests.support.patterns import MIXED, Pattern, patterned
from tests.support.traffic import feed, nightly

# A pattern, positives a day, how labels are delivered, and whether they carry their times.
CASES = {
    "Labels as they are known": (Pattern(), 1000, None, True),
    "A nightly batch": (Pattern(), 1000, nightly, True),
    "A nightly batch without times": (Pattern(), 1000, nightly, False),
    "The mixed pattern": (MIXED, 1000, None, True),
    "20,000 positives a day": (Pattern(), 20_000, None, True),
}


@dataclass
class Coverage:
    """Whether each interval held the truth: that of the same rows, with every label in."""

    settled: list = field(default_factory=list)
    early_recall: list = field(default_factory=list)
    early_precision: list = field(default_factory=list)
    errors: list = field(default_factory=list)


def measure(case, seeds, days=70):
    pattern, rate, delivery, label_times = CASES[case]
    found = Coverage()
    for seed in seeds:
        traffic, monitor = patterned(seed, days, pattern, rate), Monitor(block_bits=16)
        traffic.arrives, traffic.value = (delivery or np.copy)(traffic.known), None
        for day in feed(monitor, traffic, DAY // 3, label_times):
            if day > 31:
                _check(monitor.report("24h"), traffic, found)
    return found


def _check(report, traffic, found):
    def truth(after, through):
        rows = slice(*traffic.time.searchsorted([after - START, through - START], "right"))
        flagged, positive = traffic.score[rows] >= 0.5, traffic.label[rows] == 1
        return {"recall": flagged[positive].mean(), "precision": positive[flagged].mean()}

    def holds(bounds, value):
        return bounds["lower"] <= value <= bounds["upper"]

    if bounds := report["recall_bounds"]:
        settled = milliseconds(report["settled"])
        found.settled.append(holds(bounds, truth(settled - DAY, settled)["recall"]))
    for name in ("recall", "precision"):
        if early := report["estimates"][f"early_{name}"]:
            value = truth(milliseconds(early["since"]), milliseconds(early["through"]))[name]
            getattr(found, f"early_{name}").append(holds(early["bounds"], value))
            found.errors += [early[name] - value] * (name == "recall")
