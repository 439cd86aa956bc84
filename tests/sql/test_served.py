"""The real command, reading real databases."""

import re
import subprocess
import sys
from contextlib import closing

import psycopg
import yaml

from monitor.clock import wall_clock
from tests.sql.databases import PASSWORD, Postgres
from tests.support.outside import PROJECT
from tests.support.rows import cells, json_lines, labelled
from tests.support.served import eventually

ROWS = 60_000
SETTINGS = {"labels": {"delay": "0s"}, "windows": ["24h"]}


def counted(served):
    return served.scrape().cells(threshold="0.5", window="24h")


def test_counts_equal_a_querys_after_postgresql_and_the_monitor_are_killed_mid_read(serve):
    with closing(Postgres()) as server:
        db = server.new_database()
        # Ties of 7,000 rows, which span chunks.
        at = "now() - interval '10 hours' + n / 7000 * interval '1 hour'"
        each = f"from generate_series(1, {ROWS}) n"
        db.run(f"insert into scores select n, random(), null, {at}, n {each}")
        db.run(f"insert into outcomes select n, (random() < 0.3)::int, {at}, n {each}")
        source = db.both(every="200ms")
        for kind, table in (("predictions", "scores"), ("labels", "outcomes")):
            db.run(f"create index on {table} (updated_at)")
            source[kind] = source[kind].replace(" from", ", gate(serial) from")
        # A reading stops halfway for as long as the test holds this lock.
        db.run(f"""create function gate(n bigint) returns int stable language plpgsql as $$ begin
            if n = {ROWS // 2} then perform pg_advisory_xact_lock_shared(1); end if;
            return 0; end $$""")
        db.run(f"alter database {db.url.rpartition('/')[2]} set enable_sort = off")
        config = SETTINGS | {"sources": [source]}

        def hold():
            connection = psycopg.connect(db.url, autocommit=True)
            connection.execute("select pg_advisory_lock(1)")
            return closing(connection)

        def await_midway(served, kind):
            eventually(lambda: db.run("select 1 from pg_locks where not granted"))
            assert 0 < served.scrape().events(kind, "accepted") < ROWS

        with hold():
            first = serve(config)
            await_midway(first, "prediction")
            first.kill()
        db.run(f"update scores set serial = 0 where serial = {ROWS // 2}")
        with hold():
            served = serve(config)
            eventually(lambda: served.scrape().events("label", "accepted"))
            await_midway(served, "label")
            server.kill()
        up = "threshold_monitor_source_up"
        eventually(lambda: served.scrape().value(up, source="sources[0].labels") == 0)
        server.start()
        eventually(lambda: counted(served) == db.confusion())
        db.run("update outcomes set label = 1 - label, updated_at = now() where serial % 100 = 0")
        eventually(lambda: counted(served) == db.confusion())
        scrape = served.scrape()
    assert sum(counted(served).values()) == ROWS
    for kind in ("prediction", "label"):
        assert (scrape.events(kind, "accepted"), scrape.events(kind, "duplicate")) == (ROWS, 0)
    assert scrape.events("label", "corrected") == ROWS // 100
    assert PASSWORD not in first.log_text + served.log_text


def test_queries_come_and_go_by_reload_beside_files_and_posts(sqlite, serve, tmp_path):
    (tmp_path / "app.log").write_bytes(json_lines(labelled(cells(tp=2), label=None)))
    sqlite.insert("outcomes", labelled(cells(tp=2, fn=1)), wall_clock())
    files = {"predictions": "app.log"}
    query = sqlite.source(sql={"every": "100ms"}, labels="select * from outcomes")
    served = serve(SETTINGS | {"sources": [files]})
    served.predict(labelled(cells(fn=1), label=None))
    for sources in ([files, query], [query, files]):
        served.reload(SETTINGS | {"sources": sources})
        eventually(lambda: counted(served) == cells(tp=2, fn=1))
        assert len(served.scrape().all("threshold_monitor_source_up")) == 2
    served.reload(SETTINGS)
    served.predict(labelled(cells(tn=1)))
    assert counted(served) == cells(tp=2, fn=1, tn=1)
    assert served.scrape().events("label", "duplicate") == 0


def test_a_query_that_hangs_holds_up_neither_files_nor_a_stop(postgres, serve, tmp_path):
    db = postgres.new_database()
    sources = [db.source(labels="select * from outcomes"), {"predictions": "app.log"}]
    with db.engine.begin() as locking:
        locking.exec_driver_sql("lock table outcomes")
        served = serve({"sources": sources})
        eventually(lambda: db.run("select 1 from pg_locks where not granted"))
        (tmp_path / "app.log").write_bytes(json_lines(labelled(cells(tp=2), label=None)))
        eventually(lambda: served.scrape().events("prediction", "accepted") == 2)
        assert served.scrape().value(
            "threshold_monitor_source_lag_seconds", source="sources[0].labels"
        )
        assert served.stop() == 0


def test_the_manuals_example_gives_what_it_shows(serve, tmp_path):
    blocks = re.findall(r"```\w+\n(.*?)```", (PROJECT / "docs/sql.md").read_text(), re.DOTALL)
    make_tables, config, commands, shown = blocks[:4]
    subprocess.run([sys.executable, "-c", make_tables], cwd=tmp_path, check=True)
    start, ask = commands.splitlines()
    assert start == "threshold-monitor serve --config monitor.yaml &"
    ask = ask.replace("127.0.0.1:19464", serve(yaml.safe_load(config)).address)
    eventually(lambda: subprocess.getoutput(ask) == shown.strip())
