"""The scoreboard: how soon recall is given, how right it is, when a warning stands, and how
soon a fault pages.

`python -m benchmarks.trust WORD...` runs only the cases whose names hold one of the words, and
`SEED=n` draws other traffic.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import structlog

from benchmarks.tables import print_table
from tests.support.outside import SHARED
from tests.trust.cases import CASES, REAL
from tests.trust.faults import FAULTS, REAL_FAULTS, pages
from tests.trust.living import held, live, mean_error, median_width

HEADER = (
    "Case",
    "Days with early recall",
    "Its error",
    "Its bounds hold",
    "Their width",
    "Early precision's hold",
    "Settled from day",
    "Its bounds hold",
    "Its worst error",
    "False warnings",
    "Days to warn",
    "Alarms",
)
FAULT_HEADER = "Change", "Runs that page", "Median hours to page", "Slowest", "Earlier pages"
RUNS = 11


def quietly():
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())


def row(name):
    case = CASES[name]
    lived = live(case, int(os.environ.get("SEED", 0)))

    def points(measure, answers):
        return f"{100 * measure(answers):.1f}" if answers else ""

    def share(answers):
        return f"{held(answers):.0%}" if answers else ""

    to_warn = lived.days_to_warn(case.mishap) if case.mishap else None
    return (
        name,
        f"{lived.answered:.0%}",
        points(mean_error, lived.early),
        share(lived.early),
        points(median_width, lived.early),
        share(lived.early_precision),
        f"{lived.settled[0].day:.0f}" if lived.settled else "Never",
        share(lived.settled),
        points(lambda answers: max(abs(each.error) for each in answers), lived.settled),
        f"{lived.warned(np.inf if case.mishap is None else case.mishap):.0%}",
        "" if to_warn is None else f"{to_warn:g}" if to_warn < np.inf else "Never",
        len(lived.alarms),
    )


def fault_row(name):
    days, earlier = np.array([pages(FAULTS[name], seed) for seed in range(RUNS)]).T
    hours = 24 * days[days < np.inf]
    spread = [f"{each(hours):,.0f}" if len(hours) else "" for each in (np.median, np.max)]
    return name, f"{len(hours)} of {RUNS}", *spread, f"{earlier.sum():.0f}"


def main(words=("",)):
    with ProcessPoolExecutor(initializer=quietly) as pool:
        for header, measure, names in ((HEADER, row, CASES), (FAULT_HEADER, fault_row, FAULTS)):
            names = [n for n in names if SHARED.exists() or n not in (*REAL, *REAL_FAULTS)]
            if names := [name for name in names if any(word in name for word in words)]:
                print_table(header, pool.map(measure, names))


if __name__ == "__main__":
    main(sys.argv[1:] or [""])
