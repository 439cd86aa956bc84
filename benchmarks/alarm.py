"""The alarms under default settings, on a real year and on simulated ones, beside others.

They are replayed as `report` does it, which gives a live monitor's alarms far sooner.
"""

from functools import partial

import numpy as np

from benchmarks.detectors import adwin, daily_chunks, page_hinkley
from benchmarks.tables import print_table
from monitor.clock import DAY
from tests.support.alarm_runs import alarm_days, days_of, days_to_fire, replayed
from tests.support.flights import CHANGE_DAY, flights
from tests.support.outside import SHARED
from tests.support.patterns import (
    MIXED,
    PATTERNS,
    Pattern,
    one_value_falls,
    patterned,
    precision_falls,
    recall_falls,
)
from tests.support.traffic import nightly, simulate

YEARS, SHUFFLES, FALLS, FALL_DAY = 10, 20, 41, 60


def ours(traffic, kind=None):
    return [days_of(each)[0] for each in replayed(traffic) if kind in (None, each.kind)]


def first_after(days, day):
    return min((each - day for each in days if each > day), default=np.inf)


def on_flights():
    for name, detect in (
        ("threshold-monitor, all alarms", ours),
        ("Daily chunks at 3 sigma", partial(daily_chunks, day_starts=CHANGE_DAY % 1)),
        ("river's ADWIN", adwin),
        ("river's Page-Hinkley", page_hinkley),
    ):
        on_recall = partial(ours, kind="recall") if detect is ours else detect
        shuffled = [len(detect(flights(seed))) for seed in range(SHUFFLES)]
        delays = (
            np.median(
                [
                    first_after(on_recall(flights(seed, **fall)), CHANGE_DAY)
                    for seed in range(SHUFFLES)
                ]
            )
            for fall in ({"hits_kept": 0.5}, {"flags_kept": 0})
        )
        yield (
            name,
            len(detect(flights())),
            f"{np.mean(shuffled):.2f}",
            *(f"{each:.2f}" for each in delays),
        )


def harmless():
    for name, pattern in PATTERNS.items():
        counts = np.zeros(5)
        for seed in range(YEARS):
            small, large = (patterned(seed, 365, pattern, rate) for rate in (1000, 20_000))
            found = ours(small), ours(large), daily_chunks(small), adwin(small), page_hinkley(small)
            counts += [*map(len, found)]
        yield name, *(f"{each / YEARS:.1f}" for each in counts)


def spread(days):
    return f"{np.median(days):.2f} ({np.percentile(days, 90, method='higher'):.2f})"


def falls():
    for name, pattern, change, kind in (
        ("Recall, 0.9 to 0.7", Pattern(), recall_falls, "recall"),
        ("The same, on the mixed pattern", MIXED, recall_falls, "recall"),
        (
            "The same, with every label within the hour",
            Pattern(miss_wait=0),
            recall_falls,
            "recall",
        ),
        ("A 5% segment value, 0.9 to 0.5", Pattern(), one_value_falls, "segment_recall"),
        ("Precision, 0.9 to 0.5", Pattern(), precision_falls, "precision"),
    ):
        runs = [
            patterned(seed, FALL_DAY + 20, pattern, change=change(FALL_DAY))
            for seed in range(FALLS)
        ]
        own = [days_to_fire(replayed(each), kind, FALL_DAY) for each in runs]
        yield (
            name,
            spread(own),
            spread([first_after(daily_chunks(each), FALL_DAY) for each in runs]),
        )


def live_falls():
    def recall(day):
        return 0.7 if FALL_DAY <= day < FALL_DAY + 10 else 0.9

    for name, options, timed in (
        ("As they are known", {}, True),
        ("A nightly batch without times", {"delivery": nightly}, False),
    ):
        runs = [
            alarm_days(seed, FALL_DAY + 25, options | {"recall": recall}, timed, DAY // 4)
            for seed in range(11)
        ]
        fired, cleared = np.array([run[0] if run else (None, None) for run in runs], float).T
        days = fired - FALL_DAY, cleared - FALL_DAY - 10
        yield name, *(spread(np.nan_to_num(each, nan=np.inf)) for each in days)


def sooner_labels():
    for speed in (1.25, 1.5, 2):
        lengths = []
        for seed in range(11):
            traffic = simulate(seed, FALL_DAY + 60)
            later = traffic.time > FALL_DAY * DAY
            traffic.known[later] = (
                traffic.time[later] + (traffic.known - traffic.time)[later] // speed
            )
            traffic.arrives = traffic.known
            lengths += [
                (end or np.inf) - start for start, end in map(days_of, replayed(traffic)[:1])
            ]
        yield f"{speed}x", f"{len(lengths)} of 11", f"{np.median(lengths):.1f}" if lengths else ""


def main():
    if (SHARED / "data").exists():
        header = (
            "Flights",
            "In real order",
            "A year, days shuffled",
            "Days to see recall halved",
            "Nothing flagged",
        )
        print_table(header, on_flights())
    print(
        f"Alarms a year over {YEARS} years, with 20 segment values. The others see 1,000 a day.\n"
    )
    print_table(
        ("Pattern", "1,000 a day", "20,000", "Daily chunks", "ADWIN", "Page-Hinkley"), harmless()
    )
    print(f"Median (90th percentile) days to fire, on day {FALL_DAY}, at 1,000 positives a day.\n")
    print_table(("Fall", "threshold-monitor", "Daily chunks"), falls())
    print_table(("Live, 0.7 for ten days", "Days to fire", "Days to clear"), live_falls())
    print_table(
        ("Misses labelled sooner by", "Runs that alarm", "Days until it clears"), sooner_labels()
    )
