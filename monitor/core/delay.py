"""Learns how long labels take, from a histogram of waits for each day and confusion cell."""

import math

import numpy as np
from msgspec import Struct, field

from monitor.clock import DAY, FAR_AHEAD, LONG_AGO, MINUTE
from monitor.core.arrays import Array

_DAYS_KEPT = 30
_MOST_DAYS_DROPPED = 3
_PERCENTILE = 0.95
_NEGLIGIBLE = 5 * MINUTE
# Bucket 0 holds negligible waits. Each later one is 3% wider than the last, up to 4 years.
_BUCKET_RATIO = 1.03
_BUCKETS = 440
_CONFUSION_CELLS = 4


class Waits(Struct):
    # Slot n of these belongs to the latest day whose number leaves remainder n.
    day: Array = field(default_factory=lambda: np.full(_DAYS_KEPT, -_DAYS_KEPT))
    labels: Array = field(
        default_factory=lambda: np.zeros((_DAYS_KEPT, _CONFUSION_CELLS, _BUCKETS), np.uint32)
    )
    longest: Array = field(
        default_factory=lambda: np.zeros((_DAYS_KEPT, _CONFUSION_CELLS), np.int64)
    )
    first_began: int = FAR_AHEAD
    last_came: int = LONG_AGO

    def add(self, label_time: Array, wait: Array, cell: Array, now: int) -> None:
        if not len(wait):
            return
        self.first_began = min(self.first_began, int((label_time - wait).min()))
        self.last_came = now
        day = label_time // DAY
        for number in range(max(day.min(), day.max() - _DAYS_KEPT + 1), day.max() + 1):
            slot = number % _DAYS_KEPT
            if self.day[slot] < number:
                self.day[slot], self.labels[slot], self.longest[slot] = number, 0, 0
        slots = day - day // _DAYS_KEPT * _DAYS_KEPT
        if not (kept := self.day.take(slots) == day).all():
            slots, wait, cell = slots[kept], wait[kept], cell[kept]
        scaled = np.log(np.maximum(wait, 1) / _NEGLIGIBLE) / math.log(_BUCKET_RATIO) + 1
        bucket = np.clip(scaled, 0, _BUCKETS - 1).astype(np.intp)
        place = slots * _CONFUSION_CELLS + cell
        np.add.at(self.labels.reshape(-1), place * _BUCKETS + bucket, np.uint32(1))
        np.maximum.at(self.longest.reshape(-1), place, wait)

    def learned(self, now: int) -> int | None:
        """The delay that the waits show, or None when no label came in the days kept."""
        recent = (self.day > now // DAY - _DAYS_KEPT) & self.labels.any(axis=(1, 2))
        if not recent.any():
            return None
        so_far = self.labels[recent].cumsum(axis=2)
        bucket = (so_far < _PERCENTILE * so_far[..., -1:]).sum(axis=2)
        wait = np.minimum(_NEGLIGIBLE * _BUCKET_RATIO**bucket, self.longest[recent])
        figures = np.sort(np.where(bucket > 0, wait, 0).max(axis=1))
        return int(figures[-1 - min(len(figures) // 4, _MOST_DAYS_DROPPED)])

    def trusted(self, now: int) -> int | None:
        """The learned delay, once the monitor has watched long enough to have seen a longer one."""
        delay = self.learned(now)
        # Silence is not watching: between nightly batches, slow labels could not have shown.
        return delay if not delay or self.last_came - self.first_began > 2 * delay else None
