"""How prediction time is cut into periods for a model's history."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from monitor.clock import DAY, HOUR, MINUTE, SECOND
from monitor.domain.arrays import Array

# The starts of the periods that reach from one time to another.
PeriodStarts = Callable[[int, int], Array]

PERIODS_SHOWN = 60
_PERIODS_IN_A_WINDOW = 6
_ROUND_LENGTHS = (SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 4 * HOUR, DAY)
_CHART_LENGTHS = (
    *(n * SECOND for n in (1, 10, 30)),
    *(n * MINUTE for n in (1, 5, 10, 30)),
    *(n * HOUR for n in (1, 2, 4, 12)),
    *(n * DAY for n in (1, 2, 7, 14, 28, 91, 364)),
)
_CHART_ROWS = [lead * 10**power for power in range(1, 10) for lead in (1, 2, 5)]
_FEWEST_IN_A_CHART, _MOST_IN_A_CHART, _POSITIVES_IN_A_PERIOD = 15, 110, 40


@dataclass(frozen=True)
class Chart:
    """Cells by the start of each period."""

    length: int
    cells: dict[int, Array]


def chart_length(span: int, positives: int, timed: bool) -> int:
    """The shortest period that leaves a chart legible, and its points more than noise."""
    most = min(max(positives // _POSITIVES_IN_A_PERIOD, _FEWEST_IN_A_CHART), _MOST_IN_A_CHART)
    lengths = _CHART_LENGTHS if timed else _CHART_ROWS
    return next((each for each in lengths if each * most >= span), lengths[-1])


def period_length(window: int) -> int:
    fitting = [each for each in _ROUND_LENGTHS if each * _PERIODS_IN_A_WINDOW <= window]
    return max(fitting, default=SECOND)


def period_starts(length: int, timezone: str) -> PeriodStarts:
    """Days follow the time zone."""
    zone = ZoneInfo(timezone)

    def starts_of_days(earliest: int, latest: int) -> Array:
        first, last = (datetime.fromtimestamp(t // SECOND, zone) for t in (earliest, latest))
        midnight = first.replace(hour=0, minute=0, second=0, fold=0)
        days = range((last.date() - first.date()).days + 1)
        return np.array([int((midnight + timedelta(n)).timestamp()) * SECOND for n in days])

    def even_starts(earliest: int, latest: int) -> Array:
        return np.arange(earliest // length * length, latest + 1, length)

    return starts_of_days if length == DAY else even_starts


def parts_of_days(length: int, timezone: str) -> PeriodStarts:
    """Counted from each midnight, so that they add up to days."""
    days = period_starts(DAY, timezone)

    def starts(earliest: int, latest: int) -> Array:
        midnights = days(earliest, latest)
        # Where the clocks change, a day's last part is longer or shorter.
        found = np.add.outer(midnights, np.arange(0, DAY, length))
        found = found[found < np.append(midnights[1:], latest + 1)[:, None]]
        return np.asarray(found[found.searchsorted(earliest, "right") - 1 :])

    return starts


def every_nth_day(days: int, timezone: str) -> PeriodStarts:
    return lambda earliest, latest: period_starts(DAY, timezone)(earliest, latest)[::days]


def runs_of_rows(length: int) -> PeriodStarts:
    """For rows that stand at their numbers, from 1."""
    return lambda first, last: np.arange((first - 1) // length * length + 1, last + 1, length)


def regroup(cells: dict[int, Array], longer: PeriodStarts) -> dict[int, Array]:
    """Sums periods, which must be in order, into longer ones."""
    if not (times := list(cells)):
        return {}
    starts, summed = longer(times[0], times[-1]), dict[int, Array]()
    keys = starts[starts.searchsorted(times, "right") - 1].tolist()
    for key, table in zip(keys, cells.values(), strict=True):
        summed[key] = summed.get(key, 0) + table
    return summed
