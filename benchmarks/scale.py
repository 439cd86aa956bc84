"""Hundreds of models: scrapes, reloads and judging, and what they do to posts."""

import threading
import time
from itertools import count, islice

import numpy as np
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from benchmarks.tables import print_table
from benchmarks.workload import SPAN_SECONDS, cpu_seconds, post_all, scratch, timed_meanwhile
from monitor.clock import DAY, HOUR
from tests.support.inprocess import Monitor
from tests.support.scrape import Scrape
from tests.support.served import Served, request
from tests.support.traffic import feed, simulate

BATCH = 10_000
CONFIG = {"segments": ["region"]}
_ids = count(1 << 40)


def load(served, models, rows):
    """Six days of predictions that carry their labels, a tenth of them positive."""
    random, start = np.random.default_rng(0), int(time.time()) - SPAN_SECONDS
    label = random.random(BATCH) < 0.1
    score = 1 / (1 + np.exp(-random.normal(np.where(label, 2.0, -3.0), 1.6)))
    line = (
        '{{"id":"{0}","time":{0},"model":"m000","region":"r{1}","score":{2:.6f},"label":{3:d}}}\n'
    )
    text = "".join(line.format("0" * 10, n % 5, score[n], int(label[n])) for n in range(BATCH))
    table = np.frombuffer(text.encode(), np.uint8).reshape(BATCH, -1).copy()
    for ids in np.arange(rows).reshape(-1, BATCH, 1):
        times, names = start + ids * SPAN_SECONDS // rows, random.integers(models, size=ids.shape)
        for at, width, numbers in ((7, 10, ids), (26, 10, times), (47, 3, names)):
            table[:, at : at + width] = numbers // 10 ** np.arange(width)[::-1] % 10 + ord("0")
        post_all(served.address, "/v1/predictions", [table.tobytes()])


def touch_every_model(served, models):
    rows = [
        {"id": next(_ids), "model": f"m{n:03}", "region": "r0", "score": score, "label": label}
        for n in range(models)
        for score, label in ((0.9, 1), (0.1, 0))
    ]
    assert served.predict(rows)["rejected"] == 0


def until_idle(served):
    while True:
        cpu = cpu_seconds(served.process.pid)
        time.sleep(2)
        if cpu_seconds(served.process.pid) - cpu < 0.2:
            return


def scrape_seconds(served):
    cpu = cpu_seconds(served.process.pid)
    assert request(served.url + "/metrics").status == 200
    return cpu_seconds(served.process.pid) - cpu


def usual_scrape_seconds(served, models):
    """With news for every model since the last."""
    return min(touch_every_model(served, models) or scrape_seconds(served) for _ in range(3))


def five_pages(served):
    def read():
        for _ in range(5):
            assert request(served.url + "/v1/page").status == 200
            time.sleep(2)

    threads = [threading.Thread(target=read) for _ in range(5)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()


def large_ledger(models=300, rows=10_000_000):
    with scratch() as folder:
        with Served(folder, CONFIG) as served:
            load(served, models, rows)
            scrape_seconds(served)
            until_idle(served)
            served.stop()
        with Served(folder, CONFIG) as served:
            yield "CPU for the first scrape after a start", f"{scrape_seconds(served):.1f} s"
            until_idle(served)
            yield "CPU for a later one", f"{usual_scrape_seconds(served, models):.1f} s"
            served.reload(CONFIG)
            touch_every_model(served, models)
            yield "CPU for one after an unchanged reload", f"{scrape_seconds(served):.1f} s"
        with Served(folder, CONFIG) as served:
            for name, work in {
                "the first scrape": lambda: scrape_seconds(served),
                "a new threshold for every model, and the scrape after it": lambda: (
                    served.reload(CONFIG | {"threshold": 0.6}) or scrape_seconds(served)
                ),
                "five open pages": lambda: five_pages(served),
            }.items():
                with timed_meanwhile(lambda: touch_every_model(served, models), 0.1) as seconds:
                    work()
                yield f"Slowest post during {name}", f"{max(seconds):.2f} s"


def plain_gauge_seconds(samples):
    """prometheus-client with the same series, and without HTTP."""
    registry, gauges = CollectorRegistry(), {}
    for name, labels, value, *_ in samples:
        if name not in gauges:
            gauges[name] = Gauge(name, "", list(labels), registry=registry)
        (gauges[name].labels(**labels) if labels else gauges[name]).set(value)

    def once():
        began = time.process_time()
        generate_latest(registry)
        return time.process_time() - began

    return min(once() for _ in range(3))


def many_series(models=500):
    with scratch() as folder, Served(folder, CONFIG) as served:
        load(served, models, 2_000_000)
        scrape_seconds(served)
        until_idle(served)
        times = {
            "each with new rows in every window": usual_scrape_seconds(served, models),
            "with no new rows": min(scrape_seconds(served) for _ in range(3)),
        }
        samples = Scrape(request(served.url + "/metrics").data.decode()).samples
    peer = plain_gauge_seconds(samples)
    yield f"CPU for prometheus-client to write {len(samples):,} gauges", f"{peer:.1f} s"
    for name, ours in times.items():
        yield f"As many series of {models} models, {name}", f"{ours:.1f} s, or {ours / peer:.2f}x"


def judging(models=300):
    """One model in this process, on a simulated clock. Each costs the same, so it is multiplied."""
    traffic = simulate(0, 183, negatives=lambda day: 9000)
    traffic.value = np.random.default_rng(0).integers(20, size=len(traffic.time))
    monitor, seconds = Monitor(block_bits=16, segments=["part"]), []
    for _ in islice(feed(monitor, traffic, 2 * DAY), 90):
        pass
    # Through feed's own ticks, the time would include ingest.
    monitor.engine.tick = lambda: None
    for _ in feed(monitor, traffic, HOUR, loaded=180):
        monitor.engine.models.by_code()
        began = time.process_time()
        monitor.engine.advance()
        seconds.append(time.process_time() - began)
    yield (
        f"Judging {models} models, each with 20 segment values and half a year of history",
        f"{models * np.mean(seconds) / 3600:.1%} of a core; {max(seconds):.2f} s for one at most",
    )


def main():
    parts = (large_ledger, many_series, judging)
    print_table(("What", "Measured"), (row for part in parts for row in part()))
