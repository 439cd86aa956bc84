"""`report` on 1M predictions and 1M labels, beside NannyML and Evidently with a pandas join.

Each is a whole process, from its start to its answer. The peers run in an environment of their
own, named by PEERS_PYTHON, because they need older libraries.
"""

import csv
import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.tables import print_table
from benchmarks.workload import Shape, Workload, megabytes, scratch
from tests.support.served import COMMAND

PEER = Path(__file__).parent / "peers/batch_report.py"
REPEATS = 5


def timed(command):
    """Wall seconds, CPU seconds with those of any workers, and the output."""
    began, before = time.perf_counter(), os.times()
    done = subprocess.run(command, capture_output=True, check=True)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return time.perf_counter() - began, cpu, done.stdout


def peak_megabytes(command):
    """Of the command and its workers together, with the pages that they share counted once."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as main:
        pid = main.pid
        while main.poll() is None:
            # A process that has just ended has no file, or no such line in it.
            with suppress(OSError, StopIteration):
                workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                own = [megabytes(each, "Pss_Anon", "smaps_rollup") for each in [pid, *workers]]
                peak = max(peak, sum(own) + megabytes(pid, "RssFile"), megabytes(pid, "VmHWM"))
            time.sleep(0.005)
    return peak


def measure(command):
    """The least wall and CPU seconds, the peak megabytes and the output."""
    walls, cpus, printed = zip(*(timed(command) for _ in range(REPEATS)), strict=True)
    return min(walls), min(cpus), peak_megabytes(command), printed[0]


def write(workload, folder, suffix):
    paths = folder / f"predictions.{suffix}", folder / f"labels.{suffix}"
    for path, columns in zip(paths, (workload.predictions, workload.labels), strict=True):
        if suffix == "jsonl":
            path.write_bytes(b"\n".join(workload.lines(columns)))
        else:
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return paths


def ours(workload, predictions, labels, launcher=()):
    options = ["--predictions", predictions, "--labels", labels, "--segment", "region", "--json"]
    *costs, printed = measure([*launcher, *COMMAND, "report", *options])
    assert json.loads(printed)["models"]["default"]["confusion"] == workload.confusion
    return costs


def row(name, costs, comparison=""):
    wall, cpu, peak = costs
    return name, f"{wall:.2f}", f"{cpu:.2f}", round(peak), comparison


def rows(folder):
    workload = Workload(Shape("files"), 1_000_000)
    paths = write(workload, folder, "csv")
    yield row("`report`, 1M rows of CSV", own := ours(workload, *paths))
    for tool in ("NannyML", "Evidently") if (python := os.environ.get("PEERS_PYTHON")) else ():
        *theirs, printed = measure([python, PEER, tool, *paths])
        assert json.loads(printed) == workload.confusion
        wall, cpu, memory = (their / our for their, our in zip(theirs, own, strict=True))
        comparison = f"{wall:.1f}x by wall and {cpu:.1f}x by CPU, in {1 / memory:.2f} of the memory"
        yield row(f"{tool}, the same files", theirs, comparison)
    yield row("`report`, the same on one core", ours(workload, *paths, ["taskset", "-c", "0"]))
    for size, suffix, name in (
        (1_000_000, "jsonl", "1M rows of JSON Lines"),
        (100_000, "csv", "100,000 rows of CSV"),
        (1000, "csv", "1,000 rows of CSV"),
    ):
        workload = Workload(Shape("files"), size)
        yield row(f"`report`, {name}", ours(workload, *write(workload, folder, suffix)))
    yield row("`--help`", measure([*COMMAND, "--help"])[:3])


def main():
    with scratch() as folder:
        print_table(("Command", "Wall seconds", "CPU seconds", "Peak MB", "Ours is"), rows(folder))
