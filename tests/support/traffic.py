"""Simulated traffic with late labels, fed straight to the engine so that months take seconds."""

from dataclasses import dataclass

import numpy as np

from monitor.clock import DAY, HOUR
from monitor.domain.batch import Batch
from monitor.domain.events import NO_LABEL, NO_TIME, UNIT_WEIGHT, VERSION, Coded, Events
from monitor.domain.model_key import ModelKey


@dataclass
class Traffic:
    """Times are milliseconds from the start. A label that never comes is known at infinity."""

    time: np.ndarray
    score: np.ndarray
    label: np.ndarray
    known: np.ndarray
    arrives: np.ndarray
    # The number of each row's segment value.
    value: np.ndarray | None = None
    weight: np.ndarray | None = None
    # The number of each row's version.
    version: np.ndarray | None = None


def simulate(
    seed,
    days,
    positives=lambda day: 1000,
    negatives=lambda day: 1000,
    recall=lambda day: 0.9,
    hit_wait=HOUR,
    miss_wait=3 * DAY,
    labelled=1.0,
    delivery=lambda known: known,
):
    """Rates are a day's. Hits are labelled within `hit_wait`, misses after a lognormal median."""
    random = np.random.default_rng(seed)
    hours = np.arange(days * 24)
    parts = [
        np.repeat(hours, random.poisson([rate(h / 24) / 24 for h in hours]))
        for rate in (negatives, positives)
    ]
    label = np.repeat([0, 1], [len(part) for part in parts]).astype(np.int8)
    time = ((np.concatenate(parts) + random.random(len(label))) * HOUR).astype(np.int64)
    order = np.argsort(time)
    time, label = time[order], label[order]
    chance = np.where(label, np.array([recall(h / 24) for h in hours])[time // HOUR], 0.05)
    flagged = random.random(len(time)) < chance
    slow = miss_wait * random.lognormal(0, 1, len(time))
    known = time + np.where((label == 1) & ~flagged, slow, hit_wait * random.random(len(time)))
    known = np.floor(known)
    arrives = np.where(random.random(len(time)) < labelled, delivery(known), np.inf)
    return Traffic(time, np.where(flagged, 0.9, 0.1), label, known, arrives)


def nightly(known):
    return np.ceil(known / DAY) * DAY


def weekly(known):
    return np.ceil(known / (7 * DAY)) * 7 * DAY


def weekdays_only(known):
    return np.where(known // DAY % 7 >= 5, (known // (7 * DAY) + 1) * 7 * DAY, known)


def outage(first_day, days=3):
    begins, ends = first_day * DAY, (first_day + days) * DAY
    return lambda known: np.where((known > begins) & (known < ends), ends, known)


def prediction_batch(traffic, rows, start, with_labels=False):
    label = np.where(with_labels, traffic.label[rows], NO_LABEL).astype(np.int8)
    model = Coded([ModelKey("default")], np.zeros(len(rows), np.intp))
    segments = {}
    for field, numbers in (("part", traffic.value), (VERSION, traffic.version)):
        if numbers is not None:
            segments[field] = Coded([f"v{n}" for n in range(numbers.max() + 1)], numbers[rows])
    weight = None if traffic.weight is None else (traffic.weight[rows] * UNIT_WEIGHT).astype(int)
    columns = start + traffic.time[rows], label, traffic.score[rows], model, weight, segments
    return _batch("prediction", rows, *columns)


def label_batch(traffic, rows, start, timed=True):
    time = np.where(timed, start + traffic.known[rows], NO_TIME).astype(np.int64)
    return _batch("label", rows, time, traffic.label[rows])


def _batch(kind, rows, *columns):
    keys = (rows.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    return Batch(kind, Events(lambda _: "id", keys ^ keys >> 29, *columns), np.arange(len(rows)))


def feed(monitor, traffic, step=HOUR, label_times=True, loaded=0):
    """Sends the traffic step by step, and yields the days elapsed after each.

    The first `loaded` days are taken to be there already.
    """
    start, by_arrival = monitor.now - loaded * DAY, np.argsort(traffic.arrives)
    ends = np.arange(loaded * DAY, traffic.time[-1] + step, step)
    made = traffic.time.searchsorted(ends, "right")
    came = traffic.arrives[by_arrival].searchsorted(ends, "right")
    for n in range(1, len(ends)):
        monitor.now = start + int(ends[n])
        if len(rows := np.arange(made[n - 1], made[n])):
            monitor.engine.ingest(prediction_batch(traffic, rows, start))
        if len(rows := by_arrival[came[n - 1] : came[n]]):
            monitor.engine.ingest(label_batch(traffic, rows, start, label_times))
        monitor.engine.tick()
        yield ends[n] / DAY
