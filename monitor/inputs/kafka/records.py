"""What is kept of messages, as columns. Whole ones would keep the garbage collector busy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

import numpy as np
from confluent_kafka import Message

from monitor.domain.arrays import Array


@dataclass(frozen=True)
class Records:
    # None for a tombstone.
    values: list[bytes | None] = field(default_factory=list)
    offsets: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    times: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    # Each one's turn is the earliest timestamp from it on, so that one producer with a fast clock
    # cannot move time forward.
    turns: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    @staticmethod
    def of(messages: Sequence[Message], values: list[bytes | None], now: int) -> "Records":
        offsets = np.fromiter(map(Message.offset, messages), np.int64, len(messages))
        stamps = map(itemgetter(1), map(Message.timestamp, messages))
        times = np.fromiter(stamps, np.int64, len(messages))
        times = np.where(times > 0, np.minimum(times, now), now)
        return Records(values, offsets, times, _turns(times))

    @staticmethod
    def joined(parts: Sequence["Records"]) -> "Records":
        times = np.concatenate([each.times for each in parts])
        return Records(
            list(chain.from_iterable(each.values for each in parts)),
            np.concatenate([each.offsets for each in parts]),
            times,
            _turns(times),
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> "Records":
        return Records(self.values[part], self.offsets[part], self.times[part], self.turns[part])

    def from_offset(self, offset: int) -> "Records":
        start = int(self.offsets.searchsorted(offset))
        return self[start:] if start else self


def _turns(times: Array) -> Array:
    return np.minimum.accumulate(times[::-1])[::-1]
