"""What open pages cost a monitor with 500 models, beside fetching the whole report."""

import threading
import time
from itertools import count

from benchmarks.tables import print_table
from benchmarks.workload import Shape, Workload, cpu_seconds, post_all, scratch
from tests.support.served import Served, request

SHAPE, ROWS = Shape("500 models", models=500), 1_000_000
SECONDS, POLL_SECONDS = 40, 2
_ids = count()


def while_read(served, path, readers):
    """Each reader asks as a page does, while one sender posts twenty times a second."""
    stopping, posts = threading.Event(), []

    def read():
        while not stopping.is_set():
            assert request(served.url + path, headers={"Accept-Encoding": "gzip"}).status == 200
            stopping.wait(POLL_SECONDS)

    threads = [threading.Thread(target=read) for _ in range(readers)]
    cpu, began = cpu_seconds(served.process.pid), time.perf_counter()
    for each in threads:
        each.start()
    while (sent := time.perf_counter()) < began + SECONDS:
        assert served.predict({"id": next(_ids), "score": 0.5, "model": "model-0"})["accepted"]
        posts.append(time.perf_counter() - sent)
        time.sleep(0.05)
    share = (cpu_seconds(served.process.pid) - cpu) / (time.perf_counter() - began)
    stopping.set()
    for each in threads:
        each.join()
    return f"{share:.0%}", f"{max(posts):.2f} s"


def size(served, path):
    plain, sent = (
        len(request(served.url + path, headers=headers).data) / 1000
        for headers in ({}, {"Accept-Encoding": "gzip"})
    )
    return f"{sent:,.0f} kB ({plain:,.0f} kB of JSON)"


def main():
    with scratch() as folder, Served(folder, SHAPE.config) as served:
        for path, bodies in Workload(SHAPE, ROWS).bodies(10_000).items():
            post_all(served.address, path, bodies)
        # Or the first row would also pay for judging the history that was just loaded.
        served.scrape()
        time.sleep(SECONDS)
        rows = [
            ("None", "", *while_read(served, "", 0)),
            ("One page", "", *while_read(served, "/v1/page", 1)),
            ("Five pages", size(served, "/v1/page"), *while_read(served, "/v1/page", 5)),
            ("One of /v1/report", size(served, "/v1/report"), *while_read(served, "/v1/report", 1)),
        ]
    print_table(("Readers", "Each fetch", "Share of a core", "Slowest post"), rows)
