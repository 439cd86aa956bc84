"""Bias of published recall, with hits labelled in an hour and misses after a median of 3 days.

Sixty days from a cold start, at 1,000 positives a day. Bias is against the recall of the same
rows once all their labels are in.
"""

import numpy as np

from benchmarks.tables import print_table
from tests.support.bias_runs import SCENARIOS, biases

SEEDS = range(6)


def rows():
    for name in SCENARIOS:
        published, baseline = zip(*(biases(name, seed) for seed in SEEDS), strict=True)
        means = (
            np.mean([bias for run in runs for bias in run.values()])
            for runs in (published, baseline)
        )
        first = np.median([min(run, default=np.inf) for run in published])
        yield name.capitalize(), *(f"{100 * mean:+.2f}" for mean in means), f"{first:.0f}"


def main():
    print_table(("Labels", "24h recall, in points", "Baseline", "First published on day"), rows())
