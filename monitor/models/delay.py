"""Learns how long labels take, from a histogram of waits for each day and confusion cell."""

import math

import numpy as np
from msgspec import Struct, field

from monitor.clock import DAY, FAR_AHEAD, LONG_AGO, MINUTE
from monitor.domain.arrays import Array, select

_DAYS_KEPT = 30
_MOST_DAYS_DROPPED = 3
_PERCENTILE = 0.95
_FEW_A_DAY = 5
_FEWEST_FOR_QUARTILES = 5
# Takes a lognormal from its median to its 95th percentile, given the ratio of its quartiles.
_TAIL_POWER = 1.22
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
        last = int(day.max())
        for number in range(max(int(day.min()), last - _DAYS_KEPT + 1), last + 1):
            if self.day[own := number % _DAYS_KEPT] < number:
                self.day[own], self.labels[own], self.longest[own] = number, 0, 0
        slot = day - day // _DAYS_KEPT * _DAYS_KEPT
        kept = select(self.day.take(slot) == day)
        wait, cell, slot = wait[kept], cell[kept], slot[kept]
        scaled = np.log(np.maximum(wait.astype(np.float32) / _NEGLIGIBLE, 1 / 2))
        bucket = (scaled / math.log(_BUCKET_RATIO) + 1).clip(0, _BUCKETS - 1).astype(np.intp)
        place = slot * _CONFUSION_CELLS + cell
        np.add.at(self.labels.reshape(-1), place * _BUCKETS + bucket, np.uint32(1))
        np.maximum.at(self.longest.reshape(-1), place, wait)

    def learned(self, now: int) -> int | None:
        """The delay that the waits show, or None when no label came in the days kept."""
        recent = (self.day > now // DAY - _DAYS_KEPT) & self.labels.any(axis=(1, 2))
        if not recent.any():
            return None
        labels, longest = self.labels[recent], self.longest[recent]
        figures = np.sort(_percentile(labels, longest, _PERCENTILE).max(axis=1))
        delay = figures[-1 - min(len(figures) // 4, _MOST_DAYS_DROPPED)]
        # A few labels a day rarely include a slow one, so such a cell's tail is inferred from its
        # quartiles, which neither an outage nor a freak row can move far.
        pooled, longest = labels.sum(axis=0), longest.max(axis=0)
        low, middle, high = (_percentile(pooled, longest, share) for share in (0.25, 0.5, 0.75))
        tail = np.minimum(
            middle * (high / np.maximum(low, _NEGLIGIBLE)) ** _TAIL_POWER, 2 * longest
        )
        count = pooled.sum(axis=1)
        is_sparse = (count >= _FEWEST_FOR_QUARTILES) & (count < _FEW_A_DAY * len(labels))
        return int(tail.max(initial=delay, where=is_sparse))

    def trusted(self, now: int) -> int | None:
        """The learned delay, once the monitor has watched long enough to have seen a longer one."""
        delay = self.learned(now)
        # Silence is not watching: between nightly batches, slow labels could not have shown.
        # Files are joined before their latest time is known, and so on a later clock.
        watched = min(self.last_came, now) - self.first_began
        return delay if not delay or watched > 2 * delay else None


def _percentile(labels: Array, longest: Array, share: float) -> Array:
    so_far = labels.cumsum(axis=-1)
    bucket = (so_far < share * so_far[..., -1:]).sum(axis=-1)
    return np.where(bucket > 0, np.minimum(_NEGLIGIBLE * _BUCKET_RATIO**bucket, longest), 0)
