import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from tests.report.early_runs import CASES, measure
from tests.support.alarm_runs import from_then
from tests.support.inprocess import Monitor
from tests.support.traffic import feed, simulate


def early_recall(monitor):
    found = monitor.report()["estimates"]["early_recall"]
    return found and found["recall"]


@pytest.mark.parametrize("case", CASES)
def test_settled_and_early_bounds_cover_the_truth(case):
    found = measure(case, seeds=[0], days=55)
    for covered in (found.settled, found.early_recall, found.early_precision):
        assert (len(covered) > 60, np.mean(covered) >= 0.9) == (True, True)
    assert np.abs(found.errors).mean() < 0.025


def test_it_shows_a_fall_within_three_days():
    monitor = Monitor(block_bits=16)
    for _ in feed(monitor, simulate(0, 48, recall=from_then(0.9, 0.7, 45)), DAY):
        pass
    assert (monitor.report()["recall"] > 0.87, early_recall(monitor) < 0.8) == (True, True)


@pytest.mark.parametrize("seed", range(3))
def test_chargebacks_for_hits_and_misses_alike_give_it_by_day_20(seed):
    traffic = simulate(seed, 20, recall=lambda day: 0.8)
    traffic.known = traffic.time + 25 * DAY * np.random.default_rng(seed).lognormal(
        0, 1, len(traffic.time)
    )
    traffic.arrives = np.where(traffic.label == 1, traffic.known, np.inf)
    monitor = Monitor(
        block_bits=16, labels={"horizon": "120d", "assume_negative_after": "60d", "delay": "60d"}
    )
    for _ in feed(monitor, traffic, DAY):
        pass
    estimates = monitor.report()["estimates"]
    assert estimates["early_recall"]["recall"] == pytest.approx(0.8, abs=0.05)
    assert (
        estimates["early_recall"]["bounds"]["lower"]
        < 0.8
        < estimates["early_recall"]["bounds"]["upper"]
    )
    assert (monitor.report()["recall"], estimates["early_precision"]) == (None, None)


def test_slower_misses_give_it_at_once_with_bounds_that_narrow():
    monitor, widths = Monitor(block_bits=16), []
    for day in feed(monitor, simulate(0, 20), DAY):
        if day in (2, 10, 20):
            lower, upper = monitor.report()["estimates"]["early_recall"]["bounds"].values()
            assert lower < 0.9 < upper
            widths.append(upper - lower)
    assert widths[0] > widths[1] > 2 * widths[2]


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
