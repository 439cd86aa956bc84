"""Each row counts once, on PostgreSQL and on SQLite."""

import random

import pytest

from monitor.clock import DAY, HOUR, MINUTE, SECOND, iso_time
from monitor.errors import StorageError
from monitor.storage.directory import DataDirectory
from tests.support.inprocess import START
from tests.support.rows import cells, labelled

CURSORS = pytest.mark.parametrize("cursor", ["updated_at", "serial"])
WITHOUT_IDS = "select score, label, updated_at, serial from scores"
MATRIX = cells(tp=20, fp=5, fn=3, tn=30)


def fill(db, rows, at):
    db.insert("scores", rows, at)
    db.insert("outcomes", rows, at)


@CURSORS
def test_rows_that_are_read_again_change_no_counter_and_no_time(db, poll, cursor):
    fill(db, labelled(MATRIX), START)
    monitor = poll(db.both(cursor))
    assert monitor.read() == MATRIX
    case = monitor.find("fn0")
    for step in (lambda: None, monitor.crash_and_restart, monitor.reload):
        step()
        assert monitor.read() == MATRIX
    monitor.reload(segments=["serial"])
    assert monitor.read(3 * HOUR) == MATRIX
    assert monitor.fates("label") == monitor.fates("prediction") == {"accepted": 58}
    assert monitor.find("fn0")[0]["label_time"] == case[0]["label_time"]


@CURSORS
def test_ties_count_once_each_even_if_alike_and_without_ids(db, poll, cursor):
    monitor = poll(db.source(cursor, predictions=WITHOUT_IDS))
    for turn in (1, 2, 3):
        db.insert("scores", labelled(cells(tp=25, fn=1)), START)
        assert monitor.read(DAY) == cells(tp=25 * turn, fn=turn)
        monitor.crash_and_restart()


@CURSORS
def test_late_commits_updates_failures_and_crashes_leave_what_sql_counts(
    db, poll, monkeypatch, cursor
):
    chance, monitor, ids = random.Random(0), poll(db.both(cursor, overlap="10m")), []
    commit = DataDirectory.commit

    def fail_at_times(store, delta):
        if chance.random() < 0.1:
            raise StorageError("the disk is full")
        commit(store, delta)

    for turn in range(40):
        rows = labelled(cells(*(chance.randrange(1, 5) for _ in range(4))), turn)
        ids += [row["id"] for row in rows]
        fill(db, rows, monitor.now - chance.randrange(8) * MINUTE)
        at = monitor.now - chance.randrange(8 * MINUTE)
        db.relabel("outcomes", chance.choice(ids), chance.randrange(2), at)
        with monkeypatch.context() as patch:
            patch.setattr(DataDirectory, "commit", fail_at_times)
            monitor.read(2 * MINUTE)
        if chance.random() < 0.1:
            monitor.crash_and_restart()
    assert monitor.read() == db.confusion()
    assert monitor.fates("prediction") == {"accepted": len(ids)}
    assert monitor.rows_remembered() < len(ids)


def test_a_transaction_that_commits_after_later_ones_is_read(postgres, poll):
    db = postgres.new_database()
    monitor = poll(db.both())
    db.insert("scores", labelled(cells(fn=1, tp=100)), START)
    with db.engine.begin() as slow:
        slow.exec_driver_sql("insert into outcomes values ('fn0', 1, %s)", (db.time(START),))
        for turn in range(5):
            rows = labelled(cells(tp=100))[20 * turn :][:20]
            db.insert("outcomes", rows, monitor.now + SECOND)
            assert monitor.read(10 * MINUTE)["fn"] == 0
    assert monitor.read() == cells(fn=1, tp=100)


def test_a_label_that_changes_back_under_one_cursor_is_followed(db, poll):
    fill(db, labelled(cells(tp=1)), START)
    monitor = poll(db.both())
    for label in (1, 0, 1, 0):
        db.relabel("outcomes", "tp0", label, START)
        assert monitor.read() == cells(tp=label, fp=1 - label)


def test_a_label_that_is_set_to_null_can_be_taken_back(db, poll):
    fill(db, labelled(cells(tp=1, fn=1)), START)
    monitor = poll(db.both() | {"labels": "select *, label is null as retract from outcomes"})
    assert monitor.read() == cells(tp=1, fn=1)
    db.relabel("outcomes", "fn0", None, monitor.now)
    assert monitor.read() == db.confusion() == cells(tp=1)


@CURSORS
def test_a_long_history_is_not_remembered_and_not_read_again(db, poll, monkeypatch, cursor):
    monkeypatch.setattr("monitor.inputs.sql.query._NEWEST_ROWS", 20)
    for hour in range(40):
        db.insert("scores", labelled(cells(tp=10)), START - hour * HOUR)
    monitor, most, commit = (
        poll(db.source(cursor, predictions=WITHOUT_IDS)),
        [],
        DataDirectory.commit,
    )

    def measure(store, delta):
        most.append(monitor.rows_remembered())
        commit(store, delta)

    monkeypatch.setattr(DataDirectory, "commit", measure)
    assert monitor.read() == cells(tp=400)
    monitor.crash_and_restart()
    assert monitor.read() == cells(tp=400)
    assert max(most) <= 70


