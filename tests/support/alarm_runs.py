"""Simulated months for the alarm, under default settings. Tests and benchmarks share them."""

import numpy as np

from monitor.clock import DAY, FAR_AHEAD, HOUR
from monitor.config import parse_config
from monitor.engine.replay import Replay
from tests.support.inprocess import START, Monitor
from tests.support.traffic import feed, label_batch, nightly, outage, prediction_batch, simulate

CHANGE_DAY = 30


def from_then(before, after, day=CHANGE_DAY):
    return lambda today: before if today < day else after


def harmless_changes(rate):
    """Each as options for the simulation, and whether labels carry their times."""
    steady = {"positives": lambda day: rate, "negatives": lambda day: rate}

    def traffic(factor):
        return dict.fromkeys(steady, from_then(rate, rate * factor))

    changes = {
        "nothing": ({}, True),
        "traffic triples": (traffic(3), True),
        "traffic falls to a third": (traffic(1 / 3), True),
        "prevalence rises": ({"positives": from_then(rate, rate * 3)}, True),
        "prevalence falls": ({"positives": from_then(rate, rate / 3)}, True),
        "nightly batch": ({"delivery": nightly}, True),
        "nightly batch without times": ({"delivery": nightly}, False),
        "three-day outage": ({"delivery": outage(CHANGE_DAY)}, True),
        "three-day outage without times": ({"delivery": outage(CHANGE_DAY)}, False),
    }
    return {name: (steady | options, timed) for name, (options, timed) in changes.items()}


def alarm_days(seed, days, options, label_times=True, step=HOUR, traffic=None, **settings):
    """Each alarm that a live monitor raises, as the days at which it fired and cleared."""
    monitor = Monitor(block_bits=16, **settings)
    for _ in feed(monitor, traffic or simulate(seed, days, **options), step, label_times):
        pass
    (model,) = monitor.snapshot(()).models
    return list(map(days_of, model.alarm.episodes))


def days_of(episode):
    return (episode.fired - START) / DAY, episode.cleared and (episode.cleared - START) / DAY


def settings_for(traffic):
    fields = {} if traffic.version is None else {"version": "version"}
    return {"segments": [] if traffic.value is None else ["part"], "fields": fields}


def replayed(traffic, **settings):
    """The alarms that `report` finds. They are a live monitor's, and a year takes a second."""
    config = parse_config(settings | settings_for(traffic))
    replay = Replay(config, lambda _: None, FAR_AHEAD >> 18)
    labelled = np.flatnonzero(np.maximum(traffic.arrives, traffic.known) <= traffic.time[-1])
    for rows in np.array_split(np.arange(len(traffic.time)), len(traffic.time) // 200_000 + 1):
        replay.add(prediction_batch(traffic, rows, START))
    for rows in np.array_split(labelled, len(labelled) // 200_000 + 1):
        replay.add(label_batch(traffic, rows, START))
    replay.finish(lambda _: None)
    (model,) = replay.engine.models.configured()
    return model.state.alarms.episodes


def days_to_fire(episodes, kind, day):
    """Infinite if it never does, or if an earlier alarm is still firing and hides it."""
    fired = [days_of(each)[0] - day for each in episodes if each.kind == kind]
    return min((each for each in fired if each > 0), default=np.inf)
