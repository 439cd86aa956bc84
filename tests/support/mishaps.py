"""Ordinary mishaps with labels, and what the monitor publishes through them."""

from dataclasses import dataclass, field

import numpy as np

from monitor.clock import DAY, HOUR
from tests.support.inprocess import START, Monitor
from tests.support.traffic import feed, label_batch, prediction_batch

STEP = 6 * HOUR


@dataclass
class Published:
    """By day: each recall's error against the same rows with every label, or why it was absent."""

    errors: dict = field(default_factory=dict)
    reasons: dict = field(default_factory=dict)
    early_holds: dict = field(default_factory=dict)
    baseline_errors: dict = field(default_factory=dict)
    warned: list = field(default_factory=list)
    alarms: list = field(default_factory=list)

    @property
    def worst(self):
        found = [*self.errors.values(), *self.baseline_errors.values()]
        return max(map(abs, found), default=0)

    def has_recall(self, first, last):
        return not any(first <= day <= last for day in self.reasons)


def milliseconds(text):
    return int(np.datetime64(text[:-1], "ms").astype(int))


def true_recall(traffic, after, through):
    positive = traffic.label == 1
    rows = slice(*traffic.time[positive].searchsorted([after - START, through - START], "right"))
    return (traffic.score[positive][rows] >= 0.5).mean()


def watch(monitor, traffic, days):
    """`days` sends the traffic, and yields the days elapsed."""
    seen = Published()
    for day in days:
        report = monitor.report("24h")
        settled, baseline = milliseconds(report["settled"]), report["baseline"]
        if report["recall"] is None:
            seen.reasons[day] = report["absent"]["recall"]
        elif report["confusion"]["tp"] > 200:
            seen.errors[day] = report["recall"] - true_recall(traffic, settled - DAY, settled)
        if baseline["ready"]:
            truth = true_recall(traffic, 0, milliseconds(baseline["end"]))
            seen.baseline_errors[day] = baseline["recall"] - truth
        if early := report["estimates"]["early_recall"]:
            truth = true_recall(
                traffic, milliseconds(early["since"]), milliseconds(early["through"])
            )
            seen.early_holds[day] = early["bounds"]["lower"] <= truth <= early["bounds"]["upper"]
        seen.warned += [day] * bool(report["label_warnings"])
        seen.alarms = report["alarms"]
    return seen


def lived(traffic, label_times=True, before=lambda monitor: None, **settings):
    monitor = Monitor(block_bits=16, **settings)
    before(monitor)
    return watch(monitor, traffic, feed(monitor, traffic, STEP, label_times))


def is_miss(traffic):
    return (traffic.label == 1) & (traffic.score < 0.5)


def stop_labels(traffic, rows, first_day, days=np.inf, lost=False):
    """The labels come all at once when the time is over, unless they are lost."""
    begins, ends = first_day * DAY, (first_day + days) * DAY
    held = rows & (traffic.arrives > begins) & (traffic.arrives < ends)
    traffic.arrives[held] = np.inf if lost else ends
    return traffic


def send_table(monitor, traffic, since=0):
    """Every row up to now, with its label filled in if that is known."""
    elapsed = monitor.now - START
    rows = np.arange(*traffic.time.searchsorted([max(since, elapsed - 29 * DAY), elapsed]))
    monitor.engine.ingest(prediction_batch(traffic, rows, START, traffic.arrives[rows] <= elapsed))


def exported_nightly(monitor, traffic):
    for day in range(1, int(traffic.time[-1] // DAY) + 1):
        monitor.now = START + day * DAY
        send_table(monitor, traffic)
        monitor.engine.tick()
        yield day


def loaded_then_lived(traffic, days, how, **settings):
    """`how` the history's labels come: "in rows", "untimed" or "timed"."""
    monitor = Monitor(block_bits=16, now=START + days * DAY, **settings)
    rows = np.flatnonzero(traffic.time <= days * DAY)
    known = traffic.arrives[rows] <= days * DAY
    monitor.engine.ingest(prediction_batch(traffic, rows, START, known & (how == "in rows")))
    if how != "in rows":
        monitor.engine.ingest(label_batch(traffic, rows[known], START, how == "timed"))

    def days_from_then():
        yield days
        yield from feed(monitor, traffic, STEP, loaded=days)

    return watch(monitor, traffic, days_from_then())
