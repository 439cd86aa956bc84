"""How far a followed source is behind."""

from monitor.domain.arrays import Array

# Fewer rows than this in one pass are a log being kept up with, rather than a backlog.
_BACKLOG_ROWS = 1000


class Lag:
    def __init__(self, latest_time: int) -> None:
        # It never falls, or an export that repeats old rows would drag the windows back.
        self._latest_time = latest_time
        self._behind_since: int | None = None
        self._rows_in_pass = 0

    @property
    def position(self) -> int | None:
        """The time that the source has reached, while it is behind and its rows have times."""
        return (self._latest_time or None) if self._behind_since else None

    def milliseconds(self, now: int) -> int:
        return max(now - (self.position or self._behind_since or now), 0)

    def note_chunk(self, rows: int, now: int) -> bool:
        """A chunk is waiting. Returns whether another was read since the source last caught up."""
        earlier, self._rows_in_pass = self._rows_in_pass, self._rows_in_pass + max(rows, 1)
        if earlier >= _BACKLOG_ROWS:
            self._behind_since = self._behind_since or now
        return earlier > 0

    def note_paused(self, waiting_times: Array, now: int) -> None:
        self._behind_since = self._behind_since or now
        if not self._latest_time and len(given := waiting_times[waiting_times > 0]):
            self._latest_time = int(given.min())

    def note_reached(self, time: int) -> None:
        self._latest_time = max(self._latest_time, time)

    def note_caught_up(self) -> None:
        self._behind_since, self._rows_in_pass = None, 0
