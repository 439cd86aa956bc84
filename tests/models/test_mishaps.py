"""Through each mishap, a published recall is within 2 points of the truth, or absent with a cause.

Unless stated, recall is 0.8 at 1,000 positives a day, and misses take a median of 3 days.
"""

import re

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from tests.support.alarm_runs import from_then
from tests.support.inprocess import START, Monitor
from tests.support.mishaps import (
    exported_nightly,
    is_miss,
    lived,
    loaded_then_lived,
    stop_labels,
    watch,
)
from tests.support.traffic import feed, nightly, simulate, weekdays_only, weekly

WITHIN = 0.02


def traffic_of(days, seed=0, **options):
    return simulate(seed, days, **{"recall": lambda day: 0.8} | options)


@pytest.mark.parametrize(
    ("delivery", "label_times"),
    [(lambda known: known, True), (nightly, True), (nightly, False), (weekdays_only, False)],
    ids=["continuous", "nightly", "nightly without times", "weekdays without times"],
)
def test_a_healthy_feed_gets_its_numbers_and_no_warning(delivery, label_times):
    seen = lived(traffic_of(50, delivery=delivery), label_times)
    assert (seen.worst < WITHIN, seen.has_recall(31, 50), seen.warned, seen.alarms) == (
        True,
        True,
        [],
        [],
    )


def test_a_table_that_is_exported_each_night_teaches_the_delay_and_shows_a_fall():
    traffic, monitor = traffic_of(48, recall=from_then(0.8, 0.5, 42)), Monitor(block_bits=16)
    seen = watch(monitor, traffic, exported_nightly(monitor, traffic))
    assert (seen.worst < WITHIN, seen.has_recall(32, 48)) == (True, True)
    assert monitor.report()["label_delay"]["seconds"] * 1000 == pytest.approx(16 * DAY, rel=0.2)
    assert [(each["kind"], each["cleared"]) for each in seen.alarms] == [("recall", None)]


@pytest.mark.parametrize("how", ["in rows", "untimed"])
def test_history_without_label_times_waits_for_the_delay_unless_that_is_set(how):
    seen = loaded_then_lived(traffic_of(36), 29, how)
    assert (seen.errors, seen.warned, seen.alarms) == ({}, [], [])
    assert np.mean([*seen.early_holds.values()]) > 0.85
    assert all("labels: {delay: " in reason for reason in seen.reasons.values())
    seen = loaded_then_lived(traffic_of(50), 29, how, labels={"delay": "16d"})
    assert (seen.worst < WITHIN, seen.reasons, seen.alarms) == (True, {}, [])


def test_history_with_label_times_gives_numbers_and_an_armed_alarm_at_once():
    seen = loaded_then_lived(traffic_of(62), 60, "timed", labels={"horizon": "61d"})
    assert (seen.worst < WITHIN, seen.reasons, min(seen.baseline_errors)) == (True, {}, 60)


def test_when_only_the_misses_stop_windows_wait_and_then_say_why():
    traffic = traffic_of(85)
    seen = lived(stop_labels(traffic, is_miss(traffic), 45))
    assert (seen.worst < WITHIN, seen.alarms) == (True, [])
    assert (seen.warned[0], seen.warned[-1]) == (pytest.approx(45.4, abs=0.2), 85)
    assert seen.reasons[85].startswith("labels of misses are missing; send")


def test_a_stalled_feed_is_noticed_within_six_hours_for_its_own_side():
    for side, rows_of in (("false", is_miss), ("true", lambda traffic: traffic.score > 0.5)):
        traffic, monitor = simulate(0, 11), Monitor(block_bits=16)
        stalled = {
            day: [
                each.labels["flagged"]
                for each in monitor.scrape().all("classifier_labels_stalled")
                if each.value
            ]
            for day in feed(monitor, stop_labels(traffic, rows_of(traffic), 10))
            if day in (10, 10.25)
        }
        assert stalled == {10: [], 10.25: [side]}
    assert monitor.scrape().value("classifier_alarm_armed") == 1


@pytest.mark.parametrize("label_times", [True, False])
def test_the_numbers_return_with_the_misses(label_times):
    traffic = traffic_of(75)
    seen = lived(stop_labels(traffic, is_miss(traffic), 45, 21), label_times)
    assert (seen.worst < WITHIN, seen.has_recall(67, 75), seen.alarms) == (True, True, [])
    assert seen.warned[-1] < 67


def test_misses_that_never_come_leave_a_gap_and_no_false_alarm():
    traffic = traffic_of(100)
    seen = lived(stop_labels(traffic, is_miss(traffic), 45, 21, lost=True))
    assert (seen.worst < WITHIN, seen.has_recall(90, 100), seen.alarms) == (True, True, [])


