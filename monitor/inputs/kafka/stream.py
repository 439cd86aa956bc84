"""One partition of one topic: the messages that wait their turn, and how far in time they reach."""

from monitor.inputs.kafka.records import Records


class Stream:
    def __init__(self, offset: int, cut: int = 0) -> None:
        # How many messages were already deleted when a rebuild began.
        self.cut = cut
        self.waiting = Records()
        # The time up to which every message has been received. 0 until that is known.
        self.reached = 0
        self._received = self._end = offset
        self._arrived: list[Records] = []

    @property
    def offset(self) -> int:
        """Of the first message that is not stored yet."""
        held = (int(each.offsets[0]) for each in (self.waiting, *self._arrived) if each)
        return next(held, self._received)

    @property
    def position(self) -> int:
        """The time before which everything is stored."""
        return min(int(self.waiting.turns[0]), self.reached) if self.waiting else self.reached

    @property
    def unread(self) -> int:
        return len(self.waiting) + max(self._end - self._received, 0)

    def receive(self, records: Records) -> None:
        # After a pause, messages can come a second time.
        if fresh := records.from_offset(self._received):
            self._arrived.append(fresh)
            self._received = int(fresh.offsets[-1]) + 1

    def line_up(self) -> None:
        """Give the messages that have arrived their turns."""
        if not self._arrived:
            return
        self.waiting, self._arrived = Records.joined([self.waiting, *self._arrived]), []
        # The last message's timestamp has no later one to vouch for it.
        self.reached = int(self.waiting.turns[-2:-1].max(initial=self.reached))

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
        return int(self.waiting.turns.searchsorted(through, "right"))

    def drop(self, count: int) -> None:
        self.waiting = self.waiting[count:]
