import shutil
import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from monitor.domain.model_key import ModelKey
from monitor.errors import StorageError
from monitor.models.history.history import History
from monitor.models.state import ModelState
from monitor.storage.directory import DataDirectory
from monitor.storage.schema import FORMAT_VERSION
from monitor.storage.store import Checkpoint
from tests.support.inprocess import Monitor
from tests.support.rows import TEXTBOOK, labelled


def execute(folder, statement):
    with closing(sqlite3.connect(folder / "monitor.db")) as db, db:
        db.execute(statement)


def overwrite(name, folder):
    with (folder / name).open("r+b") as file:
        file.seek(803)
        file.write(b"\xff")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def stopped(tmp_path):
    """A directory with a checkpoint, and a journal entry after it."""
    monitor = Monitor(tmp_path)
    monitor.predict(labelled(TEXTBOOK))
    monitor.engine.checkpoint()
    monitor.predict(labelled(TEXTBOOK, "more"))
    monitor.store.close()
    return tmp_path


def test_labels_written_after_a_checkpoint_are_not_taken_for_repeats(tmp_path):
    monitor, rows = Monitor(tmp_path), labelled(TEXTBOOK)
    monitor.predict([row | {"label": None} for row in rows])
    monitor.engine.checkpoint()
    monitor.wait(60_000)
    monitor.label(rows)
    before = monitor.scrape().text.partition("process_")[0]
    monitor.crash_and_restart()
    assert monitor.scrape().text.partition("process_")[0] == before
    assert monitor.report()["confusion"] == TEXTBOOK


def test_a_second_user_is_refused(tmp_path):
    with DataDirectory(tmp_path), pytest.raises(StorageError, match="in use by another"):
        DataDirectory(tmp_path)


def test_a_newer_format_is_refused_untouched(stopped):
    execute(stopped, f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = contents(stopped)
    with pytest.raises(StorageError, match=f"format version {FORMAT_VERSION + 1}"):
        Monitor(stopped)
    assert contents(stopped) == before


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (
            lambda folder: execute(folder, "UPDATE checkpoint SET state = x'00'"),
            "checkpoint is damaged",
        ),
        (lambda folder: execute(folder, "DELETE FROM checkpoint"), "checkpoint is missing"),
        (lambda folder: execute(folder, "UPDATE journal SET delta = x'00'"), "journal is damaged"),
        (lambda folder: (folder / "monitor.db").write_text("x" * 5000), "monitor.db is damaged"),
        (lambda folder: (folder / "monitor.db").unlink(), "monitor.db is missing"),
        (lambda folder: (folder / "column-2").unlink(), "column-2 is missing"),
        *((partial(overwrite, f"column-{n}"), f"column-{n} is damaged") for n in range(5)),
    ],
)
def test_damage_is_named(stopped, damage, named):
    damage(stopped)
    with pytest.raises(StorageError, match=named):
        Monitor(stopped)


def test_a_copy_without_the_write_ahead_log_is_refused(tmp_path):
    monitor = Monitor(tmp_path / "data")
    monitor.crash_and_restart()
    monitor.predict(labelled(TEXTBOOK))
    shutil.copytree(tmp_path / "data", tmp_path / "whole")
    assert Monitor(tmp_path / "whole").report()["confusion"] == TEXTBOOK
    shutil.copytree(tmp_path / "data", tmp_path / "part", ignore=shutil.ignore_patterns("*-wal"))
    with pytest.raises(StorageError, match="latest commits"):
        Monitor(tmp_path / "part")


def test_a_damaged_index_is_rebuilt(stopped):
    overwrite("column-5", stopped)
    monitor = Monitor(stopped)
    monitor.predict(labelled(TEXTBOOK))
    assert monitor.scrape().events("prediction", "duplicate") == 1000


def test_ignored_fields_are_never_stored(tmp_path):
    monitor = Monitor(tmp_path)
    monitor.predict({"id": "a", "score": 0.9, "label": 1, "email": "private@example.org"})
    monitor.store.close()
    assert not any(b"private@" in data for data in contents(tmp_path).values())


def test_blocks_are_reused_once_their_rows_are_past_every_window(tmp_path):
    monitor, blocks = Monitor(tmp_path, 8, labels={"horizon": "1d"}, windows=["1d"]), []
    for _ in range(24):
        monitor.predict(labelled(TEXTBOOK, f"{monitor.now}"))
        monitor.wait(DAY - 12 * HOUR)
        blocks.append(len(monitor.engine.ledger.state.layout.filled))
    assert blocks[-1] <= blocks[6] + 1
    assert monitor.report()["confusion"] == TEXTBOOK


def test_a_checkpoint_writes_only_the_pieces_that_changed_and_misses_none(tmp_path):
    def digests():
        return set(store._db.execute("SELECT digest FROM pieces"))

    state, keys = Checkpoint(), np.arange(100_000) << 20
    history = History(1, keys, keys % 7)
    state.models[ModelKey("m")] = ModelState(history)
    with DataDirectory(tmp_path) as store:
        store.save(state, ())
        before = digests()
        history.add(keys[-3:] + 1)
        store.save(state, ())
        assert (len(digests() - before), len(before - digests())) == (2, 2)
        loaded = store.load().models[ModelKey("m")].history
        assert (loaded.keys == history.keys).all() and (loaded.rows == history.rows).all()
        store._db.execute("DELETE FROM pieces WHERE digest = ?", min(digests()))
        with pytest.raises(StorageError, match="a piece of it is missing"):
            store.load()
