"""The scoreboard's broken models and bad releases, and changes that must not page."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from monitor.clock import DAY, HOUR
from tests.support.alarm_runs import days_of, from_then, replayed
from tests.support.flights import CHANGE_DAY, flights
from tests.support.traffic import Traffic, simulate
from tests.trust.cases import REVIEWED, made, real

BREAKS = 60


@dataclass(frozen=True)
class Fault:
    traffic: Callable[[int], Traffic]
    # In days: when it begins, and how soon it should page. A harmless change has no limit.
    day: float = BREAKS
    within: float | None = None


def pages(fault, seed=0):
    """The days from the fault to its first page, and how many pages came before it."""
    fired = [days_of(each)[0] - fault.day for each in replayed(fault.traffic(seed))]
    return min((each for each in fired if each > 0), default=np.inf), sum(e <= 0 for e in fired)


def unlabelled(traffic):
    never = np.full(len(traffic.time), np.inf)
    return replace(traffic, known=never, arrives=never)


def stops_flagging(seed, rate=2000, flagged=0.035, day=BREAKS):
    traffic = made(seed, day + 5, rate, flagged / 1.3, REVIEWED)
    traffic.score[traffic.time > day * DAY] = 0.1
    return unlabelled(traffic)


def one_value_loses_flags(seed):
    traffic, random = made(seed, BREAKS + 10, 10_000, 0.027, REVIEWED), np.random.default_rng(99)
    value = random.integers(0, 5, len(traffic.time))
    lost = (traffic.time > BREAKS * DAY) & (value == 0) & (random.random(len(value)) < 0.8)
    traffic.score[lost] = 0.1
    return unlabelled(replace(traffic, value=value))


def eight_hours(seed):
    rate = 12_000
    traffic = simulate(
        seed, 1, lambda day: rate, lambda day: rate, from_then(0.94, 0.17, 5 / 24), 0, 0
    )
    kept = traffic.time < 8 * HOUR
    return Traffic(*(each[kept] for each in vars(traffic).values() if each is not None))


def weekly_releases(seed, named=True, bad_days=np.inf, days=BREAKS + 20):
    """The release of the day BREAKS takes recall from 0.85 to 0.55, until it is rolled back."""

    def is_bad(day):
        return (day >= BREAKS) & (day < BREAKS + bad_days)

    traffic = simulate(
        seed, days, lambda day: 200, lambda day: 2000, lambda day: 0.55 if is_bad(day) else 0.85
    )
    day = traffic.time / DAY
    version = (np.minimum(day, BREAKS - 1) // 7 + is_bad(day)).astype(int)
    return replace(traffic, version=version if named else None)


def labelled_sooner(seed, speed=2):
    traffic = simulate(seed, BREAKS + 40)
    waits = (traffic.known - traffic.time) // np.where(traffic.time > BREAKS * DAY, speed, 1)
    return replace(traffic, known=traffic.time + waits, arrives=traffic.time + waits)


def prevalence_changes(seed, factor):
    return simulate(seed, BREAKS + 20, from_then(100, 100 * factor, BREAKS), lambda day: 2000)


REAL_FAULTS = {
    "Nothing flagged on the flights, with no labels": Fault(
        lambda seed: unlabelled(flights(seed or None, flags_kept=0)), CHANGE_DAY, 1
    ),
    "Recall falls from 0.78 to 0.58 in sari": Fault(partial(real, "sari"), 270, 60),
}
FAULTS = REAL_FAULTS | {
    "Nothing flagged, where 70 a day were": Fault(stops_flagging, within=0.5),
    "The same, on a model's fifth day": Fault(partial(stops_flagging, day=4), 4, 1),
    "The same at 20,000 a day, 1% flagged": Fault(
        partial(stops_flagging, rate=20_000, flagged=0.01), within=0.25
    ),
    "A value with 70 flags a day loses four in five": Fault(one_value_loses_flags, within=3),
    "Recall falls from 0.94 to 0.17 in a file of 8 hours": Fault(eight_hours, 5 / 24, 3 / 24),
    "Recall falls from 0.85 to 0.55": Fault(partial(weekly_releases, named=False), within=4),
    "The same with a release": Fault(weekly_releases, within=4),
    "Misses are labelled twice as soon": Fault(labelled_sooner),
    "Misses are labelled 1.5 times as soon": Fault(partial(labelled_sooner, speed=1.5)),
    "Positives become a third as common": Fault(partial(prevalence_changes, factor=1 / 3)),
}
