"""`report` on 1M predictions and 1M labels, beside NannyML and Evidently with a pandas join.

Each is a whole process, from its start to its answer. The peers run in an environment of their
own, named by PEERS_PYTHON, because they need older libraries.
"""

import csv
import json
import os
import subprocess
import time
from pathlib import Path

from tests.benchmarks.tables import print_table
from tests.benchmarks.workload import Shape, Workload, scratch
from tests.support.served import COMMAND

PEER = Path(__file__).parent / "peers/batch_report.py"
# A child's peak memory starts from its parent's, so a small process stands in between.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


def measure(command, repeats=3):
    """The least wall seconds, the peak megabytes and the output."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        done = subprocess.run(
            [COMMAND[0], "-c", MEASURE, *command], capture_output=True, check=True
        )
        seconds.append(time.perf_counter() - began)
    return min(seconds), int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout


def write(workload, folder, suffix):
    paths = folder / f"predictions.{suffix}", folder / f"labels.{suffix}"
    for path, columns in zip(paths, (workload.predictions, workload.labels), strict=True):
        if suffix == "jsonl":
            path.write_bytes(b"\n".join(workload.lines(columns)))
        else:
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return paths


def ours(workload, predictions, labels):
    options = ["--predictions", predictions, "--labels", labels, "--segment", "region", "--json"]
    seconds, megabytes, printed = measure([*COMMAND, "report", *options])
    assert json.loads(printed)["models"]["default"]["confusion"] == workload.confusion
    return seconds, megabytes


def rows(folder):
    workload = Workload(Shape("files"), 1_000_000)
    paths = write(workload, folder, "csv")
    seconds, megabytes = ours(workload, *paths)
    yield "`report`, 1M rows of CSV", f"{seconds:.2f}", round(megabytes), ""
    for tool in ("NannyML", "Evidently") if (python := os.environ.get("PEERS_PYTHON")) else ():
        theirs, their_megabytes, printed = measure([python, PEER, tool, *paths])
        assert json.loads(printed) == workload.confusion
        ratios = (
            f"{theirs / seconds:.1f}x as fast, in {megabytes / their_megabytes:.2f} of the memory"
        )
        yield f"{tool}, the same files", f"{theirs:.2f}", round(their_megabytes), ratios
    for size, suffix, name in (
        (1_000_000, "jsonl", "1M rows of JSON Lines"),
        (100_000, "csv", "100,000 rows of CSV"),
        (1000, "csv", "1,000 rows of CSV"),
    ):
        workload = Workload(Shape("files"), size)
        seconds, megabytes = ours(workload, *write(workload, folder, suffix))
        yield f"`report`, {name}", f"{seconds:.2f}", round(megabytes), ""
    seconds, megabytes, _ = measure([*COMMAND, "--help"])
    yield "`--help`", f"{seconds:.2f}", round(megabytes), ""


def main():
    with scratch() as folder:
        print_table(("Command", "Wall seconds", "Peak MB", "Ours is"), rows(folder))
