import pytest

from monitor.clock import DAY, HOUR, iso_time
from tests.support.inprocess import START, Monitor
from tests.support.rows import cells, labelled

USUAL, FALLEN = cells(tp=45, fn=5, tn=50), cells(tp=20, fn=30, tn=50)


def run_hours(monitor, hours, **by_region):
    for _ in range(hours):
        for region, matrix in by_region.items():
            monitor.predict(labelled(matrix, f"{region}{monitor.now}", region=region))
        monitor.wait(HOUR)


def gauge(monitor):
    return monitor.scrape().value("classifier_recall_drop_alarm")


@pytest.fixture
def firing(tmp_path):
    monitor = Monitor(tmp_path, segments=["region"])
    run_hours(monitor, 24, eu=USUAL, us=USUAL)
    assert gauge(monitor) == 0
    run_hours(monitor, 3, eu=USUAL, us=FALLEN)
    assert gauge(monitor) == 1
    return monitor


def test_the_report_leads_with_the_evidence(firing):
    key, alarm = next(iter(firing.report().items()))
    assert (key, alarm["began"][:13], alarm["misses"]) == ("alarm", iso_time(START + DAY)[:13], 105)
    assert (alarm["reference_recall"], alarm["expected_misses"]) == pytest.approx(
        (0.9, 30), rel=0.01
    )
    assert [(each["value"], round(each["misses"])) for each in alarm["segments"]] == [("us", 90)]


def test_it_survives_a_crash_and_then_clears(firing):
    before = firing.report()["alarm"]
    firing.crash_and_restart()
    assert firing.report()["alarm"] == before
    run_hours(firing, 8, eu=USUAL, us=USUAL)
    assert gauge(firing) == 0
    (past,) = firing.report()["alarms"]
    assert (past["time"], bool(past["cleared"])) == (before["time"], True)


def test_labels_that_stop_do_not_clear_it(firing):
    for _ in range(48):
        firing.predict([row | {"label": None} for row in labelled(USUAL, f"{firing.now}")])
        firing.wait(HOUR)
    assert gauge(firing) == 1


@pytest.mark.parametrize(
    "act", [lambda m: m.shards.reset_baseline(None), lambda m: m.reload(threshold=0.6)]
)
def test_a_reset_or_a_new_threshold_starts_it_again(firing, act):
    act(firing)
    assert gauge(firing) == 0
    run_hours(firing, 12, eu=USUAL, us=FALLEN)
    assert gauge(firing) == 0
    run_hours(firing, 3, eu=FALLEN, us=cells(fn=50))
    assert gauge(firing) == 1


def test_a_wider_tolerance_applies_to_the_alarm_that_is_firing(firing):
    firing.reload(alerts={"tolerance": 0.4})
    assert gauge(firing) == 0


def test_correcting_the_labels_clears_it(firing):
    wrong = [each for each in firing.misses() if each["time"] >= iso_time(START + DAY)]
    firing.label([{"id": each["id"], "label": 0} for each in wrong[10:]])
    run_hours(firing, 2, eu=USUAL)
    assert gauge(firing) == 0


def test_the_tolerance_is_in_points_of_weighted_recall():
    """With 1 in 50 unflagged rows audited, a fall from 0.9 to 0.7 is tiny in rows."""
    monitor = Monitor(block_bits=16)
    for day in range(14):
        hits, audited = (4500, 10) if day < 10 else (3500, 30)
        monitor.predict(
            labelled(cells(tp=hits), f"{day}") + labelled(cells(fn=audited), f"{day}", weight=50)
        )
        assert day >= 10 or gauge(monitor) == 0
        monitor.wait(DAY)
    assert monitor.report()["alarm"]["reference_recall"] == pytest.approx(0.9, abs=0.001)


@pytest.mark.parametrize(("last_days", "expected"), [(FALLEN, 1), (USUAL, 0)])
def test_history_posted_at_once_alarms_only_if_recall_is_still_down(last_days, expected):
    monitor = Monitor()
    days = [USUAL] * 15 + [FALLEN] * 5 + [last_days] * 8
    monitor.predict(
        [
            row
            for n, day in enumerate(days)
            for row in labelled(day, f"{n}-", time=START - (28 - n) * DAY)
        ]
    )
    assert gauge(monitor) == expected


def test_tiny_weights_leave_the_reference_as_it_is():
    monitor = Monitor()
    for hour in range(28):
        monitor.predict(labelled(USUAL if hour < 24 else FALLEN, f"{hour}-", weight=0.0001))
        monitor.wait(HOUR)
    assert monitor.report()["alarm"]["reference_recall"] == pytest.approx(0.9, abs=0.001)
