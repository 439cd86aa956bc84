"""Kills at random moments under load. `KILLS=100 pytest tests/faults/test_kills.py` runs longer."""

import os
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from tests.support.rows import json_lines
from tests.support.served import free_port, request

KILLS = int(os.environ.get("KILLS", "8"))
# The real command, but with a checkpoint every few batches, so that kills often land in one.
EAGER = "import monitor.engine.engine as e; e._CHECKPOINT_BYTES = 100_000; import monitor.__main__"
LAUNCHER = [sys.executable, "-c", EAGER]


def client(url, seed, stopping):
    """Sends each batch until it is acknowledged, and never again. Returns the expected counts."""
    pick, expected, number = random.Random(seed), Counter(), 0

    def deliver(path, rows):
        while True:
            try:
                if request(url + path, json_lines(rows)).status == 200:
                    return
            except (OSError, HTTPException):
                pass
            time.sleep(0.02)

    while not stopping.is_set():
        rows = [
            {
                "id": f"{seed}-{number + n}",
                "score": pick.random(),
                "region": f"r{pick.randrange(9)}",
            }
            for n in range(pick.choice([1, 30, 600]))
        ]
        number += len(rows)
        now = time.time()
        first = [{"id": row["id"], "label": pick.randrange(2), "time": now - 1} for row in rows]
        final = [{"id": row["id"], "label": pick.randrange(2), "time": now} for row in rows]
        steps = [("/v1/predictions", rows), ("/v1/labels", first), ("/v1/labels", final)]
        for step in pick.sample(steps, 3):
            deliver(*step)
        for row, label in zip(rows, final, strict=True):
            flagged = row["score"] >= 0.5
            expected[("t" if flagged == label["label"] else "f") + ("p" if flagged else "n")] += 1
    return expected


def test_no_acknowledged_event_is_lost_or_counted_twice(serve):
    pick, port, stopping = random.Random(7), free_port(), threading.Event()
    options = {"config": {"segments": ["region"]}, "port": port, "launcher": LAUNCHER}
    with ThreadPoolExecutor(3) as pool:
        try:
            clients = [
                pool.submit(client, f"http://127.0.0.1:{port}", n, stopping) for n in range(3)
            ]
            for kill in range(KILLS):
                served = serve(**options, wait=False)
                served.await_log("recovering" if kill % 4 == 3 else "ready")
                time.sleep(pick.uniform(0, 0.02 if kill % 4 == 3 else 0.6))
                served.kill()
        finally:
            stopping.set()
            served = serve(**options)
    expected = sum((each.result() for each in clients), Counter())
    scrape = served.scrape()
    assert scrape.cells(window="24h", threshold="0.5") == expected
    assert (
        scrape.events("prediction", "accepted")
        == scrape.events("label", "accepted")
        == expected.total()
    )
