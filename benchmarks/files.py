"""`report`, `evaluate` and `backfill` on 1M rows, beside NannyML and Evidently; followed files.

A command is timed as a whole process, from its start to its answer. The peers join with pandas, and
run in an environment of their own, named by PEERS_PYTHON, because they need older libraries.
"""

import csv
import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import polars as pl

import monitor
from benchmarks.tables import print_table
from benchmarks.workload import Shape, Workload, cpu_seconds, megabytes, scratch, total_cells
from tests.support.served import COMMAND, Served, eventually

PEER = Path(__file__).parent / "peers/batch_report.py"
REPEATS = 5
PEERS_PYTHON = os.environ.get("PEERS_PYTHON")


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


def measure(command, repeats=REPEATS):
    """The least wall and CPU seconds, the peak megabytes and the output."""
    walls, cpus, printed = zip(*(timed(command) for _ in range(repeats)), strict=True)
    return min(walls), min(cpus), peak_megabytes(command), printed[0]


def write(workload, folder, suffix):
    paths = folder / f"predictions.{suffix}", folder / f"labels.{suffix}"
    for path, columns in zip(paths, (workload.predictions, workload.labels), strict=True):
        if suffix == "jsonl":
            path.write_bytes(b"\n".join(workload.lines(columns)))
        elif suffix == "parquet":
            pd.DataFrame(columns).to_parquet(path)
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


def beside_peers(workload, paths, form, tools):
    yield row(f"`report`, 1M rows of {form}", own := ours(workload, *paths))
    for tool in tools if PEERS_PYTHON else ():
        *theirs, printed = measure([PEERS_PYTHON, PEER, tool, *paths])
        assert json.loads(printed) == workload.confusion
        wall, cpu, memory = (their / our for their, our in zip(theirs, own, strict=True))
        comparison = f"{wall:.1f}x by wall and {cpu:.1f}x by CPU, in {1 / memory:.2f} of the memory"
        yield row(f"{tool}, the same files", theirs, comparison)


def backfill(predictions, labels):
    options = ["--predictions", predictions, "--labels", labels, "--segment", "region"]
    *costs, printed = measure([*COMMAND, "backfill", *options], repeats=2)
    assert printed.endswith(b"# EOF\n")
    lines = printed.count(b"\n")
    return row(f"`backfill` of the CSV files' six days, {lines / 1e6:.1f}M lines", costs)


def commands(workload, folder):
    paths = write(workload, folder, "csv")
    yield from beside_peers(workload, paths, "CSV", ("NannyML", "Evidently"))
    yield row("`report`, the same on one core", ours(workload, *paths, ["taskset", "-c", "0"]))
    yield from beside_peers(workload, write(workload, folder, "parquet"), "Parquet", ["NannyML"])
    yield backfill(*paths)
    for size, suffix, name in (
        (1_000_000, "jsonl", "1M rows of JSON Lines"),
        (100_000, "csv", "100,000 rows of CSV"),
        (1000, "csv", "1,000 rows of CSV"),
    ):
        workload = Workload(Shape("files"), size)
        yield row(f"`report`, {name}", ours(workload, *write(workload, folder, suffix)))
    yield row("`--help`", measure([*COMMAND, "--help"])[:3])


def frames(workload, folder):
    """One frame whose rows carry their labels. Neither tool is given the segment."""
    labels = pd.DataFrame(workload.labels)[["id", "label"]]
    frame = pd.DataFrame(workload.predictions).merge(labels, on="id")
    frame["time"] = pd.to_datetime(frame["time"], unit="s")
    theirs = None
    if PEERS_PYTHON:
        frame.to_parquet(path := folder / "joined.parquet")
        wall, theirs, confusion = json.loads(timed([PEERS_PYTHON, PEER, "NannyML", path])[2])
        assert confusion == workload.confusion
        yield "NannyML, pandas", f"{wall:.2f}", f"{theirs:.2f}", ""
    for name, table in (("pandas", frame), ("polars", pl.from_pandas(frame))):
        turns = []
        for _ in range(3):
            wall, cpu = time.perf_counter(), time.process_time()
            found = monitor.evaluate(table)
            turns.append((time.perf_counter() - wall, time.process_time() - cpu))
            assert found.to_dict()["models"]["default"]["confusion"] == workload.confusion
        wall, cpu = map(min, zip(*turns, strict=True))
        share = f"{cpu / theirs:.2f}" if theirs else ""
        yield f"`evaluate`, {name}", f"{wall:.2f}", f"{cpu:.2f}", share


def followed(count):
    """Files of one row under the same header of 2 kB, which were there before the monitor."""
    header = ",".join(["id", "score", "label", *(f"feature_number_{n}" for n in range(100))])
    with scratch() as folder:
        for number in range(count):
            path = folder / f"{number}.csv"
            path.write_text(f"{header}\nr{number},0.9,1{',0' * 100}\n")
            os.utime(path, (time.time() - 60,) * 2)
        config = {"sources": [{"predictions": "*.csv"}], "labels": {"delay": "0s"}}
        with Served(folder, config) as served:
            before = cpu_seconds(served.process.pid)
            eventually(lambda: time.sleep(0.25) or total_cells(served)["tp"] == count, 600)
            cpu = cpu_seconds(served.process.pid) - before
    return f"{count:,}", f"{cpu:.2f}", f"{1000 * cpu / count:.1f}"


def main():
    workload, times = Workload(Shape("files"), 1_000_000), ("Wall seconds", "CPU seconds")
    with scratch() as folder:
        print_table(("Command", *times, "Peak MB", "Ours is"), commands(workload, folder))
        print_table(("1M rows in memory", *times, "Of NannyML's CPU"), frames(workload, folder))
    print_table(("Followed files", "CPU seconds", "ms a file"), map(followed, (500, 2000, 8000)))
