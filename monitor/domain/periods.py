"""How prediction time is cut into periods for a model's history."""

from collections.abc import Callable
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
