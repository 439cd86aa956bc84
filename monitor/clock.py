"""Times and durations, which are whole milliseconds throughout."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Beyond any real time, with room left to add a duration without overflow.
LONG_AGO = -(1 << 60)
FAR_AHEAD = 1 << 60

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Clock = Callable[[], int]


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def iso_time(moment: int) -> str:
    precision = "milliseconds" if moment % SECOND else "seconds"
    text = (EPOCH + timedelta(milliseconds=moment)).isoformat(timespec=precision)
    return text.replace("+00:00", "Z")


def rough_duration(length: float) -> str:
    for unit, name in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m")):
        if length >= unit:
            return f"{round(length / unit, 1):g}{name}"
    return f"{round(length / SECOND, 1):g}s"
