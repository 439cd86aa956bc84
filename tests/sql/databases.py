"""Databases for tests: a PostgreSQL server of the test's own on loopback, and an SQLite file."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
import sqlalchemy as sa

from tests.support.served import eventually, free_port

PASSWORD = "hunter2"


class Postgres:
    def __init__(self):
        # Debian keeps the server's programs off the path.
        folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
        initdb = shutil.which("initdb", path=os.pathsep.join(folders))
        self._programs = Path(initdb or pytest.skip("PostgreSQL is not installed")).parent
        self._folder, self.port = Path(tempfile.mkdtemp(prefix="postgres-")), free_port()
        # It refuses to run as root.
        self._as = {"cwd": self._folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})
        shutil.chown(self._folder, self._as.get("user", os.geteuid()))
        (self._folder / "password").write_text(PASSWORD)
        options = ["-Ddata", "-Utest", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "-N"]
        subprocess.run(
            [initdb, *options, "--no-locale"], check=True, capture_output=True, **self._as
        )
        self.start()

    def url(self, name="postgres"):
        return f"postgresql://test:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def start(self):
        options = ["-Ddata", "-h127.0.0.1", f"-p{self.port}", "-k", "", "-F"]

        def is_ready():
            # A killed server's processes can hold its memory for a moment.
            if not self._process or self._process.poll() is not None:
                command = [self._programs / "postgres", *options]
                self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as)
            with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
                return True

        self._process = None
        eventually(is_ready)

    def kill(self):
        """The server and each of its processes, with no warning."""
        self._process.send_signal(signal.SIGSTOP)
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nPPid:\t{self._process.pid}\n" in status.read_text():
                    os.kill(int(status.parent.name), signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    def new_database(self):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"create database {(name := f'test_{uuid4().hex}')}")
        return Database(self.url(name))

    def close(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self._folder)


class Database:
    """Has the tables `scores` and `outcomes`."""

    def __init__(self, url):
        self.url, self._is_sqlite = url, url.startswith("sqlite")
        url = url.replace("postgresql:", "postgresql+psycopg:")
        self.engine = sa.create_engine(url, poolclass=sa.NullPool)
        at = "updated_at timestamptz, serial bigint"
        self.run(f"create table scores (id text, score float8, label int, {at})")
        self.run(f"create table outcomes (id text, label int, {at})")

    def run(self, statement, rows=None):
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(statement), rows)
            return result.all() if result.returns_rows else None

    def time(self, milliseconds):
        moment = datetime.fromtimestamp(milliseconds / 1000, UTC)
        return moment.strftime("%F %T.%f") if self._is_sqlite else moment

    def insert(self, table, rows, at):
        """Both cursors, `updated_at` and `serial`, are `at`."""
        names = [name for name in rows[0] if name != "score" or table == "scores"]
        rows = [row | {"updated_at": self.time(at), "serial": at} for row in rows]
        names += ["updated_at", "serial"]
        self.run(f"insert into {table} ({', '.join(names)}) values (:{', :'.join(names)})", rows)

    def relabel(self, table, id, label, at):
        self.run(
            f"update {table} set label = :label, updated_at = :time, serial = :at where id = :id",
            {"id": id, "label": label, "time": self.time(at), "at": at},
        )

    def confusion(self):
        """What SQL itself makes of the two tables."""
        found = self.run(
            "select score >= 0.5, o.label, count(*) from scores join outcomes o using (id) "
            "where o.label is not null group by 1, 2"
        )
        counts = {(bool(flagged), label): count for flagged, label, count in found}
        sides = {"tp": (True, 1), "fp": (True, 0), "fn": (False, 1), "tn": (False, 0)}
        return {cell: counts.get(side, 0) for cell, side in sides.items()}

    def source(self, cursor="updated_at", sql=(), **entry):
        return {"sql": {"url": self.url, "cursor": cursor, **dict(sql)}, **entry}

    def both(self, cursor="updated_at", **sql):
        queries = {
            "predictions": f"select id, score, {cursor} from scores",
            "labels": "select * from outcomes",
        }
        return self.source(cursor, sql, **queries)
