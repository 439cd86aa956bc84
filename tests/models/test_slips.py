"""A setting that shortens how long rows are kept loses nothing if it is put back within a day."""

import pytest
from structlog.testing import capture_logs

from monitor.clock import DAY, HOUR
from tests.support.inprocess import START, Monitor
from tests.support.rows import TEXTBOOK, labelled

SETTINGS = {
    "labels": {"horizon": "30d"},
    "models": {"fraud": {"labels": {"horizon": "90d", "delay": "0s"}, "windows": ["90d"]}},
}
ROWS = labelled(TEXTBOOK, model="fraud")
SLIPS = {
    "minutes for days": {"models": {"fraud": {"labels": {"horizon": "90m"}}}},
    "a renamed model": {"models": {"fruad": SETTINGS["models"]["fraud"]}},
    "no configuration": {"models": {}},
}


@pytest.fixture
def monitor(tmp_path):
    monitor = Monitor(tmp_path, **SETTINGS)
    monitor.predict([row | {"label": None, "time": START - 60 * DAY} for row in ROWS])
    return monitor


def tracked(monitor):
    return monitor.scrape().value("threshold_monitor_tracked_ids")


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_logged_and_can_be_put_back(monitor, slip):
    with capture_logs() as logs:
        monitor.reload(**SLIPS[slip])
    # The ledger's rows are shared, so a renamed model's settings still keep them.
    rows_to_drop = 0 if slip == "a renamed model" else 1000
    assert [(each["ids_to_expire"], each["rows_to_drop"]) for each in logs] == [
        (1000, rows_to_drop)
    ]
    for _ in range(23):
        monitor.wait(HOUR)
        monitor.crash_and_restart()
    monitor.reload(**SETTINGS)
    monitor.wait(2 * DAY)
    monitor.label(ROWS)
    assert (tracked(monitor), monitor.report(model="fraud")["confusion"]) == (1000, TEXTBOOK)


def test_a_shorter_horizon_that_stays_takes_effect_after_a_day(monitor):
    monitor.reload(models={})
    monitor.wait(23 * HOUR)
    monitor.crash_and_restart()
    assert tracked(monitor) == 1000
    monitor.wait(2 * HOUR)
    assert tracked(monitor) == 0


def test_no_news_is_not_negative_for_good_after_a_slip():
    monitor = Monitor(labels={"assume_negative_after": "20d", "delay": "0s"})
    monitor.predict({"id": "a", "score": 0.1, "time": START - DAY})
    monitor.reload(labels={"assume_negative_after": "20m"})
    assert monitor.find("a")[0]["fate"] == "assumed_negative"
    monitor.reload(labels={"assume_negative_after": "20d"})
    assert monitor.find("a")[0]["fate"] == "waiting"


@pytest.mark.parametrize("earlier_rows", [0, 1])
def test_lengthening_the_horizon_lets_the_rejected_row_in(earlier_rows):
    monitor, old = (
        Monitor(labels={"horizon": "30d"}),
        {"id": "old", "score": 0.9, "time": START - 50 * DAY},
    )
    monitor.predict([{"id": "new", "score": 0.9}] * earlier_rows)
    monitor.wait(HOUR)
    assert "Lengthen the horizon" in monitor.predict(old)["errors"][0]["reason"]
    monitor.reload(labels={"horizon": "60d"})
    assert monitor.predict(old)["accepted"] == 1


def test_a_row_that_may_have_expired_is_never_counted_twice():
    monitor, row = Monitor(labels={"horizon": "30d"}), {"id": "a", "score": 0.9, "time": START}
    monitor.predict(row)
    monitor.wait(31 * DAY)
    monitor.reload(labels={"horizon": "60d"})
    assert "expired under a shorter labels.horizon" in monitor.predict(row)["errors"][0]["reason"]
