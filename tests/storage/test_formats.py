"""Data that any release has stored must open whole in every later one."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing

import msgspec
import pytest

from monitor.clock import HOUR, SECOND
from monitor.engine.intake import Intake
from monitor.inputs.follow.files import FollowedFiles
from monitor.inputs.sql.source import SqlSource
from monitor.storage import codec, schema
from tests.storage.fixtures import VERSIONS, summary_of, unpack
from tests.support.inprocess import Monitor
from tests.support.rows import TEXTBOOK, cells

RECORDS = {
    "SELECT state FROM checkpoint": schema.Checkpoint,
    "SELECT delta FROM journal": schema.Delta,
    "SELECT scores FROM archive": schema.Scores,
}
STORED = schema.Stored.__subclasses__()


@pytest.fixture(params=VERSIONS)
def killed(request, tmp_path):
    expected = unpack(f"{request.param}-killed", tmp_path)
    with chdir(tmp_path):
        yield Monitor(tmp_path, now=expected["now"], **expected["settings"]), expected


def test_counts_baselines_and_alarms_are_as_they_were_left(killed):
    monitor, expected = killed
    assert summary_of(monitor) == expected["summary"]
    alarm, delay = (
        monitor.report(model="spam")["alarm"],
        monitor.report(model="quick")["label_delay"],
    )
    assert alarm["reference_recall"] == pytest.approx(0.9, abs=0.01)
    # Version 1 kept its waits more coarsely, and they are rounded up.
    assert (delay["source"], 3400 < delay["seconds"] <= 7200) == ("learned", True)
    monitor.engine.checkpoint()
    monitor.crash_and_restart()
    assert summary_of(monitor) == expected["summary"]


def test_waiting_rows_are_still_joined(killed):
    monitor, _ = killed
    monitor.predict({"id": "early", "model": "spam", "score": 0.1})
    monitor.label({"id": "waiting", "label": 1})
    fates = [monitor.find(id)[0]["fate"] for id in ("early", "waiting", "claimed")]
    assert fates == ["fn", "tp", "fn"]


def test_followed_files_without_ids_are_read_on_and_not_again(killed, tmp_path):
    monitor, _ = killed
    with (tmp_path / "logs/b.csv").open("a") as file:
        file.write("0.9,0,,r0\n")
    with closing(FollowedFiles(Intake(monitor.shards, lambda work: work()))) as source:
        for _ in range(10):
            monitor.now += 10 * SECOND
            source.poll()
    assert monitor.report("7d", "logged")["confusion"] == cells(tp=3010, fn=7, fp=1)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_kafka_partition_keeps_its_counts_and_offsets(version, tmp_path):
    expected = unpack(f"{version}-kafka", tmp_path)
    monitor = Monitor(tmp_path / "partition-0", now=expected["now"] + HOUR)
    assert monitor.report()["confusion"] == {cell: 2 * n for cell, n in TEXTBOOK.items()}
    found = {kind: (at.topic, at.offset) for kind, at in monitor.engine.state.bookmarks.items()}
    assert found == {kind: (topic, 2000) for kind, topic in expected["topics"].items()}


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_query_without_ids_is_read_on_and_not_again(version, tmp_path, monkeypatch):
    monkeypatch.setenv("SCORES_URL", "sqlite:///scores.db")
    expected = unpack(f"{version}-sql", tmp_path)
    with chdir(tmp_path), closing(sqlite3.connect("scores.db", isolation_level=None)) as db:
        db.execute("insert into scores select 0.9, 0, max(written) from scores")
        monitor = Monitor(tmp_path, now=expected["now"], **expected["settings"])
        source = SqlSource(Intake(monitor.shards, lambda work: work()))
        source.read(*source.queries)
    assert monitor.report("7d")["confusion"] == cells(tp=12_010, fp=1)


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_removal_that_a_crash_cut_short_is_finished(version, tmp_path):
    expected = unpack(f"{version}-removing", tmp_path)
    erased, forgotten, sampled = (
        Monitor(tmp_path / name, now=expected["now"], **expected["settings"])
        for name in ("erase", "forget", "sample")
    )
    assert erased.report()["amount"]["confusion"] == cells(tp=4.5, fn=1.5)
    assert [each["id"] for each in erased.misses()] == ["fn1"]
    assert (list(erased.models()), list(forgotten.models())) == (["default", "old"], ["default"])
    traffic = sampled.scrape().value(
        "classifier_predictions_total", model="default", flagged="true"
    )
    assert traffic == 4


@pytest.mark.parametrize("version", [each for each in VERSIONS if int(each) >= 3])
def test_versions_and_a_rollback_are_as_they_were_left(version, tmp_path):
    expected = unpack(f"{version}-releases", tmp_path)
    report = Monitor(tmp_path, now=expected["now"], **expected["settings"]).report()
    assert [(e["version"], e["predictions"]) for e in report["versions"]] == [
        ("v1", 4321),
        ("v2", 480),
    ]
    assert {(each["version"], each["withdrawn"]) for each in report["alarms"]} == {("v2", True)}


def test_reused_blocks_and_weighted_rows_open_from_version_1(tmp_path):
    expected = unpack("1", tmp_path)
    settings = {
        "segments": ["region"],
        "labels": {"horizon": "5d", "assume_negative_after": "2d"},
        "models": {"pets": {"classes": ["cat", "dog"]}},
    }
    monitor = Monitor(tmp_path, now=expected["now"], **settings)
    spam, pets = (monitor.report("7d", name) for name in ("spam", "pets"))
    assert expected["summary"] == {
        "confusion": spam["confusion"],
        "segments": {key: each["confusion"] for key, each in spam["segments"]["region"].items()},
        "baseline": spam["baseline"]["confusion"],
        "alarm": {key: spam["alarm"][key] for key in ("time", "began")},
        "settled": spam["settled"],
        "cats": pets["classes"]["cat"]["confusion"],
        "misses": [each["id"] for each in monitor.misses("spam")[:3]],
        "accepted": monitor.scrape().events("prediction", "accepted"),
    }
    assert monitor.find("23-tp0")[0]["fate"] == "fp"


@pytest.mark.parametrize("stored", STORED, ids=lambda each: each.__name__)
def test_no_stored_field_has_a_default(stored):
    assert all(field.required for field in msgspec.structs.fields(stored))


def fields_with_values(value):
    if isinstance(value, schema.Stored):
        for name, each in msgspec.structs.asdict(value).items():
            if each and not (isinstance(each, tuple) and len(each) == 5 and not each[-1]):
                yield type(value), name
            yield from fields_with_values(each)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from fields_with_values(each)


def test_the_current_fixtures_give_every_stored_field_a_value(tmp_path):
    """So a field that is renamed, added or dropped without a migration fails to open them."""
    for name in ("killed", "kafka", "sql", "removing", "releases"):
        unpack(f"{schema.FORMAT_VERSION}-{name}", tmp_path / name)
    seen = set()
    for path in tmp_path.rglob("monitor.db"):
        with closing(sqlite3.connect(path)) as db:
            for query, stored in RECORDS.items():
                for (blob,) in db.execute(query):
                    record = msgspec.msgpack.decode(codec.unseal(blob), type=stored)
                    seen.update(fields_with_values(record))
    assert seen == {(stored, name) for stored in STORED for name in stored.__struct_fields__}


# Ends the process as the n-th statement of the opening begins.
DIES_WHILE_OPENING = """
import itertools, os, pathlib, sqlite3, sys
from monitor.storage.directory import DataDirectory
connect, count = sqlite3.connect, itertools.count(1)
def traced(*args, **options):
    db = connect(*args, **options)
    db.set_trace_callback(lambda _: next(count) == int(sys.argv[2]) and os._exit(9))
    return db
sqlite3.connect = traced
DataDirectory(pathlib.Path(sys.argv[1]))
"""


def test_a_crash_at_any_point_of_a_migration_spoils_nothing(tmp_path):
    expected, crashes = unpack("1-killed", tmp_path / "released"), 0
    for statement in range(6, 1000, 3):
        folder = shutil.copytree(tmp_path / "released", tmp_path / str(statement))
        opening = [sys.executable, "-c", DIES_WHILE_OPENING, folder, str(statement)]
        if not subprocess.run(opening).returncode:
            break
        crashes += 1
        with chdir(folder):
            monitor = Monitor(folder, now=expected["now"], **expected["settings"])
            assert summary_of(monitor) == expected["summary"]
        monitor.store.close()
        shutil.rmtree(folder)
    assert crashes > 5
