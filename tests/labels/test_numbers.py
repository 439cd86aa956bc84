"""Labels that used to give a wrong number, lived through the engine."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from monitor.domain.ratios import share_bounds
from tests.support.inprocess import START, Monitor
from tests.support.rows import cells, labelled
from tests.support.traffic import feed, prediction_batch, simulate
from tests.trust import cases
from tests.trust.living import Case, held, live, median_width


def report_after(traffic, window=None, **settings):
    monitor = Monitor(block_bits=16, **settings)
    for _ in feed(monitor, traffic, DAY):
        pass
    return monitor.report(window)


def kinds(report):
    return [each["kind"] for each in report["findings"]]


def test_one_early_hit_is_no_settled_window():
    monitor = Monitor(labels={"delay": "3d"})
    monitor.predict({"id": "first", "score": 0.9, "label": 1, "time": START - 2 * DAY})
    monitor.predict(labelled(cells(tp=999, tn=4000), label=None, time=START - DAY))
    report = monitor.report()
    assert report["recall"] is None
    assert report["absent"]["recall"] == (
        "5,000 predictions and 1 label have come, but no prediction is old enough to have its "
        "slow labels (label delay 3d), until 2026-02-18 00:00 UTC"
    )


@pytest.mark.parametrize(("delay", "source"), [("1h", "horizon"), ("0s", "configured")])
def test_the_waits_that_are_seen_overrule_a_shorter_delay_but_for_none(delay, source):
    report = report_after(simulate(0, 8), labels={"delay": delay})
    assert (report["label_delay"]["source"], report["recall"] is None) == (source, delay != "0s")


def test_weighted_bounds_hold_for_an_audit_with_few_misses():
    random = np.random.default_rng(0)
    hits, misses = random.poisson(890, 2000), 50 * random.poisson(110 / 50, 2000)
    lower, upper = share_bounds(hits, misses, 1, 50)
    assert 0.93 < np.mean((lower <= 0.89) & (upper >= 0.89)) < 0.99


def test_an_audit_has_bounds_from_its_first_days():
    lived = live(Case(lambda seed: cases.audited(seed, 12), {"labels": {"delay": "4d"}}))
    assert (held(lived.early) > 0.85, held(lived.settled) > 0.85) == (True, True)
    assert median_width(lived.settled) > 0.1


def test_recall_needs_no_true_negatives_but_the_ranking_does():
    report = report_after(cases.made(0, 12, 5000, 0.05, (np.inf, HOUR, HOUR, HOUR)), "7d")
    assert (report["recall"], report["precision"]) == pytest.approx((0.8, 0.63), abs=0.03)
    assert [report[key] for key in ("roc_auc", "specificity", "prevalence")] == [None] * 3
    assert (kinds(report), "assume_negative_after" in report["absent"]["roc_auc"]) == ([], True)


def test_a_sample_without_weights_gives_only_precision_and_the_weight_to_write():
    report = report_after(cases.audited(0, 14, 0.03, weighted=False), "7d")
    assert [report[key] for key in ("recall", "specificity", "roc_auc")] == [None] * 3
    assert (report["estimates"]["early_recall"], kinds(report)) == (None, ["label_coverage_skewed"])
    assert report["precision"] == pytest.approx(0.66, abs=0.02)
    assert '"weight": 3' in report["absent"]["recall"]
    assert "assume_negative_after" not in str(report)


def test_blocked_rows_with_none_let_through_leave_no_precision_and_no_level_in_the_alarm():
    traffic = simulate(0, 20, recall=lambda day: 0.9 if day < 15 else 0.5, miss_wait=HOUR)
    weight = 1.0 * ~cases.some_of(cases.is_hit(traffic), 0.6)
    report = report_after(replace(traffic, weight=weight))
    assert (report["recall"], report["precision"]) == (None, None)
    assert (report["alarm"]["kind"], report["alarm"]["recall"]) == ("recall", None)
    assert report["estimates"]["early_recall"] is report["estimates"]["early_precision"] is None


def test_precision_comes_with_the_reviews_though_misses_take_months():
    traffic = cases.made(0, 2, 5000, 0.05, (np.inf, 900 * DAY, HOUR, HOUR))
    estimates = report_after(traffic)["estimates"]
    assert estimates["early_precision"]["precision"] == pytest.approx(0.63, abs=0.06)
    assert estimates["early_recall"] is None


def test_office_hours_are_no_silence_but_a_quiet_tuesday_is():
    monitor, warned = Monitor(), []
    for hour in range(24 * 30):
        if hour // 24 % 7 < 5 and 9 <= hour % 24 < 17 and hour < 24 * 29:
            monitor.predict(labelled(cells(tp=2, tn=6), f"{hour}-"))
        monitor.now += HOUR
        if hour > 24 * 8 and hour % 3 == 0 and "predictions_stopped" in kinds(monitor.report()):
            warned.append(hour / 24)
    assert 29.4 < warned[0] < 29.7


@pytest.mark.parametrize(("name", "widest"), [("hotel", 0.44), ("sari", 0.19), ("compas", 0.31)])
def test_real_delays_get_an_honest_answer_with_no_settings(name, widest):
    lived = live(cases.REAL[name])
    assert (lived.answered >= 0.9, held(lived.early) >= 0.85) == (True, True)
    assert (median_width(lived.early) <= widest, lived.warned() <= 0.1) == (True, True)


def test_assumed_negatives_do_not_hide_an_audit():
    traffic = cases.audited(0, 16, 0.03, weighted=False)
    report = report_after(traffic, "7d", labels={"assume_negative_after": "5d"})
    assert (report["recall"], report["estimates"]["early_recall"]) == (None, None)
    assert "remove labels.assume_negative_after" in report["absent"]["recall"]


def test_a_monthly_run_is_a_habit():
    monitor, warned = Monitor(), []
    for day in range(0, 150, 2):
        if day % 30 == 0:
            monitor.predict(labelled(cells(tp=20, tn=60), f"{day}-"))
        monitor.wait(2 * DAY - 1)
        warned += [day] * ("predictions_stopped" in kinds(monitor.report()))
    assert max(warned) < 30


def test_loaded_history_is_not_taken_for_past_errors():
    traffic = simulate(0, 50)
    monitor = Monitor(block_bits=16, now=START + 30 * DAY)
    rows = np.flatnonzero(traffic.time <= 30 * DAY)
    monitor.engine.ingest(prediction_batch(traffic, rows, START, traffic.known[rows] <= 30 * DAY))
    for _ in feed(monitor, traffic, DAY, loaded=30):
        pass
    lower, upper = monitor.report()["estimates"]["early_recall"]["bounds"].values()
    assert 0.8 < lower < 0.9 < upper
