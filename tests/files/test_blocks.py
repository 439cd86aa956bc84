"""A large file gives the same rows, lines and messages on any number of cores."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys

import pytest

from monitor.forked import shared_map
from tests.support.rows import cells, json_lines
from tests.support.served import eventually

# The threads are those of pytest-xdist, and of libraries that other tests import.
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")

ROWS = 3000
REPORT = "report --predictions p --json"
BAD_ROWS = (5, 1400, 2990)


def rows(note=lambda n: ""):
    chance = random.Random(1)
    return [
        {
            "id": f"r{n}",
            "score": "high" if n in BAD_ROWS else round(chance.random(), 3),
            "label": n % 2,
            "note": note(n),
        }
        for n in range(ROWS)
    ]


def as_csv(rows):
    return "id,score,label,note\n" + "".join(f"{','.join(map(str, r.values()))}\n" for r in rows)


def confusion(rows):
    found = cells()
    for row in (row for n, row in enumerate(rows) if n not in BAD_ROWS):
        flagged = row["score"] >= 0.5
        found[("t" if flagged == row["label"] else "f") + ("p" if flagged else "n")] += 1
    return found


@pytest.fixture
def on_cores(cli, monkeypatch):
    """Runs a command with small blocks, and counts how many of them workers were given."""
    monkeypatch.setattr("monitor.inputs.files.text._CSV_BLOCK", 2000)
    monkeypatch.setattr("monitor.inputs.files.text._JSON_BLOCK", 5000)

    def run(cores, content, command=REPORT, mishap=lambda: None):
        def counted(work, items, cores, warn):
            run.forked = len(items)

            def with_mishap(item):
                if item == items[5] and multiprocessing.parent_process():
                    mishap()
                return work(item)

            return shared_map(with_mishap, items, cores, warn)

        run.forked = 0
        monkeypatch.setattr("monitor.commands.replaying.usable_cores", lambda: cores)
        monkeypatch.setattr("monitor.inputs.files.blocks.shared_map", counted)
        return cli(command, {"p": content})

    return run


FILES = {
    "csv": (as_csv(rows()).encode(), lambda row: row + 2),
    "utf-16": (as_csv(rows()).encode("utf-16"), lambda row: row + 2),
    "json lines": (json_lines(rows()), lambda row: row + 1),
    "cells over several lines, which read as rows from within": (
        as_csv(rows(lambda n: '"x\nfake,1,1,\nfake,1,1,"' * (n >= 1000))).encode(),
        lambda row: row + 2 + 2 * max(row - 1000, 0),
    ),
}


@pytest.mark.parametrize(("content", "line_of"), FILES.values(), ids=FILES)
def test_counts_and_lines_do_not_depend_on_the_cores(on_cores, content, line_of):
    alone, shared = on_cores(1, content), on_cores(3, content)
    assert on_cores.forked > 10
    assert (shared.status, shared.err, shared.models) == (alone.status, alone.err, alone.models)
    assert shared.models["default"]["confusion"] == confusion(rows())
    assert [line.partition(":")[0] for line in shared.err.splitlines()[:3]] == [
        f"p, line {line_of(row)}" for row in BAD_ROWS
    ]
    assert not multiprocessing.active_children()


def test_a_fault_that_a_worker_meets_is_reported_as_usual(on_cores):
    dates = ["2026-01-01"] * 2000 + ["03/04/2026"] * 1000
    content = "score,label,time\n" + "".join(f"0.9,1,{date}\n" for date in dates)
    alone, shared = on_cores(1, content), on_cores(2, content)
    assert on_cores.forked
    assert (shared.status, shared.err) == (alone.status, alone.err)
    assert "is ambiguous" in shared.err


@pytest.mark.parametrize(
    ("mishap", "said"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "was ended by signal 9"),
        (lambda: bytes(1 << 62), "raised MemoryError()"),
    ],
)
def test_a_worker_that_fails_is_reported_and_no_row_is_lost(on_cores, mishap, said):
    done = on_cores(2, as_csv(rows()), mishap=mishap)
    assert f"p: a worker {said}, so the rest is done on one core" in done.err
    assert done.models["default"]["confusion"] == confusion(rows())


def test_a_worker_that_cannot_start_is_reported(monkeypatch):
    def refuse():
        raise BlockingIOError(11, "Resource temporarily unavailable")

    monkeypatch.setattr(os, "fork", refuse)
    said = []
    assert list(shared_map(str, [1, 2], 2, said.append)) == ["1", "2"]
    assert said[0].startswith("a worker could not start (Resource temporarily unavailable)")


def test_a_worker_can_warn_though_the_progress_bar_was_being_drawn_at_the_fork():
    script = (
        "import signal, threading, warnings\n"
        "from rich.console import Console\n"
        "from rich.progress import Progress\n"
        "from monitor.forked import shared_map\n"
        "def work(n):\n"
        "    signal.alarm(20)\n"
        "    warnings.warn('said in a worker')\n"
        "bar = Progress(console=Console(stderr=True, force_terminal=True), auto_refresh=False)\n"
        "bar.start()\n"
        "drawing = threading.Thread(target=bar.live._lock.acquire)\n"
        "drawing.start()\n"
        "drawing.join()\n"
        "list(shared_map(work, [1, 2], 2, print))\n"
    )
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert (done.returncode, done.stderr.count(b"said in a worker")) == (0, 2)


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import os, time\n"
        "from monitor.forked import shared_map\n"
        "results = shared_map(lambda _: (os.getpid(), bytes(1 << 20)), range(100), 2, print)\n"
        "print(next(results)[0], next(results)[0], flush=True)\n"
        "time.sleep(100)\n"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert len(set(parent.stdout.readline().split())) == 2
        parent.kill()
        # The workers hold this pipe too, so it ends only when they have.
        os.set_blocking(parent.stdout.fileno(), False)
        assert eventually(lambda: parent.stdout.read() == b"")
