"""Recall falls from 0.9 to 0.7, with misses labelled after a median of 3 days."""

from dataclasses import dataclass

from monitor.clock import HOUR
from tests.support.alarm_runs import from_then
from tests.support.inprocess import Monitor
from tests.support.traffic import feed, nightly, simulate

FALL_DAY = 45
_TRIPLES = from_then(1000, 3000, FALL_DAY - 5)
# Options for the simulation, and whether labels carry their times.
CASES = {
    "Labels as they are known": ({}, True),
    "A nightly batch": ({"delivery": nightly}, True),
    "A nightly batch without times": ({"delivery": nightly}, False),
    "Traffic triples": ({"positives": _TRIPLES, "negatives": _TRIPLES}, True),
}


@dataclass
class Run:
    by_day: dict
    reference_recall: float


def early_recall(monitor):
    found = monitor.report()["estimates"]["early_recall"]
    return found and found["recall"]


def run(seed, case):
    options, label_times = CASES[case]
    traffic = simulate(seed, FALL_DAY + 6, recall=from_then(0.9, 0.7, FALL_DAY), **options)
    monitor = Monitor(block_bits=16)
    by_day = {
        day: early_recall(monitor)
        for day in feed(monitor, traffic, 6 * HOUR, label_times)
        if day >= FALL_DAY - 10 and day.is_integer()
    }
    return Run(by_day, monitor.report()["alarms"][-1]["reference_recall"])