@pytest.mark.parametrize("label_times", [True, False])
def test_one_label_in_an_outage_does_not_end_it(label_times):
    traffic = traffic_of(62)
    stop_labels(traffic, traffic.label >= 0, 45, 12)
    lone = np.flatnonzero(is_miss(traffic) & (traffic.known > 56 * DAY))[0]
    traffic.arrives[lone] = traffic.known[lone]
    seen = lived(traffic, label_times)
    assert (seen.worst < WITHIN, seen.has_recall(31, 62), seen.alarms) == (True, True, [])


@pytest.mark.parametrize(
    ("first_day", "miss_wait", "back_by"), [(10, HOUR, 12), (3, 3 * DAY, 32), (20, 3 * DAY, 51)]
)
def test_a_feed_of_misses_that_is_connected_late_gives_no_false_start(
    first_day, miss_wait, back_by
):
    traffic = traffic_of(back_by + 8, miss_wait=miss_wait)
    seen = lived(stop_labels(traffic, is_miss(traffic), 0, first_day, lost=True))
    assert (seen.worst < WITHIN, seen.has_recall(back_by, np.inf), seen.alarms) == (True, True, [])
    assert seen.baseline_errors


def test_assumed_negatives_do_not_stand_for_misses_that_were_never_sent():
    traffic = traffic_of(22, miss_wait=HOUR)
    traffic.arrives[traffic.label == 0] = np.inf
    stop_labels(traffic, is_miss(traffic), 0, 10, lost=True)
    seen = lived(traffic, labels={"assume_negative_after": "2d"})
    assert (seen.worst < WITHIN, seen.has_recall(14, 22), seen.alarms) == (True, True, [])
    assert "with 0 misses among them" in seen.reasons[9]


def some_of(rows, share):
    return rows & (np.random.default_rng(1).random(len(rows)) < share)


def is_true_negative(traffic):
    return (traffic.label == 0) & (traffic.score < 0.5)


def is_hit(traffic):
    return (traffic.label == 1) & ~is_miss(traffic)


@pytest.mark.parametrize(("rows_of", "share"), [(is_miss, 0.3), (is_miss, 0.9), (is_hit, 0.5)])
def test_a_feed_that_loses_a_part_of_its_labels_has_stalled(rows_of, share):
    traffic = traffic_of(30, miss_wait=HOUR)
    seen = lived(stop_labels(traffic, some_of(rows_of(traffic), share), 15, 10, lost=True))
    assert (seen.worst < 0.035, seen.has_recall(27, 30), seen.alarms) == (True, True, [])
    assert (seen.warned[0], seen.warned[-1]) == pytest.approx((15.5, 25.5), abs=0.75)
    assert "are missing; send" in seen.reasons[25.25]


def test_a_partial_loss_of_slow_misses_shows_once_their_predictions_are_old_enough():
    traffic = traffic_of(64)
    seen = lived(stop_labels(traffic, some_of(is_miss(traffic), 0.5), 40, lost=True))
    assert (seen.worst < 0.05, max(seen.errors) < 54, seen.alarms) == (True, True, [])


@pytest.mark.parametrize("labelled", [0.995, 0.99, 0.98, 0.9])
def test_labels_that_were_always_lost_now_and_then_raise_nothing(labelled):
    seen = lived(traffic_of(30, miss_wait=HOUR, labelled=labelled))
    assert (seen.has_recall(1, 30), seen.warned) == (True, [])


def test_labels_that_are_lost_on_both_sides_alike_bend_nothing():
    traffic = traffic_of(30, miss_wait=HOUR)
    seen = lived(stop_labels(traffic, some_of(traffic.label >= 0, 0.5), 15, lost=True))
    assert (seen.has_recall(16, 30), seen.alarms) == (True, [])


def test_a_model_that_stops_missing_has_no_stalled_feed():
    seen = lived(traffic_of(30, miss_wait=HOUR, recall=from_then(0.8, 1, 15)))
    assert (seen.worst < WITHIN, seen.has_recall(1, 30), seen.warned) == (True, True, [])


def test_a_fall_in_recall_is_not_taken_for_lost_labels():
    seen = lived(traffic_of(56, recall=from_then(0.9, 0.5, 32)))
    assert (seen.has_recall(31, 56), seen.warned, len(seen.alarms)) == (True, [], 1)


def test_when_true_negatives_are_no_longer_sent_nothing_fires():
    traffic = traffic_of(50)
    seen = lived(stop_labels(traffic, is_true_negative(traffic), 15))
    assert (seen.worst < WITHIN, seen.has_recall(31, 50), seen.alarms) == (True, True, [])


def test_a_young_delay_is_not_trusted_as_a_new_calendar_day_begins():
    seen = lived(traffic_of(10, miss_wait=DAY))
    assert (seen.worst < 0.025, seen.has_recall(9, 10)) == (True, True)


def old_prediction(monitor):
    monitor.predict({"id": "stray", "score": 0.1, "time": START - int(29.9 * DAY)})


