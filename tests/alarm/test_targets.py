"""Short versions of benchmarks/alarm.py: few false alarms, and quick true ones."""

import numpy as np
import pytest

from tests.support.alarm_runs import days_of, days_to_fire, replayed
from tests.support.flights import CHANGE_DAY, flights
from tests.support.patterns import (
    MIXED,
    PATTERNS,
    Pattern,
    one_value_falls,
    patterned,
    precision_falls,
    recall_falls,
)
from tests.support.traffic import simulate


def test_a_real_year_of_flights_raises_few_alarms():
    assert len(replayed(flights())) <= 2
    assert np.mean([len(replayed(flights(seed))) for seed in range(3)]) <= 1.5


@pytest.mark.parametrize(("fall", "days"), [({"hits_kept": 0.5}, 3), ({"flags_kept": 0}, 1)])
def test_a_fall_in_the_flights_recall_is_seen(fall, days):
    found = [days_to_fire(replayed(flights(n, **fall)), "recall", CHANGE_DAY) for n in range(5)]
    assert np.median(found) <= days


@pytest.mark.parametrize("name", PATTERNS)
def test_half_a_year_of_a_harmless_pattern_raises_few_alarms(name):
    assert len(replayed(patterned(0, 182, PATTERNS[name]))) <= 1 + ("sd 20" in name)


@pytest.mark.parametrize(
    ("pattern", "change", "kind", "days"),
    [
        (Pattern(), recall_falls, "recall", 1.5),
        (MIXED, recall_falls, "recall", 2.5),
        (Pattern(), one_value_falls, "segment_recall", 3),
        (Pattern(), precision_falls, "precision", 0.5),
    ],
)
def test_a_fall_alarms_in_time(pattern, change, kind, days):
    runs = (replayed(patterned(seed, 66, pattern, change=change(60))) for seed in range(7))
    assert np.median([days_to_fire(each, kind, 60) for each in runs]) <= days


def test_a_lasting_fall_in_every_value_singles_none_out():
    for seed in range(2):
        found = replayed(patterned(seed, 130, Pattern(), change=recall_falls(90)))
        assert [each.kind for each in found] == ["recall"]


def test_a_decline_over_three_years_is_not_learned_as_normal():
    few = dict.fromkeys(("positives", "negatives"), lambda day: 200)
    (alarm,) = replayed(simulate(0, 1100, recall=lambda day: 0.9 - 0.15 * day / 1100, **few))
    assert (days_of(alarm)[0] < 700, alarm.cleared) == (True, None)


def test_where_only_misses_are_labelled_it_watches_misses_per_flag():
    traffic = simulate(0, 46, recall=lambda day: 0.9 if day < 40 else 0.7)
    traffic.arrives[(traffic.label == 0) | (traffic.score > 0.5)] = np.inf
    (alarm,) = replayed(traffic)
    assert (40 < days_of(alarm)[0] < 44, alarm.reference_level) == (True, None)


def test_where_only_flagged_rows_are_labelled_it_still_watches_precision():
    traffic = patterned(0, 32, Pattern(), change=precision_falls(30))
    traffic.arrives[traffic.score < 0.5] = np.inf
    (alarm,) = replayed(traffic)
    assert (alarm.kind, 30 < days_of(alarm)[0] < 30.5) == ("precision", True)
