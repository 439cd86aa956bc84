import pytest

from monitor.clock import DAY, HOUR, iso_time
from tests.support.inprocess import START, Monitor
from tests.support.rows import cells, labelled

USUAL, FALLEN = cells(tp=45, fn=5, tn=50), cells(tp=20, fn=30, tn=50)
STEP = 6 * HOUR
FALL = START + 10 * DAY


def run_days(monitor, days, **by_region):
    for _ in range(days * DAY // STEP):
        for region, matrix in by_region.items():
            monitor.predict(labelled(matrix, f"{region}{monitor.now}", region=region))
        monitor.wait(STEP)


def gauge(monitor):
    return monitor.scrape().value("classifier_recall_drop_alarm")


def of_kind(monitor, kind):
    return [each for each in monitor.report()["alarms"] if each["kind"] == kind]


@pytest.fixture
def watching(tmp_path):
    monitor = Monitor(tmp_path, segments=["region"])
    run_days(monitor, 10, eu=USUAL, us=USUAL)
    assert gauge(monitor) == 0
    return monitor


@pytest.fixture
def firing(watching):
    run_days(watching, 2, eu=USUAL, us=FALLEN)
    assert gauge(watching) == 1
    return watching


def test_the_report_leads_with_evidence_that_a_hand_count_confirms(firing):
    key, alarm = next(iter(firing.report().items()))
    assert (key, alarm["began"], alarm["misses"]) == ("alarm", iso_time(FALL), 8 * 35)
    assert (alarm["reference_recall"], alarm["recall"], alarm["expected_misses"]) == pytest.approx(
        (0.9, 0.65, 80), rel=0.01
    )
    assert [(each["value"], each["misses"]) for each in alarm["segments"]] == [("us", 8 * 30)]


def test_the_value_that_fell_has_its_own_alarm(firing):
    (alarm,) = of_kind(firing, "segment_recall")
    assert (alarm["segment"], alarm["value"], alarm["misses"]) == ("region", "us", 8 * 30)
    found = firing.scrape().all("classifier_segment_recall_drop_alarm")
    assert [each.labels["value"] for each in found if each.value] == ["us"]


def test_a_fall_in_every_value_blames_none(watching):
    run_days(watching, 2, eu=FALLEN, us=FALLEN)
    (alarm,) = watching.report()["alarms"]
    assert (alarm["kind"], alarm["segments"]) == ("recall", [])


def test_a_flood_of_false_positives_raises_only_the_precision_alarm(watching):
    flood = cells(tp=45, fn=5, fp=45, tn=5)
    run_days(watching, 1, eu=flood, us=flood)
    (alarm,) = watching.report()["alarms"]
    assert (alarm["kind"], alarm["false_positives"]) == ("precision", 8 * 45)
    assert (alarm["reference_precision"], alarm["precision"]) == pytest.approx((1, 0.5), abs=0.01)
    assert watching.scrape().value("classifier_precision_drop_alarm") == 1


def test_it_says_why_it_is_not_yet_armed():
    monitor = Monitor()
    run_days(monitor, 1, eu=cells(tp=9, fn=1))
    assert monitor.scrape().value("classifier_alarm_armed") == 0
    assert "200" in monitor.report()["unarmed_reason"]
    run_days(monitor, 3, eu=USUAL)
    assert (monitor.report()["alarm_armed"], monitor.report()["unarmed_reason"]) == (True, None)


def test_it_survives_a_crash_and_then_clears(firing):
    before = firing.report()["alarm"]
    firing.crash_and_restart()
    assert firing.report()["alarm"] == before
    run_days(firing, 3, eu=USUAL, us=USUAL)
    assert gauge(firing) == 0
    (past,) = of_kind(firing, "recall")
    assert (past["time"], bool(past["cleared"])) == (before["time"], True)


def test_labels_that_stop_do_not_clear_it(firing):
    for _ in range(48):
        firing.predict([row | {"label": None} for row in labelled(USUAL, f"{firing.now}")])
        firing.wait(STEP)
    assert gauge(firing) == 1


def test_a_reset_accepts_the_new_level(firing):
    firing.shards.reset_baseline(None)
    assert gauge(firing) == 0
    run_days(firing, 10, eu=USUAL, us=FALLEN)
    assert gauge(firing) == 0
    run_days(firing, 2, eu=FALLEN, us=cells(fn=50))
    assert gauge(firing) == 1


@pytest.mark.parametrize("threshold", [0.501, 0.01])
def test_a_new_threshold_does_not_clear_it(firing, threshold):
    before = firing.report()["alarm"]
    firing.reload(threshold=threshold)
    firing.wait(HOUR)
    assert firing.report()["alarm"] == before


def test_a_threshold_that_loses_recall_raises_it(watching):
    watching.reload(threshold=0.999)
    run_days(watching, 1, eu=USUAL, us=USUAL)
    assert watching.report()["alarm"]["began"] == iso_time(FALL)


def test_a_wider_tolerance_applies_to_the_alarm_that_is_firing(firing):
    firing.reload(alerts={"tolerance": 0.4})
    assert gauge(firing) == 0


def test_correcting_the_labels_clears_it(firing):
    for time in range(FALL, firing.now, STEP):
        firing.label([{"id": f"us{time}fn{n}", "label": 0} for n in range(2, 30)])
    run_days(firing, 1, eu=USUAL)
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


@pytest.mark.parametrize("cell", ["tp", "fn"])
def test_one_very_heavy_row_neither_raises_nor_blinds_it(watching, cell):
    watching.predict(labelled(cells(**{cell: 1}), "heavy", weight=1_000_000))
    run_days(watching, 3, eu=USUAL, us=USUAL)
    assert gauge(watching) == 0
    run_days(watching, 2, eu=FALLEN, us=FALLEN)
    assert gauge(watching) == 1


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
    for step in range(48):
        monitor.predict(labelled(USUAL if step < 40 else FALLEN, f"{step}-", weight=0.0001))
        monitor.wait(STEP)
    assert monitor.report()["alarm"]["reference_recall"] == pytest.approx(0.9, abs=0.001)
