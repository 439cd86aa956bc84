"""A query that cannot be read says why, flatters no number, and gives no password away."""

from pathlib import Path

import pytest
from structlog.testing import capture_logs

from monitor.clock import DAY, HOUR, MINUTE
from tests.sql.databases import PASSWORD
from tests.support.inprocess import START
from tests.support.rows import cells, labelled
from tests.support.served import eventually, free_port, run

OUTCOMES = "select * from outcomes"


def problem(monitor):
    with capture_logs() as logs:
        monitor.read()
    assert not monitor.health().is_up
    return logs[0]["error"]


@pytest.mark.parametrize("restarts", [False, True])
def test_nothing_expires_or_is_assumed_negative_in_an_outage(sqlite, poll, restarts):
    timing = {"horizon": "2d", "delay": "1h", "assume_negative_after": "1h"}
    monitor = poll(sqlite.source(labels=OUTCOMES), labels=timing)
    monitor.read()
    # Hits are posted, and misses are in the database.
    monitor.predict(labelled(cells(tp=100), "before"))
    assert monitor.read(2 * HOUR) == cells(tp=100)
    sqlite.run("alter table outcomes rename to away")
    monitor.now += MINUTE
    monitor.predict(labelled(cells(tp=50)) + labelled(cells(fn=50), label=None))
    sqlite.insert("away", labelled(cells(fn=50)), monitor.now + MINUTE)
    for _ in range(5):
        if restarts:
            monitor.crash_and_restart()
        assert monitor.read(DAY) == cells(tp=100)
        monitor.engine.checkpoint()
    assert (monitor.health().is_up, monitor.health().lag) == (False, 5 * DAY + MINUTE)
    sqlite.run("alter table away rename to outcomes")
    assert monitor.read() == cells(tp=150, fn=50)
    assert (monitor.health().is_up, monitor.health().lag) == (True, 0)


def test_ids_expire_in_an_outage_once_the_ledger_is_full(sqlite, poll):
    settings = {"labels": {"horizon": "1h"}, "limits": {"tracked_ids": 1}}
    monitor = poll(sqlite.source(labels="select * from nowhere"), **settings)
    monitor.predict({"id": "a", "score": 0.9})
    monitor.read(2 * HOUR)
    assert monitor.predict({"id": "b", "score": 0.9})["status"] == 429
    monitor.read()
    assert monitor.predict({"id": "b", "score": 0.9})["status"] == 200


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"labels": "select * from nowhere"}, "nowhere"),
        ({"labels": "select id, label from outcomes"}, "no column 'updated_at'"),
        ({"labels": "select id, updated_at from outcomes"}, "no column is named 'label'"),
        ({"labels": OUTCOMES, "fields": {"time": "known"}}, "no column is named 'known'"),
        ({"labels": OUTCOMES, "cursor": "id"}, "must be a timestamp"),
        ({"predictions": "select *, 70 as weight from scores"}, "could be a feature"),
    ],
)
def test_a_query_that_needs_explaining_is_down(db, poll, entry, complaint):
    db.insert("outcomes", labelled(cells(tp=1)), START)
    assert complaint in problem(poll(db.source(**entry)))


def test_a_model_column_that_could_be_a_feature_is_held_back(sqlite, poll):
    sqlite.insert("scores", labelled(cells(tp=2)), START)
    query = 'select id, score, updated_at, id as "Model" from scores'
    assert "'Model' splits the rows" in problem(poll(sqlite.source(predictions=query)))


def test_predictions_with_a_label_column_beside_labels_are_held_back(sqlite, poll):
    sqlite.insert("scores", labelled(cells(tp=1)), START)
    monitor = poll({"labels": "*.csv"}, sqlite.source(predictions="select * from scores"))
    assert "their own column 'label'" in problem(monitor)


