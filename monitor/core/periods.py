"""How prediction time is cut into periods for a model's history."""

from collections.abc import Callable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from monitor.clock import DAY, HOUR, MINUTE, SECOND
from monitor.core.arrays import Array

PERIODS_SHOWN = 60
_PERIODS_IN_A_WINDOW = 6
_ROUND_LENGTHS = (SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 4 * HOUR, DAY)


def period_length(window: int) -> int:
    fitting = [each for each in _ROUND_LENGTHS if each * _PERIODS_IN_A_WINDOW <= window]
    return max(fitting, default=SECOND)


def period_starts(length: int, timezone: str) -> Callable[[Array], Array]:
    """A function from times to the starts of their periods. Days follow the time zone."""
    zone = ZoneInfo(timezone)

    def start_of_day(times: Array) -> Array:
        first, last = (
            datetime.fromtimestamp(t // SECOND, zone) for t in (times.min(), times.max())
        )
        midnight = first.replace(hour=0, minute=0, second=0, fold=0)
        days = range((last.date() - first.date()).days + 1)
        starts = np.array([int((midnight + timedelta(n)).timestamp()) * SECOND for n in days])
        return starts.take(starts.searchsorted(times, "right") - 1)

    return start_of_day if length == DAY else lambda times: times // length * length
