"""Hits are labelled within an hour and misses after a median of three days."""

import numpy as np
import pytest

from monitor.clock import HOUR
from tests.support.bias_runs import SCENARIOS, biases
from tests.support.inprocess import Monitor
from tests.support.traffic import feed, simulate


@pytest.mark.parametrize("scenario", [name for name in SCENARIOS if name != "1% labelled"])
def test_recall_and_the_baseline_are_biased_by_under_a_point_from_a_cold_start(scenario):
    published, baseline = biases(scenario, seed=1)
    assert 60 in published
    assert 60 in baseline
    for bias in (published, baseline):
        assert abs(np.mean(list(bias.values()))) < 0.01
        # The first days on their own, so that a long steady run cannot hide a bad start.
        assert abs(np.mean([each for day, each in bias.items() if day < min(bias) + 5])) < 0.01


def test_so_they_are_on_average_with_one_labelled_miss_a_day():
    """One late miss is ten points of a day's recall, so this takes several runs."""
    for runs in zip(*(biases("1% labelled", seed) for seed in range(4)), strict=True):
        assert abs(np.mean([bias for run in runs for bias in run.values()])) < 0.01


def test_the_fully_labelled_start_of_a_slow_stream_gives_no_recall():
    """It is fully labelled only because it ends before the first miss, so it would read 1."""
    monitor = Monitor(block_bits=16)
    for _ in feed(monitor, simulate(seed=2, days=4), 6 * HOUR):
        assert monitor.report()["recall"] is None
    assert "too early" in monitor.report()["absent"]["recall"]
    assert monitor.report()["provisional"]
