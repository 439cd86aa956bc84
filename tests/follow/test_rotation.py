"""Rows here have no ids, so one that was read twice would count twice."""

import gzip
import random
from itertools import count

import pytest

from monitor.inputs.follow import marks
from monitor.inputs.follow.fingerprint import fits_edges
from tests.support.rows import cells, json_lines

_numbers = count()


def rows(size):
    return json_lines({"score": 0.9, "label": 1, "n": next(_numbers)} for _ in range(size))


def rename(files, to):
    files.rename("app.log", to)
    files.write("app.log", b"")


def copytruncate(files, to):
    files.write(to, files.read("app.log"))
    files.write("app.log", b"")


def compress(files, name):
    files.write(f"{name}.gz", gzip.compress(files.read(name)))
    files.remove(name)


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize("rotate", [rename, copytruncate])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
def test_two_rotations_between_looks_lose_and_repeat_nothing(
    follow, pattern, rotate, compressed, stopped
):
    files = follow({"predictions": pattern})
    files.write("app.log", rows(50))
    assert files.confusion() == cells(tp=50)
    for name in ("app.log.2", "app.log-20260216"):
        files.append("app.log", rows(70))
        rotate(files, name)
        if compressed:
            compress(files, name)
    files.append("app.log", rows(3))
    if stopped:
        files.restart()
    assert files.confusion() == cells(tp=193)
    files.restart()
    assert files.confusion() == cells(tp=193)


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_writes_rotations_and_crashes_counts_each_row_once(follow, seed):
    chance, written, plain = random.Random(seed), 0, []
    files = follow({"predictions": chance.choice(["app.log", "app.log*"])})
    files.write("app.log", b"")
    files.catch_up()
    for step in range(60):
        action = chance.choice(["write", "write", "look", "look", "rotate", "compress", "crash"])
        if action == "write":
            text = rows(size := chance.choice([1, 2, 40]))
            written, cut = written + size, chance.randrange(len(text))
            files.append("app.log", text[:cut])
            files.catch_up(chance.choice([0, 1]))
            files.append("app.log", text[cut:])
        elif action == "look":
            files.catch_up(chance.choice([0.3, 3]))
        elif action == "rotate":
            plain.append(f"app.log.{step}")
            chance.choice([rename, copytruncate])(files, plain[-1])
        elif action == "compress" and plain:
            compress(files, plain.pop(0))
        elif action == "crash":
            files.restart()
    assert (files.confusion(), files.rejected()) == (cells(tp=written), 0)


def test_a_writer_may_go_on_with_the_renamed_file(follow):
    files = follow()
    files.write("app.log", rows(2))
    files.catch_up()
    rename(files, "app.old")
    files.append("app.log", rows(1))
    files.catch_up()
    files.append("app.old", rows(4))
    assert files.confusion() == cells(tp=7)


def test_rotations_from_before_the_first_start_are_not_read(follow):
    files = follow()
    files.write("app.log.1", rows(9))
    files.write("app.log", rows(2))
    assert [files.confusion() for _ in range(2)] == [cells(tp=2)] * 2


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize("size", [2, 500])
def test_rows_read_between_the_copy_and_the_truncation_do_not_make_the_copy_new(
    follow, pattern, size
):
    files = follow({"predictions": pattern})
    files.write("app.log", rows(size))
    files.catch_up()
    copy = files.read("app.log") + (unread := rows(1))
    files.write("app.log.1", copy[:10])
    files.append("app.log", unread + rows(3))
    files.catch_up()
    files.append("app.log.1", copy[10:])
    files.write("app.log", rows(1))
    assert files.confusion() == cells(tp=size + 5)
    compress(files, "app.log.1")
    assert files.confusion() == cells(tp=size + 5)


def test_a_copy_under_way_is_waited_for(follow):
    files = follow({"predictions": "*.jsonl"})
    files.write("monday.jsonl", monday := rows(100))
    files.catch_up()
    files.write("tuesday.jsonl", monday[:2000])
    files.catch_up()
    files.append("tuesday.jsonl", monday[2000:] + rows(5))
    assert files.confusion() == cells(tp=105)


@pytest.mark.parametrize("refill", [0, 45_000])
def test_a_truncation_in_the_middle_of_a_backlog_loses_nothing(follow, refill):
    files = follow()
    files.write("app.log", rows(40_000))
    assert files.source.poll() == 0
    copytruncate(files, "app.log.1")
    files.append("app.log", rows(refill))
    files.catch_up()
    assert (files.confusion(), files.rejected()) == (cells(tp=40_000 + refill), 0)


def test_a_crash_in_the_middle_of_a_backlog_repeats_nothing(follow):
    files = follow()
    files.write("app.log", rows(40_000))
    assert files.source.poll() == 0
    files.restart()
    assert files.confusion() == cells(tp=40_000)


@pytest.mark.parametrize("size", [1, 5, 9])
def test_a_truncated_or_rewritten_file_is_read_from_its_start(follow, size):
    files = follow()
    files.write("app.log", rows(5))
    files.catch_up()
    files.write("app.log", rows(size))
    assert files.confusion() == cells(tp=5 + size)


def test_overlapping_patterns_read_a_file_once(follow):
    files = follow({"predictions": "app.log"}, {"predictions": "*.log"})
    files.write("app.log", rows(40_000))
    files.catch_up()
    assert files.confusion() == cells(tp=40_000)


def test_a_reload_that_widens_the_pattern_reads_only_the_new_files(follow):
    files = follow()
    files.write("app.log", rows(2))
    files.write("other.log", rows(3))
    files.catch_up()
    files.reload([{"predictions": "*.log"}])
    assert files.confusion() == cells(tp=5)


def test_marks_go_a_week_after_their_files_and_never_before(follow):
    files = follow({"predictions": "*.log"}, windows=["30d"])
    for name in ("kept.log", "gone.log"):
        files.write(name, rows(1))
    files.catch_up()
    files.remove("gone.log")
    files.catch_up()
    assert len(files.monitor.engine.state.marks) == 2
    files.catch_up(8 * 86400)
    files.restart()
    assert (files.confusion(), len(files.monitor.engine.state.marks)) == (cells(tp=2), 1)


def wide(number, rows=1):
    header = ",".join([*(f"feature_{n}" for n in range(150)), "score", "label"])
    return (
        header + "".join(f"\n{number},{n}{',0' * 148},0.9,1" for n in range(rows)) + "\n"
    ).encode()


def test_files_that_share_a_long_header_are_not_compared_with_each_other(follow, monkeypatch):
    compared = []
    monkeypatch.setattr(marks, "fits_edges", lambda *both: compared.append(1) or fits_edges(*both))
    files = follow({"predictions": "*.csv"})
    for number in range(30):
        files.write(f"{number}.csv", wide(number))
    assert (files.confusion(), compared) == (cells(tp=30), [])
    files.restart()
    files.write("longer copy.csv", wide(7, rows=2))
    assert (files.confusion(), compared) == (cells(tp=31), [1])


def test_a_copy_under_way_is_waited_for_once_it_is_past_the_header(follow):
    files, whole = follow({"predictions": "*.csv"}), wide(0, rows=20)
    files.write("first.csv", whole)
    files.catch_up(6)
    files.write("copy.csv", wide(0, rows=5))
    files.catch_up(1)
    files.write("copy.csv", whole)
    assert files.confusion() == cells(tp=20)
