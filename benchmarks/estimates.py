"""How often the bounds hold, and how often a required recall holds on unseen rows."""

import numpy as np

from benchmarks.tables import print_table
from tests.report.early_runs import CASES, measure
from tests.report.support import PUBLIC, held_out_recalls
from tests.support.outside import SHARED

RUNS = 6
SPLITS = 100
REQUIRED = 0.8


def coverage():
    for case in CASES:
        found = measure(case, range(RUNS))
        shares = (
            f"{np.mean(each):.0%}"
            for each in (found.settled, found.early_recall, found.early_precision)
        )
        yield case, *shares, f"{np.abs(found.errors).mean():.3f}", f"{np.mean(found.errors):+.3f}"


def held_out_rates():
    for name in PUBLIC:
        splits = SPLITS // 5 if name.startswith("elec2") else SPLITS
        if (SHARED / "data" / name).exists():
            met = np.array(list(held_out_recalls(name, REQUIRED, splits))) >= REQUIRED
            yield name, f"{len(met)} of {splits}", *(f"{each:.0%}" for each in met.mean(axis=0))


def main():
    header = "Case", "Settled recall", "Early recall", "Early precision", "Its mean error", "Bias"
    print("How often each 95% interval holds the truth. Misses wait a median of 3 days.\n")
    print_table(header, coverage())
    print(f"The threshold advised on a random half, for a recall of at least {REQUIRED}.\n")
    print_table(("File", "Advised", "Met on the other half", "Met on the whole"), held_out_rates())
