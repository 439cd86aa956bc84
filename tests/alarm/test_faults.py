"""The scoreboard's faults, and what a live monitor says of a model that stops flagging."""

import re

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from tests.support.alarm_runs import replayed
from tests.support.inprocess import Monitor
from tests.support.traffic import feed
from tests.trust.cases import REVIEWED, made
from tests.trust.faults import FAULTS, pages, stops_flagging, unlabelled


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_pages_in_time_and_a_harmless_change_does_not(name):
    days, earlier = pages(FAULTS[name])
    within = FAULTS[name].within
    assert (days <= within if within else days == np.inf, earlier) == (True, 0)


def findings_by_day(traffic, step=6 * HOUR):
    monitor = Monitor(block_bits=16)
    return monitor, {day: monitor.report()["findings"] for day in feed(monitor, traffic, step)}


def test_with_no_label_at_all_it_says_what_it_expected_and_clears_as_flags_return():
    traffic = unlabelled(made(0, 12, 2000, 0.027, REVIEWED))
    traffic.score[(traffic.time > 8 * DAY) & (traffic.time < 10 * DAY)] = 0.1
    monitor, found = findings_by_day(traffic)
    drops = {day: [e for e in each if e["kind"] == "flags_drop"] for day, each in found.items()}
    days = [day for day in drops if drops[day]]
    assert (8 < days[0] <= 8.75, 10 <= days[-1] < 10.75) == (True, True)
    (finding,) = drops[9]
    said = r"0 of [12],\d+ predictions flagged since .* UTC, where about [678]\d were expected\."
    assert (finding["severity"], bool(re.fullmatch(said, finding["text"]))) == ("critical", True)
    assert monitor.report()["flags_alarm_armed"]


def test_the_return_of_flags_is_no_fall_in_precision():
    traffic = made(0, 70, 4000, 0.05, REVIEWED)
    traffic.score[(traffic.time > 40 * DAY) & (traffic.time < 55 * DAY)] = 0.1
    assert {each.kind for each in replayed(traffic)} - {"recall"} == {"flags"}


def test_rows_of_weight_0_count():
    traffic = stops_flagging(0, day=10)
    traffic.weight = np.where(traffic.score > 0.5, 0.0, 1.0)
    assert [each.kind for each in replayed(traffic)] == ["flags"]


@pytest.mark.parametrize(
    "is_quiet", [lambda time: time % DAY < 6 * HOUR, lambda time: time // DAY % 7 == 6]
)
def test_nights_or_sundays_with_a_third_of_the_flags_are_learned(is_quiet):
    traffic = unlabelled(made(0, 90, 10_000, 0.03, REVIEWED))
    lost = np.random.default_rng(1).random(len(traffic.time)) < 2 / 3
    traffic.score[lost & is_quiet(traffic.time)] = 0.1
    # The first of either cannot be known for a habit.
    assert len(replayed(traffic)) <= 1


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda score: score**0.1, "Far more predictions are being flagged"),
        (lambda score: np.where(score < 0.5, 0.25, score), "stuck on one value"),
        (lambda score: np.where(score < 0.5, 0.25 + score / 2, score), "far from those"),
    ],
)
def test_a_flood_of_flags_or_scores_that_stick_or_move_are_a_warning(change, said):
    traffic = unlabelled(made(0, 9, 2000, 0.03, REVIEWED))
    score = np.random.default_rng(1).beta(1, 5, len(traffic.time))
    traffic.score = np.where(traffic.time > 8 * DAY, change(score), score)
    _, found = findings_by_day(traffic, DAY)
    assert not any(found[day] for day in range(1, 9))
    (finding,) = found[9]
    assert (finding["kind"], said in finding["text"]) == ("scores_shift", True)
