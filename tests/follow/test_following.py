import gzip
import json

import duckdb
import pytest

from monitor.clock import HOUR, MINUTE, SECOND
from monitor.errors import StorageError
from monitor.outputs.prometheus.series import health_samples
from tests.support.inprocess import START
from tests.support.rows import cells, json_lines, labelled
from tests.support.served import eventually

HIT = {"score": 0.9, "label": 1}


def test_globs_reach_into_folders_and_skip_what_is_not_data(follow):
    files = follow({"predictions": "logs/**/*"})
    for n, name in enumerate(["a.jsonl", "x/y/b.jsonl", ".hidden", "c.tmp", "~$d", "_SUCCESS"]):
        files.write(f"logs/{name}", [HIT | {"n": n}])
    assert files.confusion() == cells(tp=2)


def test_each_source_has_its_own_fields_label_and_model(follow):
    files = follow(
        {"predictions": "both.csv", "model": "old", "fields": {"score": "old"}},
        {"predictions": "both.csv", "model": "new", "fields": {"score": "new"}},
        {"labels": "chargebacks", "fields": {"id": "payment"}, "label": 1},
        {"labels": "cleared/*.csv", "label": 0},
    )
    files.write("both.csv", "id,old,new\na,0.9,0.1\nb,0.9,0.1\n")
    files.write("chargebacks/1.csv", "Payment,amount\na,12\n")
    files.write("cleared/1.csv", "id\nb\n")
    assert files.confusion(model="old") == cells(tp=1, fp=1)
    assert files.confusion(model="new") == cells(fn=1, tn=1)


@pytest.mark.parametrize("name", ["exports/{night}.csv", "exports/labels.csv"])
def test_the_latest_nightly_export_decides_even_if_it_repeats_an_older_one(follow, name):
    files = follow({"labels": "exports"})
    files.monitor.predict([{"id": id, "score": 0.9} for id in "ab"])
    for night, label in enumerate([1, 0, 1]):
        files.write(name.format(night=night), f"id,label\na,{label}\nb,1\n")
        assert files.confusion() == cells(tp=1 + label, fp=1 - label)
        files.restart()


def test_exports_that_wait_together_are_read_oldest_first(follow):
    files = follow({"labels": "exports"})
    files.monitor.predict({"id": "a", "score": 0.9})
    files.write("exports/z.csv", "id,label\na,1\n")
    files.write("exports/a.csv", "id,label\na,0\n")
    assert files.confusion() == cells(fp=1)


def test_a_correction_in_the_middle_of_a_rewritten_export_is_seen(follow):
    files = follow({"labels": "l.csv"})
    files.monitor.predict({"id": 2500, "score": 0.9})
    text = "id,label\n" + "".join(f"{n},0\n" for n in range(5000))
    files.write("l.csv", text)
    assert files.confusion() == cells(fp=1)
    files.write("l.csv", text.replace("\n2500,0", "\n2500,1") + "x,0\n")
    assert files.confusion() == cells(tp=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'note,label,score\r\n"two\r\nlines é",1,0.55\r\nx,1,0.75\r\n',
        '{"note": "é", "label": 1, "score": 0.55}\n{"label": 1, "score": 0.75}\n',
    ],
)
def test_a_log_may_be_written_a_byte_at_a_time(follow, text, encoding):
    files = follow(threshold=0.55)
    for byte in text.encode(encoding):
        files.append("app.log", bytes([byte]))
        files.catch_up(0.3)
    assert (files.confusion(), files.rejected(), files.health("source_up")) == (cells(tp=2), 0, 1)


def test_a_half_written_line_of_a_log_waits_through_a_lull_and_a_restart(follow):
    files = follow(threshold=0.55)
    files.write("app.log", "label,score\n1,0.9\n")
    files.catch_up()
    files.append("app.log", "1,0.5")
    files.catch_up()
    files.restart()
    assert files.confusion(seconds=300) == cells(tp=1)
    files.append("app.log", "5\n")
    assert (files.confusion(), files.rejected()) == (cells(tp=2), 0)


def test_an_export_needs_no_final_line_break(follow):
    files = follow({"predictions": "*"})
    files.write("p.csv", "score,label\n0.9,1\n0.1,1")
    files.write("p.jsonl", json.dumps({"note": "x" * 300_000, "score": 0.1, "label": 0}))
    assert files.confusion(seconds=1) == cells(tp=1, tn=1)
    assert files.confusion() == cells(tp=1, tn=1, fn=1)
    files.append("p.csv", "\n0.9,0\n")
    assert files.confusion() == cells(tp=1, tn=1, fn=1, fp=1)


def test_a_header_that_is_not_yet_whole_loses_no_column(follow):
    files = follow()
    for part in ("sco", "re,lab", "el\n0.9,1\n"):
        files.append("app.log", part)
        files.catch_up(60)
    assert (files.confusion(), files.health("source_up")) == (cells(tp=1), 1)


def test_packed_files_are_read_once_they_have_landed(follow, tmp_path):
    duckdb.sql(f"COPY (SELECT 0.1 AS score, 0 AS label) TO '{tmp_path}/p.parquet'")
    contents = {
        "p.parquet": (tmp_path / "p.parquet").read_bytes(),
        "p.gz": gzip.compress(b"score,label\n0.9,1"),
        "p.json": json.dumps([{"score": 0.1, "label": 1}], indent=1).encode(),
    }
    files = follow({"predictions": "*"})
    for part in (slice(20), slice(20, None)):
        for name, content in contents.items():
            files.append(name, content[part])
        assert (files.confusion(seconds=1), files.health("source_up")) == (cells(), 1)
    assert files.confusion() == cells(tp=1, tn=1, fn=1)
    files.restart()
    assert files.confusion() == cells(tp=1, tn=1, fn=1)


