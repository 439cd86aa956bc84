"""Memory, restarts and responsiveness of the real server, up to 50M tracked ids."""

import time

import numpy as np

from benchmarks.tables import print_table
from benchmarks.workload import cpu_seconds, megabytes, post_all, scratch, timed_meanwhile
from monitor.clock import DAY
from tests.support.inprocess import Monitor
from tests.support.rows import cells, labelled
from tests.support.served import Served, request
from tests.support.traffic import feed, simulate

BATCH, MILLION = 10_000, 1_000_000
CONFIG = {"segments": ["region"]}


def send(served, start, stop):
    """Predictions with numbered ids. Returns the server's events a second, by CPU."""
    random = np.random.default_rng(start)
    line = '{{"id":"0000000000","score":{:.6f},"region":"r{}"}}\n'
    text = "".join(line.format(random.random(), n % 5) for n in range(BATCH))
    table = np.frombuffer(text.encode(), np.uint8).reshape(BATCH, -1).copy()
    cpu = cpu_seconds(served.process.pid)
    for first in range(start, stop, 20 * BATCH):
        bodies = []
        for ids in np.arange(first, first + 20 * BATCH).reshape(-1, BATCH, 1):
            table[:, 7:17] = ids // 10 ** np.arange(10)[::-1] % 10 + ord("0")
            bodies.append(table.tobytes())
        post_all(served.address, "/v1/predictions", bodies)
    return (stop - start) / (cpu_seconds(served.process.pid) - cpu)


def slowest(url, every):
    def ask():
        assert request(url).status == 200

    return timed_meanwhile(ask, every)


def idle():
    with scratch() as folder, Served(folder, CONFIG) as served:
        served.predict(labelled(cells(tp=900, fn=100, tn=9000), region="eu"))
        pid, cpu = served.process.pid, cpu_seconds(served.process.pid)
        for _ in range(4):
            served.scrape()
            time.sleep(15)
        share = (cpu_seconds(pid) - cpu) / 60
        yield "Idle, scraped every 15 s", f"{megabytes(pid, 'VmRSS'):.0f} MB, {share:.2%} of a core"


def growth():
    with scratch() as folder:
        with Served(folder, CONFIG) as served:
            empty = megabytes(served.process.pid, "VmRSS")
            first = send(served, 0, MILLION)
            rate = 10 / (1 / first + 9 / send(served, MILLION, 10 * MILLION))
            yield "CPU for 10M predictions, against 1M", f"{10 * first / rate:.1f}x"
            # Reading the rows brings back the pages that a remapping dropped.
            served.scrape()
            resident = megabytes(served.process.pid, "VmRSS") - empty
            yield "Resident memory for a tracked prediction, at 10M", f"{resident / 10:.1f} bytes"
        began = time.perf_counter()
        with Served(folder, CONFIG) as served:
            yield "Ready after kill -9, with 10M ids", f"{time.perf_counter() - began:.1f} s"
            began = time.perf_counter()
            assert served.scrape().value("threshold_monitor_tracked_ids") == 10 * MILLION
            yield "The first scrape after that", f"{time.perf_counter() - began:.1f} s"
            with slowest(served.url + "/-/ready", 0.02) as probes:
                send(served, 10 * MILLION, 48 * MILLION)
                last = send(served, 48 * MILLION, 50 * MILLION)
            anonymous = megabytes(served.process.pid, "RssAnon")
            yield (
                "At 50M ids",
                f"{anonymous:.0f} MB anonymous, at {last / first:.2f} of the first rate",
            )
            yield "Slowest probe on the way there", f"{max(probes):.2f} s"


def scrapes():
    with scratch() as folder, Served(folder, CONFIG) as served:
        for model in range(21):
            served.predict(
                labelled(cells(tp=9, fp=1, fn=1, tn=9), model=f"model-{model}", region="eu")
            )
        series = len(served.scrape().samples)
        with slowest(served.url + "/metrics", 1) as seconds:
            send(served, 0, 8 * MILLION)
        yield f"Slowest scrape of {series:,} series under full load", f"{max(seconds):.2f} s"


def year():
    """In this process, on a simulated clock."""
    with scratch() as folder:
        monitor, sizes = Monitor(folder, block_bits=16), {}
        for day in feed(monitor, simulate(0, 365, negatives=lambda day: 19_000), DAY // 4):
            if day in (60, 365):
                monitor.scrape()
                disk = sum(path.stat().st_blocks * 512 for path in folder.iterdir())
                sizes[day] = (
                    f"{len(monitor.engine.ledger.rows):,} rows and {disk / 1e6:.0f} MB of disk"
                )
        yield "20,000 predictions a day, at days 60 and 365", "; then ".join(sizes.values())


def main():
    print_table(
        ("What", "Measured"), (row for part in (idle, growth, scrapes, year) for row in part())
    )
