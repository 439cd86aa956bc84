"""What people do to a data directory from outside: restore it, delete it, or read it."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import chdir, closing

import pytest

from monitor.errors import StorageError
from monitor.storage.directory import DataDirectory
from monitor.storage.schema import FORMAT_VERSION
from tests.storage.fixtures import unpack
from tests.support.inprocess import Monitor
from tests.support.outside import program
from tests.support.rows import TEXTBOOK, labelled
from tests.support.served import request

CONFIG = {"data_dir": "data"}


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mode) for path in folder.iterdir()}


def times(served):
    """How many times the textbook's rows are held."""
    return served.scrape().cells(window="1h", threshold="0.5")["tp"] / TEXTBOOK["tp"]


@pytest.fixture
def restored(serve, tmp_path):
    """A stopped monitor's backup, unpacked over what a later run left when it was killed."""
    served = serve(CONFIG)
    served.predict(labelled(TEXTBOOK))
    assert served.stop() == 0
    subprocess.run([program("tar"), "-Scf", "backup.tar", "data"], cwd=tmp_path, check=True)
    served = serve(CONFIG)
    served.predict([row | {"weight": 2} for row in labelled(TEXTBOOK, "later")])
    served.kill()
    subprocess.run([program("tar"), "-xf", "backup.tar"], cwd=tmp_path, check=True)
    return tmp_path / "data"


def test_a_backup_restored_over_a_crash_opens_with_its_own_contents(restored, serve):
    served = serve(CONFIG)
    assert (times(served), len(served.logged("set aside"))) == (1, 1)
    served.predict([row | {"weight": 1} for row in labelled(TEXTBOOK, "later")])
    served.kill()
    served = serve(CONFIG)
    assert (times(served), served.logged("set aside")) == (2, [])


def test_a_newer_backup_restored_over_a_crash_is_refused_untouched(restored):
    log = (restored / "monitor.db-wal").rename(restored / "away")
    with closing(sqlite3.connect(restored / "monitor.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    log.rename(restored / "monitor.db-wal")
    before = contents(restored)
    with pytest.raises(StorageError, match=f"format version {FORMAT_VERSION + 1}"):
        DataDirectory(restored)
    assert contents(restored) == before


def test_a_deleted_directory_fails_posts_and_the_readiness_probe(serve, tmp_path):
    served = serve(CONFIG)
    served.predict({"id": "a", "score": 0.9})
    shutil.rmtree(tmp_path / "data")
    probe = request(served.url + "/-/ready")
    assert probe.status == 503
    for reply in (
        {"status": probe.status, **json.loads(probe.data)},
        served.label({"id": "a", "label": 1}),
        served.predict(labelled(TEXTBOOK)),
    ):
        assert reply["status"] == 503
        assert "monitor.db was deleted or replaced" in reply["error"]
        assert "restart" in reply["error"]


def test_a_directory_that_takes_the_place_of_an_open_one_is_left_alone(tmp_path):
    data, moved = tmp_path / "data", tmp_path / "moved"
    monitor = Monitor(data)
    monitor.predict(labelled(TEXTBOOK))
    shutil.copytree(data.rename(moved), data)
    before = contents(data)
    assert monitor.predict(labelled(TEXTBOOK, "more"))["status"] == 503
    with pytest.raises(StorageError, match="deleted or replaced"):
        monitor.engine.checkpoint()
    monitor.store.close()
    assert contents(data) == before


def test_a_moved_directory_keeps_its_rows_and_can_be_put_back(tmp_path):
    data, moved = tmp_path / "data", tmp_path / "moved"
    monitor = Monitor(data)
    data.rename(moved)
    assert monitor.predict(labelled(TEXTBOOK, "refused"))["status"] == 503
    moved.rename(data)
    assert monitor.predict(labelled(TEXTBOOK))["status"] == 200
    data.rename(moved)
    monitor.store.close()
    assert Monitor(moved).report()["confusion"] == TEXTBOOK


@pytest.mark.parametrize("is_new", [True, False])
def test_only_its_owner_can_read_the_database(tmp_path, is_new):
    if not is_new:
        unpack("1-killed", tmp_path)
    umask = os.umask(0o022)
    try:
        with chdir(tmp_path), DataDirectory(tmp_path):
            modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.glob("monitor.*")}
    finally:
        os.umask(umask)
    assert modes == {"monitor.db": 0o600, "monitor.db-wal": 0o600}
