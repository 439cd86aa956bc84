"""The alarm under default settings, with misses labelled after a median of 3 days."""

import numpy as np

from benchmarks.tables import print_table
from monitor.clock import HOUR
from tests.support.alarm_runs import CHANGE_DAY, alarm_days, harmless_changes
from tests.support.traffic import nightly

DAYS = 45
RUNS_AT_RATE = {20: 8, 1000: 8, 100_000: 1}


def detection():
    for name, options, label_times in (
        ("Labels as they are known", {}, True),
        ("A nightly batch without times", {"delivery": nightly}, False),
        ("Every label within an hour", {"miss_wait": 600_000}, True),
    ):
        options["recall"] = lambda day: 0.7 if CHANGE_DAY <= day < CHANGE_DAY + 10 else 0.9
        runs = [alarm_days(seed, CHANGE_DAY + 25, options, label_times) for seed in range(11)]
        fired, cleared = np.array([run[0] if run else (None, None) for run in runs], float).T
        days = (
            np.nan_to_num(each, nan=np.inf)
            for each in (fired - CHANGE_DAY, cleared - CHANGE_DAY - 10)
        )
        yield name, *(f"{np.median(each):.2f} ({each.max():.2f})" for each in days)


def false_alarms():
    for name in harmless_changes(1):
        counts = []
        for rate, runs in RUNS_AT_RATE.items():
            options, label_times = harmless_changes(rate)[name]
            if rate > 1000:
                # Negatives hardly bear on the alarm, and millions would only take time.
                options["negatives"] = lambda day: 1000
            alarms = sum(
                len(alarm_days(seed, DAYS, options, label_times, 4 * HOUR)) for seed in range(runs)
            )
            counts.append(f"{alarms} in {runs * DAYS} days")
        yield name.capitalize(), *counts


def main():
    print("Recall falls from 0.9 to 0.7 for ten days, at 1,000 positives a day.\n")
    print_table(("Labels", "Median (worst) days to fire", "Days to clear"), detection())
    print_table(
        ("False alarms after", *(f"{rate:,} positives a day" for rate in RUNS_AT_RATE)),
        false_alarms(),
    )
