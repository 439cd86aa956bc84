import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from tests.report.early_runs import CASES, FALL_DAY, early_recall, run
from tests.support.inprocess import Monitor
from tests.support.traffic import feed, simulate


@pytest.mark.parametrize("case", CASES)
def test_the_estimate_is_close_and_shows_a_fall_within_three_days(case):
    runs = [run(seed, case) for seed in range(3)]
    steady = [each.by_day[day] for each in runs for day in range(FALL_DAY - 10, FALL_DAY)]
    assert np.abs(np.array(steady) - 0.9).mean() < 0.02
    assert np.mean(steady) == pytest.approx(0.9, abs=0.012)
    assert max(each.by_day[FALL_DAY + 3] for each in runs) < 0.82
    assert [each.reference_recall for each in runs] == pytest.approx([0.9] * 3, abs=0.01)


def test_no_estimate_until_labels_have_been_watched_for_the_delay():
    monitor = Monitor(block_bits=16, labels={"delay": "16d"})
    found = {}
    for day in feed(monitor, simulate(0, 24), DAY):
        if day == 21:
            monitor.engine.reset_baselines({"default": monitor.now})
        found[day] = early_recall(monitor)
    assert [found[day] for day in (1, 2, 10, 23)] == [None] * 4
    assert found[20] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("labelled_score", [0.1, 0.9])
def test_no_estimate_while_only_one_side_is_labelled(labelled_score):
    traffic = simulate(0, 3, miss_wait=1000)
    traffic.arrives[traffic.score != labelled_score] = np.inf
    monitor = Monitor(block_bits=16, labels={"delay": "1h"})
    assert {early_recall(monitor) for _ in feed(monitor, traffic, 12 * HOUR)} == {None}


def test_no_estimate_before_the_first_slow_misses():
    traffic = simulate(0, 3, miss_wait=300 * DAY, hit_wait=1000)
    monitor = Monitor(block_bits=16)
    assert {early_recall(monitor) for _ in feed(monitor, traffic, 12 * HOUR)} == {None}
