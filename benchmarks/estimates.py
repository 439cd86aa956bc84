"""The early recall estimate's error, and how often a required recall holds on unseen rows."""

import numpy as np

from benchmarks.tables import print_table
from tests.report.early_runs import CASES, FALL_DAY, run
from tests.report.support import PUBLIC, held_out_recalls
from tests.support.outside import SHARED

RUNS = 6
SPLITS = 100
REQUIRED = 0.8


def early_errors():
    for case in CASES:
        runs = [run(seed, case) for seed in range(RUNS)]
        days = range(FALL_DAY - 10, FALL_DAY)
        errors = np.array([each.by_day[day] - 0.9 for each in runs for day in days])
        later = [each.by_day[FALL_DAY + 3] for each in runs]
        yield (
            case,
            f"{np.abs(errors).mean():.3f}",
            f"{errors.mean():+.3f}",
            f"{np.mean(later):.3f} ({max(later):.3f})",
            f"{np.mean([each.reference_recall for each in runs]):.3f}",
        )


def held_out_rates():
    for name in PUBLIC:
        splits = SPLITS // 5 if name.startswith("elec2") else SPLITS
        if (SHARED / "data" / name).exists():
            met = np.array(list(held_out_recalls(name, REQUIRED, splits))) >= REQUIRED
            yield name, f"{len(met)} of {splits}", *(f"{each:.0%}" for each in met.mean(axis=0))


def main():
    print(
        "Recall falls from 0.9 to 0.7, at 1,000 positives a day. Misses wait a median of 3 days.\n"
    )
    print_table(
        ("Case", "Mean error", "Bias", "3 days after the fall (worst)", "Alarm's reference"),
        early_errors(),
    )
    print(f"The threshold advised on a random half, for a recall of at least {REQUIRED}.\n")
    print_table(("File", "Advised", "Met on the other half", "Met on the whole"), held_out_rates())
