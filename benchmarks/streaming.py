"""Beside river at 101 thresholds, and beside FastAPI at one event a request."""

import asyncio
import subprocess
import time

import orjson
import uvloop
from river import metrics, utils

from benchmarks.ingest import PLAIN, in_large_batches
from benchmarks.tables import print_table
from benchmarks.workload import Workload, cpu_seconds, time_server
from tests.support.scrape import Scrape
from tests.support.served import COMMAND, eventually, free_port, request

THRESHOLDS = [step / 100 for step in range(101)]
CONNECTIONS = 64


def river_rate(workload):
    matrices = {
        each: utils.Rolling(metrics.ConfusionMatrix, window_size=workload.size)
        for each in THRESHOLDS
    }
    predictions, labels = workload.lines(workload.predictions), workload.lines(workload.labels)
    began = time.process_time()
    scores = {row["id"]: row["score"] for row in map(orjson.loads, predictions)}
    for row in map(orjson.loads, labels):
        score = scores.pop(row["id"])
        for threshold, matrix in matrices.items():
            matrix.update(bool(row["label"]), score >= threshold)
    seconds = time.process_time() - began
    assert matrices[0.5].true_positives(True) == workload.confusion["tp"]
    return 2 * workload.size / seconds


def one_at_a_time(workload, address):
    """A bare client, so that it leaves the server the processor."""

    async def post(path, bodies):
        reader, writer = await asyncio.open_connection(*address.split(":"))
        head = f"POST {path} HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n"
        for body in bodies:
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            assert (await reader.readuntil(b"}")).lstrip().startswith(b"HTTP/1.1 200")
        writer.close()

    async def send():
        for path, bodies in workload.bodies(1).items():
            await asyncio.gather(*(post(path, bodies[n::CONNECTIONS]) for n in range(CONNECTIONS)))

    uvloop.run(send())


def time_fastapi(workload):
    port = free_port()
    options = ["--port", str(port), "--log-level", "warning", "--no-access-log"]
    app = "benchmarks.peers.fastapi_counters:app"
    with subprocess.Popen([COMMAND[0], "-m", "uvicorn", app, *options]) as server:

        def scrape():
            try:
                return Scrape(request(f"http://127.0.0.1:{port}/metrics").data.decode())
            except OSError:
                return None

        try:
            eventually(scrape)
            cpu, began = cpu_seconds(server.pid), time.perf_counter()
            one_at_a_time(workload, f"127.0.0.1:{port}")
            assert scrape().cells("cells_total") == workload.confusion
            return cpu_seconds(server.pid) - cpu, time.perf_counter() - began
        finally:
            server.terminate()


def row(work, peer, theirs, ours):
    return work, peer, f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.1f}x"


def rows():
    workload = Workload(PLAIN, 1_000_000)
    cpu, _ = time_server(workload, in_large_batches(workload)[0], {"thresholds": THRESHOLDS})
    yield row(
        "101 thresholds, by CPU",
        "river",
        river_rate(Workload(PLAIN, 20_000)),
        2 * workload.size / cpu,
    )

    workload = Workload(PLAIN, 30_000)
    turns = [
        (
            *time_fastapi(workload),
            *time_server(workload, lambda served, _: one_at_a_time(workload, served.address)),
        )
        for _ in range(3)
    ]
    rates = [2 * workload.size / min(seconds) for seconds in zip(*turns, strict=True)]
    for clock, theirs, ours in zip(("CPU", "wall"), rates[:2], rates[2:], strict=True):
        yield row(f"One event a request, 64 connections, by {clock}", "FastAPI", theirs, ours)


def main():
    print_table(("Work", "Peer", "Peer's events a second", "Ours", "Ratio"), rows())
