"""Counts what becomes of rows, and logs each kind of trouble at most once a minute."""

import logging
import math
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Literal

Fate = Literal["accepted", "rejected", "dropped"]

_QUIET_SECONDS = 60

log = logging.getLogger("monitor.client")


@dataclass(frozen=True)
class Stats:
    """Predictions and labels together. Each row is in one of these."""

    accepted: int = 0
    rejected: int = 0
    dropped: int = 0
    buffered: int = 0


class Tally:
    """Noting is apart from logging, so that a slow log handler never holds up a caller."""

    def __init__(self) -> None:
        # Re-entrant, since a signal handler may make a call while its thread holds the lock.
        self._lock = threading.RLock()
        self._fates = Counter[str]()
        self._unsaid: dict[str, tuple[int, str]] = {}
        self._last_said: dict[str, float] = {}

    def count(self, fate: Fate, rows: int) -> None:
        with self._lock:
            self._fates[fate] += rows

    def note(self, trouble: str, detail: str, rows: int = 0) -> None:
        """`rows` add up until the trouble is next logged. The latest detail is the one shown."""
        with self._lock:
            self._unsaid[trouble] = self._unsaid.get(trouble, (0, ""))[0] + rows, detail

    def drop(self, rows: int, why: str) -> None:
        self.count("dropped", rows)
        self.note(f"rows dropped because {why}", "", rows)

    def stats(self, buffered: int) -> Stats:
        with self._lock:
            return Stats(**self._fates, buffered=buffered)

    def log(self, quiet_seconds: float = _QUIET_SECONDS) -> None:
        now = time.monotonic()
        with self._lock:
            due = {
                trouble: self._unsaid.pop(trouble)
                for trouble in list(self._unsaid)
                if now >= self._last_said.get(trouble, -math.inf) + quiet_seconds
            }
            self._last_said.update(dict.fromkeys(due, now))
        for trouble, (rows, detail) in due.items():
            counted = f"{trouble}: {rows}" if rows else trouble
            log.warning("threshold-monitor client: %s", ". ".join(filter(None, (counted, detail))))

    def forget_passing_troubles(self) -> None:
        """Once rows flow again, an outage that was not yet logged again is old news."""
        with self._lock:
            self._unsaid = {trouble: each for trouble, each in self._unsaid.items() if each[0]}
