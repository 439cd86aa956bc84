import pytest

from monitor.clock import DAY, HOUR, MINUTE, SECOND, iso_time
from tests.support.inprocess import START, Monitor
from tests.support.rows import TEXTBOOK, cells, labelled


def unlabelled(count, prefix="waiting", **fields):
    return [{"id": f"{prefix}{n}", "score": 0.1, **fields} for n in range(count)]


def test_labels_posted_by_hand_show_in_the_next_scrape():
    monitor = Monitor()
    monitor.predict(
        [{"id": id, "score": score} for id, score in zip("abc", (0.9, 0.2, 0.6), strict=True)]
    )
    monitor.label([{"id": "a", "label": 1}, {"id": "b", "label": 0}])
    assert monitor.scrape().cells(window="1h", threshold="0.5") == cells(tp=1, tn=1)


def test_a_window_empties_by_the_clock_and_then_the_models_series_go():
    monitor = Monitor(segments=["region"])
    monitor.predict(labelled(TEXTBOOK, region="eu"))
    monitor.wait(HOUR)
    scrape = monitor.scrape()
    assert scrape.cells(window="1h", threshold="0.5") == cells()
    assert not scrape.all("classifier_segment_confusion_matrix", window="1h")
    assert scrape.cells("classifier_segment_confusion_matrix", window="24h") == TEXTBOOK
    monitor.wait(7 * DAY)
    assert 'model="default"' not in monitor.scrape().text


def test_windows_pause_while_labels_do():
    monitor = Monitor(labels={"delay": "1h"})
    monitor.predict(labelled(TEXTBOOK))
    for day in range(3):
        monitor.wait(MINUTE if day == 0 else DAY)
        monitor.predict(unlabelled(10, day))
    report = monitor.report("1h")
    assert (report["settled"], report["confusion"]) == (iso_time(START + MINUTE - 1), TEXTBOOK)


def test_a_late_prediction_moves_the_settled_time_back():
    monitor = Monitor(labels={"delay": "1h"})
    monitor.predict(labelled(TEXTBOOK))
    assert monitor.report()["confusion"] == TEXTBOOK
    monitor.predict(unlabelled(1, time=START - MINUTE))
    assert monitor.report()["confusion"] == cells()
    monitor.label({"id": "waiting0", "label": 0})
    assert monitor.report()["confusion"] == TEXTBOOK | {"tn": 811}


def test_with_no_delay_windows_end_now():
    monitor = Monitor(labels={"delay": "0s"})
    monitor.predict(unlabelled(200))
    monitor.wait(MINUTE)
    assert monitor.report()["settled"] == iso_time(monitor.now)


def waits_of(monitor, hours, cell="fn"):
    """A day's labels for one cell, each after the same wait."""
    rows = labelled({cell: 20}, f"{monitor.now}", time=monitor.now - hours * HOUR)
    monitor.predict([row | {"label": None} for row in rows])
    monitor.label([row | {"time": monitor.now} for row in rows])


def delay_of(monitor):
    delay = monitor.report()["label_delay"]
    # Waits are counted in buckets.
    return delay["source"], pytest.approx(delay["seconds"] * SECOND, rel=0.05)


def test_the_delay_is_the_slowest_cells_and_the_horizon_stands_in_at_first():
    monitor = Monitor()
    waits_of(monitor, 1, "tp")
    waits_of(monitor, 6, "fn")
    assert delay_of(monitor) == ("horizon", 5 * 365 * DAY)
    monitor.wait(7 * HOUR)
    waits_of(monitor, 1, "tp")
    assert delay_of(monitor) == ("learned", 6 * HOUR)


def test_one_slow_day_in_a_month_does_not_set_the_delay_but_three_do():
    monitor = Monitor()
    for hours in [2] * 30 + [40]:
        monitor.wait(DAY)
        waits_of(monitor, hours)
    assert delay_of(monitor) == ("learned", 2 * HOUR)
    for _ in range(2):
        monitor.wait(DAY)
        waits_of(monitor, 40)
    assert delay_of(monitor)[1].expected > 30 * HOUR


