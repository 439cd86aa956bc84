"""1M predictions and 1M labels through the real server, beside a hand-written dict loop.

The loop has no durability, validation, deduplication or HTTP. It never reads a prediction's time
or model, and it is always given labels with Unix times, since it can read no others.
"""

import asyncio
import gc
import time
from functools import partial

import aiohttp
import uvloop

from benchmarks.dict_loop import DictLoop
from benchmarks.tables import print_table
from benchmarks.workload import Shape, Workload, post_all, time_server
from tests.support.served import eventually

SIZE = 1_000_000
REPEATS = 3
TURN = 20
PLAIN = Shape("UUIDs, Unix times, one segment")
SHAPES = (
    PLAIN,
    Shape("No segment", segment=False),
    Shape("Labels in random order", shuffled=True),
    Shape("Integer ids", integer_ids=True),
    Shape("ISO times", iso_times=True),
    Shape("Fifty models", models=50),
    Shape("Ten ignored fields", ignored_fields=10),
)


def time_dict_loop(workload, predictions, labels):
    loop, began = DictLoop(), time.process_time()
    loop.add_predictions(predictions)
    loop.add_labels(labels)
    seconds = time.process_time() - began
    # Its bin 51 starts at 0.5, and each bin holds a negative and a positive count.
    cells = [sum(column) for column in zip(*loop.counts.values(), strict=True)]
    found = {"tp": cells[103::2], "fp": cells[102::2], "fn": cells[1:102:2], "tn": cells[:102:2]}
    assert {cell: sum(counts) for cell, counts in found.items()} == workload.confusion
    return seconds


def in_large_batches(workload):
    bodies = workload.bodies(10_000)
    return lambda served, _: [
        post_all(served.address, path, own) for path, own in bodies.items()
    ], None


def in_turns_with_scrapes(workload):
    """As in service: the windows are kept up to date, and recount each label that reaches them."""
    (predictions, made), (labels, known) = workload.bodies(10_000).items()

    def send(served, _):
        for start in range(0, len(made) + TURN, TURN):
            post_all(served.address, predictions, made[start : start + TURN])
            post_all(served.address, labels, known[max(start - TURN, 0) : start])
            served.scrape()

    return send, None


def in_small_batches(workload):
    bodies = workload.bodies(100)

    async def send(url):
        async with aiohttp.ClientSession(url, raise_for_status=True) as session:

            async def post(path, own):
                for body in own:
                    async with session.post(path, data=body) as response:
                        await response.read()

            for path, own in bodies.items():
                await asyncio.gather(*(post(path, own[n::64]) for n in range(64)))

    return lambda served, _: uvloop.run(send(served.url)), None


def as_followed_files(workload):
    bodies = workload.bodies(SIZE)

    def send(served, folder):
        for (body,), kind in zip(bodies.values(), ("prediction", "label"), strict=True):
            (folder / ".landing").write_bytes(body + b"\n")
            (folder / ".landing").rename(folder / f"{kind}s.jsonl")
            eventually(partial(has_come, served, kind))

    def has_come(served, kind):
        """Asking now and then about the last id costs the server less than a scrape would."""
        time.sleep(0.15)
        last = getattr(workload, f"{kind}s")["id"][-1]
        events = served.get(f"/v1/events?id={last}").get("events")
        return events and (kind == "prediction" or events[0]["label"] is not None)

    return send, {"sources": [{"predictions": "predictions.jsonl"}, {"labels": "labels.jsonl"}]}


def compare(shape, ways):
    workload = Workload(shape, SIZE)
    lines = workload.lines(workload.predictions), workload.lines(workload.labels, iso_times=False)
    for name, way in ways.items():
        send, config = way(workload)
        # Otherwise the collector would walk the workload during the loop's turn.
        gc.freeze()
        turns = [
            (time_dict_loop(workload, *lines), *time_server(workload, send, config))
            for _ in range(REPEATS)
        ]
        loop, cpu, wall = map(min, zip(*turns, strict=True))
        rates = (f"{2 * SIZE / seconds / 1e6:.2f}" for seconds in (loop, cpu, wall))
        yield name, shape.name, *rates, f"{loop / cpu:.2f}x"


def rows():
    for shape in SHAPES:
        yield from compare(shape, {"Batches of 10,000": in_large_batches})
    yield from compare(
        PLAIN,
        {
            "Batches of 10,000, in turns with scrapes": in_turns_with_scrapes,
            "Batches of 100, 64 connections": in_small_batches,
            "Followed files": as_followed_files,
        },
    )


def main():
    print(f"Million events a second, best of {REPEATS}.\n")
    print_table(
        ("Sent as", "Data", "Dict loop", "Ours, by CPU", "Ours, by wall", "Ratio by CPU"), rows()
    )
