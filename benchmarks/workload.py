"""Predictions and labels in several shapes, and a way to post them and time the server."""

import http.client
import os
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np

from tests.support.served import Served

SPAN_SECONDS = 6 * 86400
WEEK = {"window": "7d", "threshold": "0.5"}


@dataclass(frozen=True)
class Shape:
    name: str
    integer_ids: bool = False
    iso_times: bool = False
    models: int = 1
    segment: bool = True
    shuffled: bool = False
    ignored_fields: int = 0

    @property
    def config(self):
        return {"segments": ["region"] * self.segment}


class Workload:
    """Six days of predictions, a tenth of them positive, each labelled within the hour."""

    def __init__(self, shape, size, seed=0):
        random = np.random.default_rng(seed)
        self.shape, self.size = shape, size
        label = random.random(size) < 0.1
        score = 1 / (1 + np.exp(-random.normal(np.where(label, 2.0, -3.0), 1.6)))
        made = (time.time() - 3600 - SPAN_SECONDS * np.sort(random.random(size))[::-1]).round(3)
        known = (made + 3600 * random.random(size)).round(3)
        flagged = score >= 0.5
        cells = {
            "tp": flagged & label,
            "fp": flagged & ~label,
            "fn": ~flagged & label,
            "tn": ~flagged & ~label,
        }
        self.confusion = {cell: int(rows.sum()) for cell, rows in cells.items()}
        ids = list(range(10**9, 10**9 + size))
        if not shape.integer_ids:
            ids = [
                str(uuid.UUID(bytes=each))
                for each in np.frombuffer(random.bytes(16 * size), "V16").tolist()
            ]
        self.predictions = {"id": ids, "score": score.tolist(), "time": made.tolist()}
        self.predictions["region"] = random.choice(
            ["eu", "us", "apac", "latam", "mea"], size
        ).tolist()
        if shape.models > 1:
            self.predictions["model"] = [
                f"model-{n}" for n in random.integers(shape.models, size=size)
            ]
        for n in range(shape.ignored_fields):
            self.predictions[f"feature_{n}"] = random.random(size).round(4).tolist()
        order = (random.permutation(size) if shape.shuffled else np.argsort(known)).tolist()
        self.labels = {
            "id": [ids[n] for n in order],
            "label": label[order].astype(int).tolist(),
            "time": known[order].tolist(),
        }

    def lines(self, columns, iso_times=None):
        if self.shape.iso_times if iso_times is None else iso_times:
            times = [
                datetime.fromtimestamp(each, UTC).isoformat(timespec="milliseconds")
                for each in columns["time"]
            ]
            columns = columns | {"time": times}
        return [
            msgspec.json.encode(dict(zip(columns, row, strict=True)))
            for row in zip(*columns.values(), strict=True)
        ]

    def bodies(self, rows):
        """By route, in batches of this many rows."""
        found = {}
        for path, columns in (("/v1/predictions", self.predictions), ("/v1/labels", self.labels)):
            lines = self.lines(columns)
            found[path] = [b"\n".join(lines[n : n + rows]) for n in range(0, len(lines), rows)]
        return found


@contextmanager
def scratch():
    """On a real disk: a temporary folder may be in memory, where syncing is free."""
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=Path.cwd()) as folder:
        yield Path(folder)


def post_all(address, path, bodies, connections=1):
    def post(own):
        connection = http.client.HTTPConnection(address, timeout=300)
        for body in own:
            connection.request("POST", path, body)
            response = connection.getresponse()
            reply = response.read()
            assert response.status == 200, reply

    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(post, (bodies[n::connections] for n in range(connections))))


@contextmanager
def timed_meanwhile(action, every):
    """Repeats it in a thread, and yields a list that fills with the seconds that each one took."""
    seconds, stopping = [], threading.Event()

    def repeat():
        while not stopping.wait(every):
            began = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - began)

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield seconds
        finally:
            stopping.set()
        repeating.result()


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid, key, file="status"):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key + ":")) * 1024 / 1e6


def total_cells(served):
    total = dict.fromkeys(("tp", "fp", "fn", "tn"), 0)
    for sample in served.scrape().all("classifier_confusion_matrix", **WEEK):
        total[sample.labels["cell"]] += sample.value
    return total


def time_server(workload, send, config=None):
    """CPU and wall seconds to take the workload and count it for a scrape, which must be right."""
    with scratch() as folder, Served(folder, workload.shape.config | (config or {})) as served:
        cpu, began = cpu_seconds(served.process.pid), time.perf_counter()
        send(served, folder)
        assert total_cells(served) == workload.confusion
        return cpu_seconds(served.process.pid) - cpu, time.perf_counter() - began