def old_label(monitor):
    monitor.predict({"id": "stray", "score": 0.1})
    monitor.label({"id": "stray", "label": 1, "time": "2001-01-01"})


@pytest.mark.parametrize("stray", [old_prediction, old_label])
def test_one_old_row_at_a_cold_start_is_no_history(stray):
    seen = lived(traffic_of(32), before=stray)
    assert (seen.worst < WITHIN, min(seen.errors | seen.baseline_errors) > 21) == (True, True)


def test_nor_does_it_use_up_the_baselines_period():
    seen = lived(traffic_of(9, miss_wait=60_000), before=old_prediction)
    assert min(seen.baseline_errors) == pytest.approx(7, abs=0.5)


@pytest.mark.parametrize(("median", "none_before"), [(25, 0), (15, 29), (15, 31)])
def test_misses_that_outrun_the_horizon_leave_no_recall(median, none_before):
    traffic = traffic_of(45, miss_wait=median * DAY)
    traffic.known[is_miss(traffic)] += none_before * DAY
    traffic.arrives = traffic.known
    seen = lived(traffic, labels={"horizon": "30d"})
    assert (seen.errors, seen.baseline_errors) == ({}, {})
    assert ("lengthen it" in seen.reasons[45], 45 in seen.warned) == (none_before < 30,) * 2


@pytest.mark.parametrize("seed", range(6))
def test_recall_holds_to_the_truth_through_mixed_mishaps(seed):
    random = np.random.default_rng(seed)
    delivery = random.choice([lambda known: known, nightly, weekdays_only])
    traffic = traffic_of(
        80,
        seed,
        recall=lambda day: 0.85,
        miss_wait=random.choice([HOUR, DAY, 3 * DAY]),
        delivery=delivery,
    )
    feeds = is_miss(traffic), traffic.score > 0.5, traffic.label >= 0
    for first_day in random.uniform(33, 65, 2):
        stop_labels(
            traffic,
            feeds[random.integers(3)],
            first_day,
            random.uniform(5, 12),
            random.random() < 0.3,
        )
    seen = lived(
        traffic, random.random() < 0.5, random.choice([old_prediction, old_label, lambda _: None])
    )
    assert seen.worst < 0.025
    assert len(seen.errors) > 40
    assert all(re.search("; |no |have come", reason) for reason in seen.reasons.values())


def test_a_baseline_that_was_archived_before_the_misses_began_starts_again():
    traffic = traffic_of(56, miss_wait=HOUR)
    seen = lived(stop_labels(traffic, is_miss(traffic), 0, 42, lost=True))
    assert (seen.worst < WITHIN, bool(seen.baseline_errors), seen.alarms) == (True, True, [])


@pytest.mark.parametrize(("miss_wait", "back_by"), [(HOUR, 12), (3 * DAY, 41)])
def test_labelling_that_begins_late_on_all_sides_raises_nothing(miss_wait, back_by):
    traffic = traffic_of(44, miss_wait=miss_wait)
    seen = lived(stop_labels(traffic, traffic.label >= 0, 0, 10, lost=True))
    assert (seen.has_recall(back_by, 44), seen.warned, seen.alarms) == (True, [], [])
    assert max(map(abs, seen.baseline_errors.values())) < WITHIN > max(seen.errors.values())


def test_a_small_model_that_breaks_before_its_first_miss_still_fires():
    traffic = simulate(
        0, 14, lambda day: 40, lambda day: 300, from_then(1, 0.6, 10), miss_wait=HOUR
    )
    traffic.arrives[traffic.label == 0] = np.inf
    seen = lived(traffic, labels={"assume_negative_after": "2d"})
    assert [(each["kind"], each["cleared"]) for each in seen.alarms] == [("recall", None)]


@pytest.mark.parametrize("label_times", [True, False])
def test_a_weekly_batch_is_no_stall(label_times):
    seen = lived(traffic_of(40, miss_wait=HOUR, delivery=weekly), label_times)
    assert (seen.worst < WITHIN, seen.has_recall(15, 40), seen.warned) == (True, True, [])


@pytest.mark.parametrize("delivery", [nightly, weekly])
def test_negatives_that_come_in_batches_are_not_lost_meanwhile(delivery):
    traffic = traffic_of(25, miss_wait=HOUR)
    traffic.arrives = np.where(traffic.label == 0, delivery(traffic.known), traffic.known)
    seen = lived(traffic)
    assert (seen.has_recall(8, 25), seen.warned) == (True, [])


def test_a_few_lost_true_negatives_hide_no_fall():
    traffic = traffic_of(36, miss_wait=HOUR, recall=from_then(0.8, 0.6, 30))
    seen = lived(stop_labels(traffic, some_of(is_true_negative(traffic), 0.03), 12, lost=True))
    assert (len(seen.warned) < 6, [each["kind"] for each in seen.alarms]) == (True, ["recall"])