def test_rows_without_a_cursor_are_reported_and_the_others_count(db, poll):
    db.insert("scores", labelled(cells(tp=2)), START)
    db.run("insert into scores (id, score, label) values ('x', 0.1, 1)")
    monitor = poll(db.source(predictions="select * from scores"))
    assert "updated_at is null" in problem(monitor)
    assert monitor.read() == cells(tp=2)


def test_a_query_cannot_write(postgres, poll):
    db = postgres.new_database()
    db.run("create sequence numbers")
    monitor = poll(db.source("n", labels="select 'a' as id, 1 as label, nextval('numbers') as n"))
    assert "read-only" in problem(monitor)
    assert db.run("select is_called from numbers") == [(False,)]


def test_a_missing_sqlite_file_is_not_made(sqlite, poll):
    (file := Path(sqlite.url.removeprefix("sqlite:///"))).unlink()
    assert "unable to open" in problem(poll(sqlite.source(labels=OUTCOMES)))
    assert not file.exists()


def test_a_password_is_read_again_from_its_file(postgres, poll, tmp_path):
    db, file = postgres.new_database(), tmp_path / "password"
    file.write_text("stale")
    sql = {"url": db.url.replace(f":{PASSWORD}", ""), "password": {"file": str(file)}}
    monitor = poll(db.source(sql=sql, labels=OUTCOMES))
    assert "password authentication failed" in problem(monitor)
    file.write_text(f"{PASSWORD}\n")
    monitor.read()
    assert monitor.health().is_up


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("{labels: 'postgresql://me:hunter2@127.0.0.1/db'}", "labels: is a URL"),
        ("{labels: 'sqlite:///labels.db'}", "For a database, write {sql: {url:"),
        ("{labels: 'select * from outcomes'}", "labels: is a query"),
        (
            "{sql: {url: 'me:hunter2@127.0.0.1', cursor: at}, labels: select 1}",
            "not a database's URL",
        ),
        ("{sql: {url: 'postgresql://me:hunter2:5432/db:x', cursor: at}, labels: select 1}", "URL"),
        (
            "{sql: {url: 'postgresql://me:a@hunter2@127.0.0.1', cursor: at}, labels: select 1}",
            "%40",
        ),
        (
            "{sql: {url: 'nosql://me:hunter2@127.0.0.1', cursor: at}, labels: select 1}",
            "no dialect",
        ),
        ("{sql: {url: 'mssql://me:hunter2@127.0.0.1', cursor: at}, labels: select 1}", "pyodbc"),
        ("{sql: {url: {env: NOT_SET}, cursor: at}, labels: select 1}", "NOT_SET is not set"),
        ("{sql: {url: 'sqlite:///a', cursor: at, every: 0s}, labels: select 1}", "longer than 0s"),
        ("{sql: {url: 'sqlite:///a'}, labels: select 1}", "cursor"),
    ],
)
def test_check_refuses_a_bad_source_without_its_password(tmp_path, source, complaint):
    (tmp_path / "c.yaml").write_text(f"sources: [{source}]")
    result = run("check", "--config=c.yaml", cwd=tmp_path)
    assert (result.returncode, complaint in result.stderr) == (2, True), result.stderr
    assert PASSWORD not in result.stderr


def test_a_password_is_in_no_output_and_not_stored(serve, tmp_path):
    url = f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/db"
    served = serve({"sources": [{"sql": {"url": url, "cursor": "at"}, "labels": OUTCOMES}]})
    assert "refused" in served.await_log("cannot read a query")["error"]
    up = "threshold_monitor_source_up"
    eventually(lambda: served.scrape().value(up, source="sources[0].labels") == 0)
    scrape, checked = served.scrape(), run("check", "--config", served.config_path)
    assert (served.stop(), checked.returncode) == (0, 0)
    assert PASSWORD not in served.log_text + scrape.text + checked.stdout
    assert PASSWORD.encode() not in (tmp_path / "threshold-monitor-data/monitor.db").read_bytes()
