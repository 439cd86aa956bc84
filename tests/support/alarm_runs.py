"""Simulated months for the alarm, under default settings. Tests and benchmarks share them."""

from monitor.clock import DAY, HOUR
from tests.support.inprocess import START, Monitor
from tests.support.traffic import feed, nightly, outage, simulate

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
    """Each alarm as the days at which it fired and cleared."""
    monitor = Monitor(block_bits=16, **settings)
    for _ in feed(monitor, traffic or simulate(seed, days, **options), step, label_times):
        pass
    (model,) = monitor.snapshot(()).models
    return [
        ((each.fired - START) / DAY, each.cleared and (each.cleared - START) / DAY)
        for each in model.alarm.episodes
    ]
