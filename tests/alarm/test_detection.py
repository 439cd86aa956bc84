"""Default settings, 1,000 positives a day, and misses labelled after a median of three days."""

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from tests.support.alarm_runs import (
    CHANGE_DAY,
    alarm_days,
    days_of,
    from_then,
    harmless_changes,
    replayed,
)
from tests.support.traffic import nightly, outage, simulate, weekly

STEP = 6 * HOUR
FALL = {"recall": from_then(0.9, 0.7)}


def test_a_fall_to_07_alarms_in_a_median_of_three_days():
    runs = [alarm_days(seed, CHANGE_DAY + 4, FALL, step=STEP) for seed in range(5)]
    assert all(len(run) == 1 for run in runs)
    assert 0 < np.median([run[0][0] for run in runs]) - CHANGE_DAY <= 3


@pytest.mark.parametrize("rate", [20, 1000])
@pytest.mark.parametrize("change", harmless_changes(1))
def test_a_harmless_change_raises_no_alarm(change, rate):
    assert alarm_days(0, CHANGE_DAY + 10, *harmless_changes(rate)[change], step=STEP) == []


@pytest.mark.parametrize(
    "change",
    ["traffic falls to a third", "nightly batch without times", "three-day outage without times"],
)
def test_nor_does_it_at_100_000_positives_a_day(change):
    options, label_times = harmless_changes(100_000)[change]
    options["negatives"] = lambda day: 1000
    assert alarm_days(0, CHANGE_DAY + 6, options, label_times, STEP) == []


def one_feed(traffic, cells, delivery):
    flagged = traffic.score >= 0.5
    own = {"flagged": flagged, "misses": ~flagged & (traffic.label == 1)}[cells]
    traffic.arrives[own] = delivery(traffic.known[own])
    return traffic


@pytest.mark.parametrize(
    ("cells", "delivery"),
    [
        ("misses", nightly),
        ("flagged", nightly),
        (
            "flagged",
            lambda known: np.where(known // DAY % 7 >= 5, (known // DAY // 7 + 1) * 7 * DAY, known),
        ),
        ("flagged", lambda known: np.where(known > 15 * DAY, np.inf, known)),
    ],
    ids=[
        "misses come nightly",
        "hits come nightly",
        "reviewers take weekends off",
        "the hits' feed dies",
    ],
)
def test_feeds_that_keep_different_hours_raise_no_alarm(cells, delivery):
    traffic = simulate(0, 22, positives=lambda day: 10_000, miss_wait=HOUR)
    assert alarm_days(0, 0, {}, False, STEP, one_feed(traffic, cells, delivery)) == []


def test_the_hours_between_nightly_misses_do_not_clear_it():
    traffic = simulate(0, 28, recall=from_then(0.9, 0.7, day=20), miss_wait=HOUR)
    ((fired, cleared),) = alarm_days(0, 0, {}, False, STEP, one_feed(traffic, "misses", nightly))
    assert (20 < fired < 24, cleared) == (True, None)


@pytest.mark.parametrize("seed", range(2))
def test_a_lasting_fall_stays_one_alarm_under_nightly_batches(seed):
    options = {"recall": from_then(0.9, 0.8), "delivery": nightly}
    assert [cleared for _, cleared in alarm_days(seed, 48, options, False, STEP)] == [None]


def test_a_nightly_batch_that_takes_an_hour_to_arrive_raises_no_alarm():
    def slowly(known):
        return nightly(known) + np.random.default_rng(0).random(len(known)) * HOUR

    options = {"positives": lambda day: 20_000, "delivery": slowly}
    assert alarm_days(0, 9, options, False, HOUR // 4) == []


@pytest.mark.parametrize("label_times", [True, False])
@pytest.mark.parametrize("delivery", [weekly, outage(50, days=10)], ids=["weekly", "outage"])
def test_misses_that_come_late_do_not_clear_it(delivery, label_times):
    few = dict.fromkeys(("positives", "negatives"), lambda day: 200)
    traffic = one_feed(
        simulate(1, 75, recall=from_then(0.9, 0.6, day=40), **few), "misses", delivery
    )
    assert [cleared for _, cleared in alarm_days(0, 0, {}, label_times, DAY // 2, traffic)] == [
        None
    ]


def test_a_model_that_never_misses_clears_without_waiting_for_a_miss():
    options = {"recall": lambda day: 0.5 if 20 <= day < 21 else 1, "miss_wait": 60_000}
    ((fired, cleared),) = alarm_days(1, 28, options, step=STEP)
    assert 20 < fired < 21 < cleared < 26


def test_auditing_more_of_the_unflagged_raises_no_alarm():
    traffic = simulate(
        0, 20, positives=lambda day: 10_000, negatives=lambda day: 10_000, miss_wait=HOUR
    )
    share = np.where(traffic.time < 15 * DAY, 0.2, 0.8)
    passed_over = (traffic.score < 0.5) & (np.random.default_rng(0).random(len(share)) > share)
    traffic.arrives[passed_over] = np.inf
    assert alarm_days(0, 0, {}, True, STEP, traffic) == []


def test_it_fires_when_nothing_is_flagged_and_only_positives_are_ever_labelled():
    traffic = simulate(0, 12, recall=from_then(0.9, 0, day=10))
    traffic.arrives[traffic.label == 0] = np.inf
    found = {each.kind: days_of(each) for each in replayed(traffic)}
    assert found.keys() == {"flags", "recall"}
    assert all(10 < fired <= 12 and cleared is None for fired, cleared in found.values())


@pytest.mark.parametrize("rate", [20, 1000])
def test_a_slide_over_90_days_is_not_learned_as_normal(rate):
    slide = {
        "recall": lambda day: np.interp(day, [60, 150], [0.9, 0.7]),
        "positives": lambda day: rate,
    }
    ((fired, cleared),) = alarm_days(0, 150, slide, step=DAY)
    assert (fired > 60, cleared) == (True, None)


def test_it_clears_on_recovery_but_not_half_way_and_fires_again():
    def recall(day):
        return [0.9, 0.6, 0.8, 0.9, 0.7][np.searchsorted([20, 25, 40, 55], day, "right")]

    (fired, cleared), (again, still) = alarm_days(0, 60, {"recall": recall}, step=STEP)
    assert 20 < fired < 23 and 40 < cleared < 48 and again > 55 and still is None


def test_an_improvement_becomes_the_reference():
    def recall(day):
        return 0.9 if 100 <= day < 170 else 0.8

    ((fired, _),) = alarm_days(0, 180, {"recall": recall}, step=DAY)
    assert fired > 170


def test_a_fall_within_the_tolerance_is_not_worth_a_page():
    options = {
        "recall": from_then(0.9, 0.885, day=60),
        "positives": lambda day: 20_000,
        "miss_wait": HOUR,
    }
    traffic = simulate(0, 80, **options)
    assert (replayed(traffic), len(replayed(traffic, alerts={"tolerance": 0}))) == ([], 1)
