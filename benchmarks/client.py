"""What the client costs a model server: one call, and the example's latency."""

import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from monitor.client import Client, Stats
from tests.client.example import spam_server
from tests.support.served import Served

CALLS, REPEATS, REQUESTS, WARM_UP = 100_000, 5, 3000, 200


def app_without_client():
    import spam_server as example

    example.client = SimpleNamespace(predict=lambda *_: None)
    return example.app


def _predict(client, ids, scores):
    for id, score in zip(ids, scores, strict=True):
        client.predict(id, score, region="eu")


def _label(client, ids, _):
    for id in ids:
        client.label(id, 1)


def _predict_many(client, ids, scores):
    client.predict_many(ids, scores, region="eu")


def _call_cost(url, name, calls, scores):
    """Median microseconds a row: the caller's wait, and all threads' CPU until it is sent."""
    waits, totals = [], []
    with Client(url) as client:
        for repeat in range(REPEATS):
            ids = [f"{name}-{repeat}-{n}" for n in range(CALLS)]
            began, cpu = time.perf_counter(), time.process_time()
            calls(client, ids, scores)
            waits.append(time.perf_counter() - began)
            assert client.flush(60)
            totals.append(time.process_time() - cpu)
        assert client.stats == Stats(accepted=CALLS * REPEATS)
    return [statistics.median(each) / CALLS * 1e6 for each in (waits, totals)]


def _latencies(servers):
    """The servers take turns, so that other load on the machine falls on each alike."""
    taken = {name: [] for name in servers}
    for n in range(WARM_UP + REQUESTS):
        for name, server in servers.items():
            began = time.perf_counter()
            assert server.post("/classify", id=n, text="claim your free lunch").status == 200
            taken[name].append(time.perf_counter() - began)
    return {name: np.percentile(each[WARM_UP:], [50, 99]) * 1e3 for name, each in taken.items()}


def main() -> None:
    scores = np.random.default_rng(0).random(CALLS, np.float32)
    cases = {
        "`predict`": (_predict, scores.tolist()),
        "`predict`, numpy score": (_predict, list(scores)),
        "`label`": (_label, None),
        "`predict_many`, a row": (_predict_many, scores),
    }
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        with Served(folder) as stopped:
            print("| Client call | Caller (µs) | CPU with the sender (µs) |\n| --- | --- | --- |")
            for number, (name, case) in enumerate(cases.items()):
                caller, total = _call_cost(stopped.url, number, *case)
                print(f"| {name} | {caller:.2f} | {total:.2f} |")
            up = running.enter_context(Served(folder, args=["--data-dir", "up"]))
        servers = {
            "No client": spam_server(up.url, app="benchmarks.client:app_without_client()"),
            "Monitor up": spam_server(up.url),
            "Monitor stopped": spam_server(stopped.url),
        }
        latencies = _latencies({name: running.enter_context(s) for name, s in servers.items()})
        print("\n| Example spam server | Median (ms) | 99th percentile (ms) |\n| --- | --- | --- |")
        for name, (median, tail) in latencies.items():
            print(f"| {name} | {median:.2f} | {tail:.2f} |")


if __name__ == "__main__":
    main()
