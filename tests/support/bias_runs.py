"""Hits are labelled within an hour and misses after a median of three days."""

import numpy as np

from monitor.clock import DAY, HOUR
from tests.support.inprocess import START, Monitor
from tests.support.traffic import feed, nightly, outage, simulate

SCENARIOS = {
    "labels as they are known": ({}, True),
    "a nightly batch": ({"delivery": nightly}, True),
    "a nightly batch without times": ({"delivery": nightly}, False),
    "a three-day outage": ({"delivery": outage(40)}, True),
    "a three-day outage without times": ({"delivery": outage(40)}, False),
    "1% labelled": ({"labelled": 0.01}, True),
    "1% labelled, of 20,000 positives a day": (
        {"labelled": 0.01, "positives": lambda day: 20_000},
        True,
    ),
}


def biases(scenario, seed):
    """Each published recall, and the baseline's, minus the same rows' recall with every label."""
    options, label_times = SCENARIOS[scenario]
    traffic, monitor = simulate(seed, 60, **options), Monitor(block_bits=16, windows=["24h"])
    audited = (traffic.label == 1) & np.isfinite(traffic.arrives)
    time, hit = START + traffic.time[audited], traffic.score[audited] >= 0.5

    def true_recall(after, through):
        return hit[slice(*time.searchsorted([after, through], "right"))].mean()

    published, baseline = {}, {}
    for day in feed(monitor, traffic, 3 * HOUR, label_times):
        report = monitor.report()
        settled, end = (
            np.datetime64(t[:-1], "ms").astype(int)
            for t in (report["settled"], report["baseline"]["end"])
        )
        if report["recall"] is not None:
            published[day] = report["recall"] - true_recall(settled - DAY, settled)
        if report["baseline"]["ready"]:
            baseline[day] = report["baseline"]["recall"] - true_recall(0, end)
    return published, baseline
