"""Feeds one partition's engine both topics in the order of their timestamps.

The engine's clock follows those timestamps. So a rebuild sees what a live run saw, and nothing
expires or is assumed negative while its label is unread.
"""

from collections import Counter

from monitor.clock import MINUTE, iso_time
from monitor.config.schema import Kind
from monitor.domain.positions import Bookmark, Positions
from monitor.engine.intake import PartitionIntake
from monitor.errors import TooLargeError
from monitor.inputs.kafka.messages import MessageReader
from monitor.inputs.kafka.offsets import Place, TopicOffsets
from monitor.inputs.kafka.records import Records
from monitor.inputs.kafka.stream import Stream
from monitor.logs import log

_MOST_IN_A_BATCH = 20_000
# The clock stands still during a step, so ids are held this share of the horizon longer.
_STEPS_IN_A_HORIZON = 100
_NEARLY_CURRENT = MINUTE


class Partition:
    """Lasts for one assignment. `lost` counts the messages that retention took unread."""

    def __init__(
        self,
        number: int,
        intake: PartitionIntake,
        topic_offsets: TopicOffsets,
        reader: MessageReader,
        lost: Counter[Place],
    ) -> None:
        self.number, self.intake, self._topic_offsets = number, intake, topic_offsets
        self._reader, self._lost = reader, lost
        self._topics = reader.topics
        self._batch_size = _MOST_IN_A_BATCH
        self.streams = {t: self._resume(t) for t in dict.fromkeys(self._topics.values())}

    @property
    def lag(self) -> int:
        return self.intake.clock() - self.intake.now if self.intake.now else 0

    @property
    def is_rebuilt(self) -> bool:
        position = min(each.position for each in self.streams.values())
        return position >= self._topic_offsets.time and self.lag < _NEARLY_CURRENT

    def feed(self) -> bool:
        """Commit the messages whose turn has come. False if the ledger is too full for some."""
        streams = self.streams.values()
        if any(each.cut for each in streams) and not self._find_beginning():
            return True
        horizon = min(each.labels.horizon for each in self.intake.config.all_settings)
        reached = min(each.reached for each in streams)
        while True:
            position = min(each.position for each in streams)
            self.intake.now = max(self.intake.now, position)
            if not any(each.due(reached) for each in streams):
                # A transaction's marker that is deleted must not seem to be a lost message.
                for topic, stream in self.streams.items():
                    self._record(topic, stream.offset)
                return True
            through = min(reached, self.intake.now + horizon // _STEPS_IN_A_HORIZON)
            if not all(self._take(topic, through) for topic in self.streams):
                return False

    def _resume(self, topic: str) -> Stream:
        first, marks = self._topic_offsets.first[topic, self.number], self.intake.bookmarks
        self._lost[topic, self.number] += 0
        if not marks:
            return Stream(first, cut=first)
        offset = min(marks[kind].offset if kind in marks else 0 for kind in self._kinds(topic))
        if first > offset:
            self._note_lost(topic, first - offset)
            self._record(topic, first)
        return Stream(max(first, offset))

    def _find_beginning(self) -> bool:
        """For a rebuild from topics whose start is deleted. True once it can go ahead."""
        streams = self.streams
        if not all(each.reached for each in streams.values()):
            return False
        predictions = streams[self._topics["prediction"]]
        labels = streams[self._topics.get("label", self._topics["prediction"])]
        if labels.cut:
            # Older predictions have lost their quick labels and kept the slow: mostly misses.
            predictions.drop(predictions.due(labels.position - 1))
            if predictions.position < labels.position:
                return False
        for topic, stream in streams.items():
            self._record(topic, stream.offset)
        needed = self._topic_offsets.time - self.intake.config.retention
        for topic, stream in streams.items():
            if stream.cut and stream.position > needed:
                since = {"needed_since": iso_time(needed), "held_since": iso_time(stream.position)}
                self._note_lost(topic, stream.cut, **since)
            stream.cut = 0
        return True

    def _take(self, topic: str, through: int) -> bool:
        stream = self.streams[topic]
        while size := min(stream.due(through), self._batch_size):
            if self._commit(topic, stream.waiting[:size]):
                stream.drop(size)
                self._batch_size = min(2 * self._batch_size, _MOST_IN_A_BATCH)
            else:
                self._batch_size = max(size // 2, 1)
                if size == 1:
                    return False
        return True

    def _commit(self, topic: str, records: Records) -> bool:
        """False if that is too much at once, for the ledger's room or for memory."""
        intake, marks = self.intake, self.intake.bookmarks
        for kind in self._kinds(topic):
            if not (new := records.from_offset(marks[kind].offset if kind in marks else 0)):
                continue
            try:
                decoded = self._reader.decode(new, kind, intake.config, intake.latest_time())
            except TooLargeError:
                return False
            intake.ingest(decoded.batch, self._bookmark(kind, topic, int(new.offsets[-1]) + 1))
            if len(decoded.batch.refused):
                return False
            self._reader.log_skipped(decoded, (topic, self.number))
        return True

    def _record(self, topic: str, offset: int) -> None:
        """Move past messages that give no rows, but never back."""
        marks = self.intake.bookmarks
        for kind in self._kinds(topic):
            if kind not in marks or marks[kind].offset < offset:
                mark = self._bookmark(kind, topic, offset)
                self.intake.record(mark)

    def _bookmark(self, kind: Kind, topic: str, offset: int) -> Positions:
        topic_id, count = self._topic_offsets.topic_ids[topic], self._topic_offsets.counts[topic]
        return Positions(
            bookmarks={kind: Bookmark(topic, topic_id, count, offset, self.intake.now)}
        )

    def _kinds(self, topic: str) -> list[Kind]:
        return [kind for kind, its_topic in self._topics.items() if its_topic == topic]

    def _note_lost(self, topic: str, count: int, **details: str) -> None:
        self._lost[topic, self.number] += count
        log.error(
            "retention deleted messages before they were read",
            topic=topic,
            partition=self.number,
            messages=count,
            **details,
        )
