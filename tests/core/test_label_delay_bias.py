"""Hits are labelled within an hour and misses after a median of three days."""

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from tests.support.inprocess import START, Monitor
from tests.support.traffic import feed, nightly, outage, simulate

SCENARIOS = {
    "labels as they are known": ({}, True),
    "a nightly batch": ({"delivery": nightly}, True),
    "a nightly batch without times": ({"delivery": nightly}, False),
    "a three-day outage": ({"delivery": outage(40)}, True),
    "a three-day outage without times": ({"delivery": outage(40)}, False),
    "1% labelled": ({"labelled": 0.01, "positives": lambda day: 20_000}, True),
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


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_recall_and_the_baseline_are_biased_by_under_a_point_from_a_cold_start(scenario):
    published, baseline = biases(scenario, seed=1)
    assert 60 in published
    assert 60 in baseline
    for bias in (published, baseline):
        assert abs(np.mean(list(bias.values()))) < 0.01
        # The first days on their own, so that a long steady run cannot hide a bad start.
        assert abs(np.mean([each for day, each in bias.items() if day < min(bias) + 5])) < 0.01


def test_the_fully_labelled_start_of_a_slow_stream_gives_no_recall():
    """It is fully labelled only because it ends before the first miss, so it would read 1."""
    monitor = Monitor(block_bits=16)
    for _ in feed(monitor, simulate(seed=2, days=4), 6 * HOUR):
        assert monitor.report()["recall"] is None
    assert "too early" in monitor.report()["absent"]["recall"]
    assert monitor.report()["provisional"]
