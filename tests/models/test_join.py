import pytest

from monitor.clock import DAY, HOUR, SECOND
from tests.support.inprocess import START, Monitor
from tests.support.rows import TEXTBOOK, cells, labelled


def test_a_label_may_come_before_its_prediction():
    monitor = Monitor()
    monitor.label({"id": "a", "label": 1})
    monitor.predict({"id": "a", "score": 0.9})
    assert monitor.report()["confusion"] == cells(tp=1)
    monitor.wait(31 * DAY)
    assert monitor.scrape().events("label", "unmatched") == 0


def test_one_label_scores_every_model_whenever_it_predicts():
    monitor = Monitor()
    monitor.predict({"id": "a", "score": 0.9, "model": "early"})
    monitor.label({"id": "a", "label": 1})
    monitor.predict({"id": "a", "score": 0.1, "model": "late"})
    assert monitor.report(model="early")["confusion"] == cells(tp=1)
    assert monitor.report(model="late")["confusion"] == cells(fn=1)


def test_a_nightly_export_of_every_label_changes_no_count_and_moves_no_outcome():
    monitor, rows = Monitor(), labelled(TEXTBOOK)
    for _ in range(2):
        monitor.predict(rows)
    for _ in range(3):
        monitor.wait(DAY)
        monitor.label(rows)
        assert monitor.report("7d")["confusion"] == TEXTBOOK
        assert monitor.report("1h")["confusion"] == cells()
    assert monitor.report()["label_delay"]["seconds"] == 0


@pytest.mark.parametrize("batch_size", [1, 2, 4])
def test_the_latest_label_decides_however_it_is_batched(batch_size):
    monitor = Monitor()
    monitor.predict({"id": "a", "score": 0.9})
    given = [(1, -9), (1, -2), (0, -2), (1, -5)]
    labels = [{"id": "a", "label": label, "time": START + ago * SECOND} for label, ago in given]
    for start in range(0, len(labels), batch_size):
        monitor.label(labels[start : start + batch_size])
    assert monitor.report()["confusion"] == cells(fp=1)
    assert monitor.scrape().events("label", "corrected") == 1


def test_an_id_that_is_repeated_with_another_score_is_rejected_with_its_label(capsys):
    monitor = Monitor()
    monitor.predict({"id": "secret-id", "score": 0.9})
    reply = monitor.predict(
        [{"id": "b", "score": 0}, {"id": "secret-id", "score": 0.1, "label": 1}]
    )
    assert (reply["status"], reply["accepted"], reply["errors"][0]["line"]) == (400, 1, 2)
    assert "give it its own `model`" in reply["errors"][0]["reason"]
    assert (monitor.report()["predictions"], monitor.report()["confusion"]) == (2, cells())
    assert monitor.scrape().events("prediction", "conflict") == 1
    log = capsys.readouterr().err
    assert "conflict" in log
    assert "secret-id" not in log


@pytest.mark.parametrize(
    ("change", "rejected"),
    [({}, 0), ({"time": START - HOUR}, 0), ({"time": START - DAY}, 1), ({"weight": 2}, 1)],
)
def test_only_a_retry_is_accepted_as_a_repeat(change, rejected):
    row = {"id": "a", "score": 1, "time": START}
    assert Monitor().predict([row, row | change])["rejected"] == rejected


@pytest.mark.parametrize("order", ["labels first", "labels last", "carried"])
def test_a_label_that_names_its_model_scores_that_model_alone(order, tmp_path):
    monitor = Monitor(tmp_path)
    rows = [
        {"id": "a", "model": "toxic", "score": 0.9, "label": 1},
        {"id": "a", "model": "spam", "score": 0.1, "label": 0},
    ]
    if order == "labels first":
        monitor.label(rows)
        monitor.crash_and_restart()
    monitor.predict(rows if order == "carried" else [row | {"label": None} for row in rows])
    if order == "labels last":
        monitor.label(rows)
    monitor.crash_and_restart()
    monitor.predict({"id": "a", "model": "other", "score": 0.9})
    found = {name: report["confusion"] for name, report in monitor.models().items()}
    assert found == {"toxic": cells(tp=1), "spam": cells(tn=1), "other": cells()}
    monitor.wait(31 * DAY)
    assert monitor.scrape().events("label", "unmatched") == 0


def test_past_the_horizon_rows_expire_but_stay_in_their_windows():
    monitor = Monitor(labels={"horizon": "1d"})
    monitor.predict([{"id": "a", "score": 0.9}, {"id": "b", "score": 0.9, "label": 1}])
    monitor.wait(DAY)
    monitor.label({"id": "a", "label": 1})
    monitor.wait(DAY)
    report, scrape = monitor.report("7d"), monitor.scrape()
    assert (report["predictions"], report["confusion"]) == (2, cells(tp=1))
    assert (scrape.events("prediction", "expired"), scrape.events("label", "unmatched")) == (1, 1)
    assert scrape.value("threshold_monitor_tracked_ids") == 0


