"""One partition of one topic: the messages that wait their turn, and how far in time they reach."""

from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np
from confluent_kafka import Message

from monitor.core.arrays import Array


@dataclass(frozen=True)
class Records:
    messages: list[Message] = field(default_factory=list)
    offsets: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    times: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.messages)

    def __getitem__(self, part: slice) -> "Records":
        return Records(self.messages[part], self.offsets[part], self.times[part])

    def from_offset(self, offset: int) -> "Records":
        return self[int(self.offsets.searchsorted(offset)) :]


class Stream:
    def __init__(self, offset: int, cut: int = 0) -> None:
        # How many messages were already deleted when a rebuild began.
        self.cut = cut
        self.waiting = Records()
        # The time up to which every message has been received. 0 until that is known.
        self.reached = 0
        self._received = self._end = offset
        self._arrived: list[Message] = []
        # Each waiting message's turn is the earliest timestamp from it on, so that one producer
        # with a fast clock cannot move time forward.
        self._turns = self.waiting.times

    @property
    def offset(self) -> int:
        """Of the first message that is not stored yet."""
        return int(self.waiting.offsets[0]) if self.waiting else self._received

    @property
    def position(self) -> int:
        """The time before which everything is stored."""
        return min(int(self._turns[0]), self.reached) if self.waiting else self.reached

    @property
    def unread(self) -> int:
        return len(self.waiting) + max(self._end - self._received, 0)

    def receive(self, messages: list[Message]) -> None:
        self._arrived += messages

    def line_up(self, now: int) -> list[Message]:
        """Give the messages that have arrived their turns, and return them."""
        messages, self._arrived = self._arrived, []
        if not messages:
            return messages
        offsets = np.fromiter(map(Message.offset, messages), np.int64, len(messages))
        # After a pause, messages can come a second time.
        seen = np.maximum.accumulate(np.append(self._received - 1, offsets))
        if not (fresh := seen[1:] > seen[:-1]).all():
            messages, offsets = [messages[n] for n in np.flatnonzero(fresh)], offsets[fresh]
        stamps = map(itemgetter(1), map(Message.timestamp, messages))
        times = np.fromiter(stamps, np.int64, len(messages))
        self._received = int(seen[-1]) + 1
        self.waiting = Records(
            self.waiting.messages + messages,
            np.append(self.waiting.offsets, offsets),
            np.append(self.waiting.times, np.where(times > 0, np.minimum(times, now), now)),
        )
        self._turns = np.minimum.accumulate(self.waiting.times[::-1])[::-1]
        # The last message's timestamp has no later one to vouch for it.
        self.reached = int(self._turns[-2:-1].max(initial=self.reached))
        return messages

    def note_delivered(self, offset: int) -> None:
        """A transaction's marker takes an offset, but is no message."""
        self._received = max(self._received, offset)

    def note_end(self, end: int, time: int) -> None:
        """The topic ended at an offset at a time."""
        self._end = end
        if self._received >= end:
            self.reached = max(self.reached, time)

    def due(self, through: int) -> int:
        """How many waiting messages have their turn by then."""
        return int(self._turns.searchsorted(through, "right"))

    def drop(self, count: int) -> None:
        self.waiting, self._turns = self.waiting[count:], self._turns[count:]