def test_a_label_taken_under_a_fast_clock_does_not_stop_the_delay_being_learned():
    monitor = Monitor()
    monitor.engine.hold_expiry(True)
    monitor.now += 365 * DAY
    monitor.predict({"score": 0.9, "label": 1})
    monitor.report()
    monitor.now = START
    monitor.engine.hold_expiry(False)
    for day in range(6):
        monitor.predict(labelled(cells(fn=10), prefix=day, label=None))
        monitor.wait(12 * HOUR)
        monitor.label([{"id": f"{day}fn{n}", "label": 1} for n in range(10)])
        monitor.report()
        monitor.wait(12 * HOUR)
    assert delay_of(monitor) == ("learned", 12 * HOUR)


def test_a_label_without_a_time_became_known_on_arrival():
    monitor = Monitor()
    for _ in range(4):
        rows = labelled(cells(fn=200), f"{monitor.now}", label=None)
        monitor.predict(rows)
        monitor.wait(6 * HOUR)
        monitor.label([row | {"label": 1} for row in rows])
    assert delay_of(monitor) == ("learned", 6 * HOUR)


def test_recall_waits_for_five_misses_unless_the_delay_is_set():
    monitor = Monitor()
    monitor.predict(unlabelled(5, time=START - MINUTE) + labelled(cells(tp=50, tn=50, fn=4)))
    report = monitor.report()
    assert (report["recall"], report["provisional"], report["precision"]) == (None, True, 1)
    assert "with 4 misses among them, and recall waits until 5" in report["absent"]["recall"]
    monitor.reload(labels={"delay": "1s"})
    assert (monitor.report()["recall"], monitor.report()["provisional"]) == (50 / 54, False)
    monitor.reload(labels={})
    monitor.label({"id": "waiting0", "label": 1})
    assert (monitor.report()["recall"], monitor.report()["provisional"]) == (50 / 55, True)


def test_a_reload_applies_thresholds_and_windows_to_the_history():
    monitor = Monitor()
    monitor.predict(labelled(TEXTBOOK, time=START - 10 * DAY))
    monitor.reload(threshold=0.0333, windows=["2w"])
    assert monitor.scrape().cells(window="2w", threshold="0.0333") == cells(tp=100, fp=900)


def test_segment_values_past_the_cap_are_pooled_and_counted_until_their_places_free_up():
    monitor = Monitor(segments=["user"], limits={"segment_values": 3})
    monitor.predict([{"score": 1, "label": 1, "user": f"u{n}"} for n in range(1000)])
    users = monitor.report()["segments"]["user"]
    assert {user: each["confusion"]["tp"] for user, each in users.items()} == {
        "u0": 1,
        "u1": 1,
        "u2": 1,
        "(other)": 997,
    }
    assert (
        monitor.scrape().value("threshold_monitor_pooled_predictions_total", segment="user") == 997
    )
    monitor.wait(38 * DAY)
    monitor.predict({"score": 1, "label": 1, "user": "new"})
    assert list(monitor.report()["segments"]["user"]) == ["new"]


def test_models_past_the_cap_are_rejected_until_one_is_long_gone():
    monitor = Monitor(limits={"models": 2})
    reply = monitor.predict([{"score": 1, "label": 1, "model": model} for model in "abc"])
    assert reply["accepted"] == 2
    assert "limits.models" in reply["errors"][0]["reason"]
    monitor.wait(38 * DAY)
    monitor.predict({"score": 0, "label": 1, "model": "c"})
    assert {name: each["confusion"] for name, each in monitor.models().items()} == {
        "c": cells(fn=1)
    }


def test_a_change_of_scale_is_logged_and_leaves_the_old_scores_as_they_were(capsys):
    monitor = Monitor(score_range=["-inf", "inf"], threshold=0)
    monitor.predict([{"score": -8.0, "label": 0}, {"score": 3, "label": 1}])
    monitor.reload(score_range=[0, 1], threshold=0.5)
    assert monitor.report()["confusion"] == cells(tp=1, tn=1)
    assert "score_range changed" in capsys.readouterr().err
