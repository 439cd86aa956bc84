"""Times and durations, which are whole milliseconds throughout."""

import threading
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


class SteadyClock:
    """The wall clock, except that it never runs backwards a little and doubts a large jump.

    Expiry cannot be undone, so after a jump it keeps its own pace for an hour, and follows only
    if the wall clock has not come back by then.
    """

    LARGE_JUMP = 5 * MINUTE
    DOUBT = HOUR

    def __init__(
        self, wall: Clock = wall_clock, elapsed: Clock = lambda: time.monotonic_ns() // 1_000_000
    ) -> None:
        self._wall, self._elapsed = wall, elapsed
        self._offset = wall() - elapsed()
        self._latest = LONG_AGO
        self._jumped_at: int | None = None
        self._lock = threading.Lock()
        # Off while the time at the start is itself in doubt, so that a correction is followed.
        self.doubts_jumps = True

    def __call__(self) -> int:
        with self._lock:
            elapsed = self._elapsed()
            offset = self._wall() - elapsed
            if abs(offset - self._offset) > self.LARGE_JUMP:
                self._jumped_at = elapsed if self._jumped_at is None else self._jumped_at
                if self.doubts_jumps and elapsed - self._jumped_at < self.DOUBT:
                    return max(self._latest, elapsed + self._offset)
                self._latest = LONG_AGO
            self._offset, self._jumped_at = offset, None
            self._latest = max(self._latest, elapsed + offset)
            return self._latest