def test_a_busy_log_without_a_header_is_reported_without_its_cells(follow, capsys):
    files = follow({"predictions": "*"})
    files.write("good.log", [HIT])
    for _ in range(4):
        files.append("bad.log", "secret-id,0.9\n")
        files.catch_up()
    log = capsys.readouterr().err
    assert (log.count("bad.log: no column is named 'score'"), "secret" in log) == (1, False)
    assert (files.confusion(), files.health("source_up")) == (cells(tp=1), 0)
    files.remove("bad.log")
    files.catch_up()
    assert files.health("source_up") == 1


def test_a_rejection_is_counted_once_and_logged_by_line(follow, capsys):
    files = follow()
    files.write("app.log", [HIT, HIT])
    files.catch_up()
    files.append("app.log", [{"id": "secret", "score": 7}, HIT])
    files.catch_up()
    files.restart()
    assert (files.confusion(), files.rejected()) == (cells(tp=3), 1)
    log = capsys.readouterr().err
    assert ('"first_line": 3' in log, "secret" in log) == (True, False)


def test_dates_wait_until_the_file_settles_their_order(follow):
    files = follow(windows=["7d"])
    files.write("app.log", "time,score,label\n12/02/2026,0.9,1\n")
    assert (files.confusion(), files.health("source_up")) == (cells(), 0)
    for day in (13, 11):
        files.append("app.log", f"{day}/02/2026,0.9,1\n")
        files.catch_up()
    assert files.confusion() == cells(tp=3)


def test_a_failed_write_is_tried_again(follow, monkeypatch):
    def fail(_):
        raise StorageError("the disk is full")

    files = follow()
    files.write("app.log", [HIT])
    with monkeypatch.context() as patched, pytest.raises(StorageError):
        patched.setattr(files.monitor.store, "commit", fail)
        files.catch_up()
    assert files.confusion() == cells(tp=1)


def test_a_full_ledger_pauses_predictions_takes_labels_and_loses_nothing(follow):
    files = follow({"predictions": "app.log"}, {"labels": "l.csv"}, limits={"tracked_ids": 2})
    files.write("app.log", [{"id": id, "score": 0.1} for id in "ab"])
    files.catch_up()
    files.append("app.log", [HIT, {"score": 7}, HIT])
    files.catch_up()
    files.write("l.csv", "id,label\na,0\n")
    assert files.confusion(seconds=60) == cells(tn=1)
    assert [value for _, _, value in health_samples(files.source.health())] == [
        1,
        pytest.approx(60, 0.01),
        1,
        0,
    ]
    files.reload(limits={"tracked_ids": 4})
    assert (files.confusion(), files.rejected()) == (cells(tn=1, tp=2), 1)


def test_windows_end_where_a_lagging_source_has_reached(follow):
    files = follow(windows=["1h"])
    times = range(START - 10 * HOUR, START, SECOND)
    files.write("app.log", [HIT | {"time": time} for time in times])
    assert files.source.poll() == 0
    reached = times[int(files.monitor.scrape().events("prediction", "accepted")) - 1]
    assert reached < START - HOUR
    assert files.health("source_lag") == (files.monitor.now - reached) / SECOND
    scrape = files.monitor.scrape()
    assert scrape.value("classifier_settled_timestamp_seconds") == reached / SECOND
    assert 3600 <= scrape.cells(window="1h", threshold="0.5")["tp"] <= 3660
    files.catch_up()
    assert (files.health("source_lag"), files.monitor.engine.input_reached) == (0, None)


def test_a_backlog_of_small_files_lags_too(follow):
    files = follow({"predictions": "*"})
    for hour in (3, 2, 1):
        files.write(f"{hour}.jsonl", [HIT | {"time": START - hour * HOUR}] * 1000)
    files.source.poll()
    assert files.monitor.engine.input_reached == START - 3 * HOUR


def test_an_export_that_repeats_old_rows_does_not_drag_the_windows_back(follow):
    files = follow({"labels": "*"})
    files.write("1.jsonl", [{"id": "a", "label": 1, "time": START - MINUTE}])
    files.catch_up()
    files.restart()
    files.write(
        "2.jsonl", [{"id": n, "label": 1, "time": START - 99 * HOUR} for n in range(30_000)]
    )
    assert files.source.poll() == 0
    assert files.monitor.engine.input_reached == START - MINUTE


def test_serve_follows_a_log_through_kills_and_reloads(serve, tmp_path):
    config = {"sources": [{"predictions": "logs/*.jsonl"}]}
    (tmp_path / "logs").mkdir()
    served = serve(config)
    for round in range(4):
        with (tmp_path / "logs/app.jsonl").open("ab") as log:
            log.write(json_lines(HIT | {"n": [round, n]} for n in range(50_000)))
        eventually(lambda: served.scrape().events("prediction", "accepted") > round * 50_000)  # noqa: B023
        if round % 2:
            served.reload(config)
        else:
            served.kill()
            served = serve(config)
    with (tmp_path / "logs/app.jsonl").open("ab") as log:
        log.write(json_lines(labelled(cells(tn=1))))
    at = {"window": "1h", "threshold": "0.5"}
    eventually(lambda: served.scrape().cells(**at)["tn"])
    scrape = served.scrape()
    assert scrape.cells(**at) == cells(tp=200_000, tn=1)
    assert (scrape.value("threshold_monitor_source_up"), served.stop()) == (1, 0)