def test_each_model_may_have_its_own_horizon_and_threshold():
    monitor = Monitor(
        labels={"horizon": "1d"}, models={"slow": {"threshold": 0.95, "labels": {"horizon": "5d"}}}
    )
    monitor.predict([{"id": "a", "score": 0.9, "model": model} for model in ("default", "slow")])
    monitor.wait(3 * DAY)
    monitor.label({"id": "a", "label": 1})
    assert monitor.report("7d")["confusion"] == cells()
    assert monitor.report("7d", "slow")["confusion"] == cells(fn=1)


def test_silence_counts_as_negative_until_a_real_label_says_otherwise():
    monitor = Monitor(labels={"assume_negative_after": "2h"})
    monitor.predict({"id": "a", "score": 0.1})
    monitor.wait(2 * HOUR - 1)
    assert monitor.report()["confusion"] == cells()
    monitor.wait(1)
    assert monitor.report()["confusion"] == cells(tn=1)
    monitor.label({"id": "a", "label": 1})
    assert monitor.report()["confusion"] == cells(fn=1)


def test_assuming_negatives_applies_to_predictions_made_after_the_reload():
    monitor = Monitor()
    monitor.predict({"id": "before", "score": 0.9})
    monitor.reload(labels={"assume_negative_after": "1h"})
    monitor.predict({"id": "after", "score": 0.1})
    monitor.wait(2 * HOUR)
    assert monitor.report()["confusion"] == cells(tn=1)


def test_weights_return_to_exactly_zero():
    monitor = Monitor()
    rows = labelled(cells(tp=3), weight=0.1)
    monitor.predict(rows)
    assert monitor.report()["confusion"] == cells(tp=0.3)
    assert monitor.report()["recall_bounds"]["upper"] == 1
    monitor.label([row | {"label": 0} for row in rows])
    assert monitor.report()["confusion"] == cells(fp=0.3)
    monitor.wait(DAY)
    assert monitor.report()["confusion"] == cells()


def test_a_row_of_weight_zero_is_only_traffic():
    monitor = Monitor()
    monitor.predict(
        [*labelled(TEXTBOOK, time=START - HOUR), {"id": "blocked", "score": 1, "weight": 0}]
    )
    monitor.wait(HOUR)
    assert monitor.scrape().value("classifier_settled_timestamp_seconds") == monitor.now / SECOND
    monitor.label({"id": "blocked", "label": 1})
    assert (monitor.report()["predictions"], monitor.report()["confusion"]) == (1000, TEXTBOOK)
    assert monitor.scrape().value("classifier_predictions_total", flagged="true") == 186


def test_a_full_ledger_refuses_new_ids_and_still_takes_labels():
    monitor = Monitor(limits={"tracked_ids": 2}, labels={"horizon": "1h"})
    monitor.predict([{"id": id, "score": 0.9} for id in "ab"])
    assert monitor.predict({"id": "c", "score": 0.9})["status"] == 429
    assert monitor.predict({"id": "a", "score": 0.9})["status"] == 200
    assert monitor.label({"id": "a", "label": 1})["status"] == 200
    reply = monitor.label([{"id": "b", "label": 0}, {"id": "unknown", "label": 0}])
    assert (reply["status"], reply["accepted"]) == (429, 1)
    assert monitor.report()["confusion"] == cells(tp=1, fp=1)
    monitor.wait(HOUR)
    assert monitor.predict({"id": "c", "score": 0.9})["status"] == 200


def test_a_label_that_loses_to_a_later_one_is_not_called_accepted():
    monitor = Monitor()
    monitor.predict({"id": "a", "score": 0.9, "time": START - DAY})
    monitor.label({"id": "a", "label": 1})
    reply = monitor.label([{"id": "a", "label": each, "time": START - 1} for each in (0, 1)])
    assert reply == {"status": 200, "accepted": 1, "rejected": 0, "overruled": 1}


@pytest.mark.parametrize(("is_labelled_apart", "cell"), [(False, "fp"), (True, "tp")])
def test_a_repeat_with_another_label_corrects_it_or_is_overruled(is_labelled_apart, cell):
    monitor, row = Monitor(), {"id": "a", "score": 0.9, "time": START - 1}
    monitor.predict(row | {"label": 1})
    if is_labelled_apart:
        monitor.label({"id": "a", "label": 1})
    reply = monitor.predict(row | {"label": 0})
    counts = {"accepted": 0, "overruled": 1} if is_labelled_apart else {"accepted": 1}
    assert reply == {"status": 200, "rejected": 0, **counts}
    assert monitor.report()["confusion"] == cells(**{cell: 1})


def test_a_new_prediction_counts_even_if_its_label_is_overruled():
    monitor = Monitor()
    monitor.label({"id": "a", "label": 1})
    assert monitor.predict({"id": "a", "score": 0.9, "time": START - 1, "label": 0})["overruled"]
    assert monitor.report()["confusion"] == cells(tp=1)
