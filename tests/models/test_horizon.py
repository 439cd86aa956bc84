"""`labels.horizon: auto`, and what used to lean on a fixed one."""

import pytest

from monitor.clock import DAY, HOUR
from monitor.config import parse_config
from tests.support.inprocess import START, Monitor
from tests.support.rows import TEXTBOOK, cells, labelled


def tracked(monitor):
    return monitor.scrape().value("threshold_monitor_tracked_ids")


def test_old_history_loads_with_no_setting_and_is_shown():
    monitor = Monitor()
    assert monitor.predict(labelled(TEXTBOOK, time=START - 4 * 365 * DAY))["rejected"] == 0
    monitor.wait(HOUR)
    assert (tracked(monitor), list(monitor.models())) == (1000, ["default"])
    reply = monitor.predict({"id": "older", "score": 0.9, "time": START - 6 * 365 * DAY})
    assert "auto, at most 5y" in reply["errors"][0]["reason"]


def test_a_label_two_years_late_counts_and_brings_a_silent_model_back(tmp_path):
    monitor = Monitor(tmp_path)
    monitor.predict({"id": "a", "score": 0.1})
    monitor.wait(730 * DAY)
    monitor.crash_and_restart()
    monitor.wait(HOUR)
    assert monitor.models() == {}
    monitor.label({"id": "a", "label": 1})
    assert (monitor.find("a")[0]["fate"], list(monitor.models())) == ("fn", ["default"])


@pytest.mark.parametrize(("a_day", "days_held"), [(5, 100), (25, 30)])
def test_ids_wait_as_long_as_they_fit_and_at_least_30_days(a_day, days_held):
    monitor = Monitor(block_bits=5, limits={"tracked_ids": 1000})
    for day in range(150):
        monitor.predict([{"id": f"{day}-{n}", "score": 0.1} for n in range(a_day)])
        monitor.wait(DAY)
    assert tracked(monitor) == pytest.approx(a_day * days_held, abs=1.5 * a_day)
    assert len(monitor.engine.ledger.rows) < a_day * (days_held + 8) + 64


def test_going_back_to_a_fixed_horizon_waits_a_day():
    monitor = Monitor()
    monitor.predict(labelled(TEXTBOOK, time=START - 100 * DAY))
    monitor.reload(labels={"horizon": "30d"})
    monitor.wait(23 * HOUR)
    assert tracked(monitor) == 1000
    monitor.wait(2 * HOUR)
    assert tracked(monitor) == 0


def test_kafka_keeps_a_fixed_horizon():
    source = {"kafka": {"bootstrap.servers": "b", "group.id": "g"}, "predictions": "p"}
    config = parse_config({"sources": [source], "labels": {"delay": "1d"}, "models": {"a": {}}})
    assert [str(each.labels.horizon) for each in config.all_settings] == ["30d", "30d"]


def test_a_lone_label_is_given_up_after_30_days():
    monitor = Monitor()
    monitor.label({"id": "a", "label": 1})
    monitor.wait(31 * DAY)
    assert monitor.scrape().events("label", "unmatched") == 1


@pytest.mark.parametrize(
    ("predicted", "labels", "cause"),
    [
        (0, labelled(cells(tp=30)), "no prediction has come"),
        (30, labelled(cells(tp=30), "other"), "name the same id"),
        (30, labelled(cells(tp=30), model="typo"), "name a model"),
        (5, labelled(cells(tp=30)), "before the monitor began"),
    ],
)
def test_labels_that_mostly_match_nothing_are_a_finding_at_once(predicted, labels, cause):
    monitor = Monitor()
    monitor.predict(labelled(cells(tp=predicted), label=None))
    monitor.label(labels)
    (finding,) = monitor.whole_report()["findings"]
    assert (finding["kind"], cause in finding["text"]) == ("labels_unmatched", True)
    assert monitor.scrape().value("threshold_monitor_unmatched_labels_ratio") > 0.8
    monitor.predict(labelled(cells(tn=100), "later"))
    assert monitor.whole_report()["findings"] == []


@pytest.mark.parametrize(("lone", "is_found"), [(30, False), (70, True)])
@pytest.mark.parametrize("classes", [None, ["a", "b", "c"]])
def test_each_label_counts_once_for_several_models_or_classes(classes, lone, is_found):
    monitor = Monitor(classes=classes)
    score, label = ({"scores": [0.8, 0.1, 0.1]}, "a") if classes else ({"score": 0.9}, 1)
    monitor.predict([{"id": n, "model": m, **score} for n in range(lone, 100) for m in "xyz"])
    monitor.label([{"id": n, "label": label} for n in range(100)])
    found = [each["text"][:3] for each in monitor.whole_report()["findings"]]
    assert found == ["70%"] * is_found