def test_between_sweeps_only_higher_rows_are_read(db, poll, monkeypatch):
    monkeypatch.setattr("monitor.inputs.sql.query._SWEPT_IN_A_SECOND", 1)
    db.insert("scores", labelled(cells(tp=200)), START)
    monitor = poll(db.source(predictions=WITHOUT_IDS))
    monitor.read()
    db.insert("scores", labelled(cells(fn=1)), START - SECOND)
    db.insert("scores", labelled(cells(tn=1)), START + SECOND)
    assert [monitor.read(), monitor.read()] == [cells(tp=200, tn=1)] * 2
    assert monitor.read(2 * MINUTE) == cells(tp=200, tn=1, fn=1)


def test_a_row_from_the_future_hides_no_other(db, poll):
    db.insert("scores", labelled(cells(tp=30)), START + 365 * DAY)
    monitor = poll(db.source(predictions=WITHOUT_IDS))
    monitor.read()
    db.insert("scores", labelled(cells(fn=1)), monitor.now + 3 * HOUR)
    assert monitor.read(3 * HOUR) == cells(tp=30, fn=1)


def test_rows_from_before_the_horizon_are_not_fetched(db, poll):
    fill(db, labelled(cells(fp=5)), START - 40 * DAY)
    fill(db, labelled(cells(tp=1)), START - 29 * DAY)
    monitor = poll(db.both(), windows=["60d"], labels={"delay": "0s", "horizon": "30d"})
    assert (monitor.read(), monitor.fates("label")) == (cells(tp=1), {"accepted": 1})


def test_an_event_without_a_time_takes_its_cursors(db, poll):
    db.insert("scores", labelled(cells(fn=1)), START - 2 * DAY)
    db.insert("outcomes", labelled(cells(fn=1)), START - DAY)
    monitor = poll(db.both())
    monitor.read()
    (case,) = monitor.find("fn0")
    assert (case["time"], case["label_time"]) == (iso_time(START - 2 * DAY), iso_time(START - DAY))


def test_a_full_ledger_pauses_and_its_retries_count_nothing_twice(sqlite, poll):
    monitor = poll(sqlite.source(labels="select * from outcomes"), limits={"tracked_ids": 3})
    monitor.predict([{"id": f"tp{n}", "score": 0.9} for n in range(3)])
    sqlite.insert("outcomes", labelled(cells(tp=6)), START)
    for _ in range(3):
        monitor.read()
    assert (monitor.fates("label"), monitor.health().lag > 0) == ({"accepted": 3}, True)
    monitor.reload(limits={})
    monitor.read()
    assert (monitor.fates("label"), monitor.health().lag) == ({"accepted": 6}, 0)


def test_a_bad_row_is_rejected_once_and_the_rest_count(db, poll):
    db.insert("scores", [*labelled(cells(tp=2)), {"id": "x", "score": 7, "label": 1}], START)
    monitor = poll(db.source(predictions="select * from scores"))
    assert monitor.read() == monitor.read() == cells(tp=2)
    assert monitor.fates("prediction") == {"accepted": 2, "rejected": 1}


def test_a_query_is_sent_as_written_and_its_columns_are_named_as_in_a_file(db, poll):
    db.insert("outcomes", [{"id": "a:b%", "label": None}, {"id": "other", "label": None}], START)
    query = """with found as (select * from outcomes where id like 'a:b%')
        select id as "Payment ID", updated_at as "Updated At" from found -- :note
        ;"""
    monitor = poll(db.source(labels=query, label=1, fields={"id": "payment_id"}))
    monitor.predict([{"id": "a:b%", "score": 0.1}, {"id": "other", "score": 0.1}])
    assert monitor.read() == cells(fn=1)


@pytest.mark.parametrize(
    "cursor", ["updated_at::timestamp", "updated_at::date", "serial::numeric", "serial::float8"]
)
def test_postgresqls_types_are_read_as_their_text_would_be(postgres, poll, cursor):
    db, id = postgres.new_database(), "c56a4180-65aa-42ec-a945-5fd21dec0538"
    for day in range(5):
        db.insert("scores", labelled(cells(tn=10), day), START - day * DAY)
    query = f"""select '{id}'::uuid as id, 0.7::real as score, 'eu'::char(5) as region,
            null::boolean as label, {cursor} as c from (select * from scores limit 1) one
        union all select null, 0.1::numeric, 'us', false, {cursor} from scores"""
    source = db.source("c", predictions=query)
    monitor = poll(source, threshold=0.7, segments=["region"])
    monitor.label({"id": id.upper(), "label": 1})
    for _ in range(3):
        assert monitor.read(2 * HOUR) == monitor.read(2 * HOUR) == cells(tp=1, tn=50)
        monitor.crash_and_restart()
    assert all(each.floor for each in monitor.engine.state.cursors.values())
    assert set(monitor.report()["segments"]["region"]) == {"eu", "us"}
