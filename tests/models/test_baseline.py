import pytest

from monitor.clock import DAY, HOUR, iso_time
from tests.support.inprocess import START, Monitor
from tests.support.rows import cells, json_lines, labelled

A_DAY = cells(tp=45, fp=10, fn=5, tn=90)


def run_days(monitor, days, matrix=A_DAY):
    for _ in range(days):
        monitor.predict(labelled(matrix, f"{monitor.now}"))
        monitor.wait(DAY)


def times(matrix, factor):
    return {cell: count * factor for cell, count in matrix.items()}


def test_it_is_the_first_period_and_shows_its_progress_until_then():
    monitor = Monitor()
    run_days(monitor, 3)
    report = monitor.report()
    assert report["baseline"]["progress"].startswith(
        "150 of 200 positives and 200 of 200 negatives"
    )
    assert report["absent"]["ppv_drift"] == "no baseline yet"
    assert not monitor.scrape().all("classifier_baseline_confusion_matrix")
    run_days(monitor, 7)
    assert monitor.scrape().cells("classifier_baseline_confusion_matrix", threshold="0.5") == times(
        A_DAY, 7
    )


def test_it_is_extended_until_it_holds_enough_of_each_class_even_past_the_horizon():
    monitor, rare = Monitor(labels={"horizon": "2d"}), cells(tp=9, fn=1, tn=30)
    run_days(monitor, 25, rare)
    baseline = monitor.report()["baseline"]
    assert (baseline["confusion"], baseline["end"]) == (times(rare, 20), iso_time(START + 19 * DAY))


def test_late_labels_count_and_it_outlives_the_ledger_restarts_and_new_thresholds(tmp_path):
    monitor = Monitor(tmp_path)
    monitor.predict({"id": "late", "score": 0.123})
    run_days(monitor, 20)
    monitor.label({"id": "late", "label": 1})
    run_days(monitor, 50, cells(tp=1, fp=1))
    monitor.crash_and_restart()
    monitor.reload(thresholds=[0.123, 0.1231])
    by_threshold = {
        each["threshold"]: each["confusion"] for each in monitor.report()["baseline"]["thresholds"]
    }
    assert by_threshold[0.123] == times(A_DAY, 7) | {"tp": 316}
    assert by_threshold[0.1231] == times(A_DAY, 7) | {"fn": 36}


def test_history_sent_newest_first_gives_the_same_baseline():
    monitor = Monitor()
    for ago in range(20):
        monitor.predict(labelled(A_DAY | {"tp": ago + 40}, f"{ago}-", time=START - ago * DAY))
        monitor.scrape()
    assert monitor.report()["baseline"]["confusion"]["tp"] == sum(range(53, 60))


def test_drift_splits_exactly_into_its_two_causes():
    monitor = Monitor()
    run_days(monitor, 7)
    monitor.predict(labelled(cells(tp=10, fp=30, fn=10, tn=150)))
    report = monitor.report("1h")
    at_new_prevalence = 0.9 * 0.1 / (0.9 * 0.1 + 0.1 * 0.9)
    assert report["ppv_drift"] == pytest.approx(0.25 - 45 / 55)
    assert report["ppv_drift_parts"] == pytest.approx(
        {"prevalence": at_new_prevalence - 45 / 55, "classifier": 0.25 - at_new_prevalence}
    )


def test_with_nothing_flagged_there_is_no_drift():
    monitor = Monitor()
    run_days(monitor, 7)
    monitor.predict(labelled(cells(fn=10, tn=150)))
    scrape = monitor.scrape()
    assert scrape.value("classifier_ppv_drift_ratio", window="1h", threshold="0.5") is None
    assert not scrape.all("classifier_ppv_drift_part_ratio", window="1h")


def test_a_reset_learns_anew_and_sets_a_file_aside_until_it_changes(tmp_path):
    file = tmp_path / "validation.jsonl"
    file.write_bytes(json_lines(labelled(cells(tp=3, fp=1))))
    monitor = Monitor(tmp_path / "data", baseline={"file": str(file), "period": "1h"})
    run_days(monitor, 1)
    assert monitor.report()["baseline"]["confusion"] == cells(tp=3, fp=1)
    monitor.shards.reset_baseline("default")
    monitor.crash_and_restart()
    assert not monitor.report()["baseline"]["ready"]
    monitor.predict(labelled(times(A_DAY, 4)))
    monitor.wait(HOUR)
    assert monitor.report()["baseline"]["confusion"] == times(A_DAY, 4)
    file.write_bytes(json_lines(labelled(cells(tp=5))))
    monitor.reload()
    assert monitor.report()["baseline"]["confusion"] == cells(tp=5)


def test_a_file_with_a_model_column_serves_only_the_models_it_names(tmp_path):
    file = tmp_path / "validation.csv"
    file.write_text("model,score,label\na,0.9,1\nb,0.1,1\n")
    monitor = Monitor(baseline={"file": str(file)})
    monitor.predict([{"score": 1, "label": 1, "model": model} for model in "abc"])
    found = {name: each["baseline"].get("confusion") for name, each in monitor.models().items()}
    assert found == {"a": cells(tp=1), "b": cells(fn=1), "c": None}


def test_one_straggler_does_not_start_a_finished_baseline_again():
    monitor = Monitor()
    run_days(monitor, 9)
    before = monitor.report()["baseline"]
    monitor.predict({"score": 0.1, "label": 0, "time": START - 10 * DAY})
    assert monitor.report()["baseline"] == before


def test_one_that_never_gets_both_labels_does_not_grow_for_good():
    monitor = Monitor(labels={"horizon": "2d"})
    run_days(monitor, 60, cells(tp=50))
    (model,) = monitor.snapshot().models
    assert model.baseline.counts.rows.sum() <= 50 * (2 + 7 + 7)


def test_a_reload_takes_up_any_change_in_the_file(tmp_path):
    file = tmp_path / "held-out.csv"
    file.write_text("score,label,weight\n0.9,1,1\n0.1,1,1\n")
    monitor = Monitor(baseline={"file": str(file)}, fields={"weight": "weight"})
    monitor.predict({"id": "a", "score": 0.9})
    file.write_text("score,label,weight\n0.9,1,1\n0.1,1,3\n")
    monitor.reload()
    assert monitor.report()["baseline"]["recall"] == 0.25
