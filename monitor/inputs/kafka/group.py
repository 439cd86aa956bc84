"""Membership of the consumer group: which partitions are this replica's, and their messages."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import msgspec
import numpy as np
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from monitor.errors import MonitorError
from monitor.inputs.kafka.offsets import CALL_SECONDS, Place
from monitor.logs import log

# Few enough to stay in the processor's cache while their fields are read.
_MOST_MESSAGES = 2000
_POLL_SECONDS = 0.1
# Brokers take 4,096 bytes by default.
_MOST_METADATA = 4000

# When each model's baseline was last reset.
Resets = Mapping[str, int]


class Group:
    """Its callbacks only take note. An exception in one would lose the messages polled with it."""

    def __init__(self, consumer: Consumer, topics: Sequence[str]) -> None:
        self._consumer, self._topics = consumer, topics
        self._paused: set[Place] = set()
        # None during a rebalance.
        self.assigned: set[int] | None = None
        # Whether messages follow on from the offsets last given to `read_from`.
        self.is_reading = False
        # Offsets before which everything has been delivered. Some hold no message.
        self.ends_reached: dict[Place, int] = {}

    def join(self) -> None:
        self._consumer.subscribe(
            list(self._topics), on_assign=self._on_assign, on_revoke=self._on_revoke
        )

    def leave(self) -> None:
        # Without a broker this can take the whole session timeout, and nothing depends on it.
        closing = threading.Thread(target=self._consumer.close, daemon=True)
        closing.start()
        closing.join(CALL_SECONDS)

    def read_from(self, offsets: Mapping[Place, int]) -> None:
        self.pause_only(set())
        self._consumer.assign([TopicPartition(*place, at) for place, at in offsets.items()])
        self.is_reading, self.ends_reached = True, {}

    def stop_reading(self) -> None:
        self._consumer.assign([])
        self.is_reading = False

    def pause_only(self, places: set[Place]) -> None:
        if more := places - self._paused:
            self._consumer.pause([TopicPartition(*each) for each in more])
        if fewer := self._paused - places:
            self._consumer.resume([TopicPartition(*each) for each in fewer])
        self._paused = places

    def poll(self) -> Iterator[tuple[Place, list[Message]]]:
        """Runs of messages, each from one partition of one topic."""
        messages = self._consumer.consume(_MOST_MESSAGES, _POLL_SECONDS)
        if events := list(filter(Message.error, messages)):
            messages = [each for each in messages if not each.error()]
        for event in events:
            self._note(event)
        if not self.is_reading or not messages:
            return
        topics = np.fromiter(map(Message.topic, messages), object, len(messages))
        numbers = np.fromiter(map(Message.partition, messages), np.int32, len(messages))
        cuts = np.flatnonzero((topics[1:] != topics[:-1]) | (numbers[1:] != numbers[:-1])) + 1
        for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
            yield (topics[start], int(numbers[start])), messages[start:stop]

    def share(self, offsets: Mapping[Place, int], resets: Mapping[int, Resets]) -> None:
        """Committed offsets serve lag tools, and carry baseline resets to the next owner."""
        shared = [TopicPartition(t, n, at, _spelled(resets[n])) for (t, n), at in offsets.items()]
        with suppress(KafkaException):
            self._consumer.commit(offsets=shared, asynchronous=True)

    def shared_resets(self) -> dict[int, Resets] | None:
        """What the assigned partitions' last owners shared, or None if that cannot be read."""
        asked = [TopicPartition(self._topics[0], number) for number in self.assigned or ()]
        try:
            found = self._consumer.committed(asked, CALL_SECONDS) if asked else []
            if error := next((each.error for each in found if each.error), None):
                raise KafkaException(error)
        except KafkaException as failure:
            log.warning("cannot read the group's offsets", error=failure.args[0].str())
            return None
        return {each.partition: _parsed(each.metadata) for each in found}

    def _on_assign(self, _: Consumer, assigned: list[TopicPartition]) -> None:
        self.assigned = {each.partition for each in assigned}
        self.stop_reading()

    def _on_revoke(self, *_: object) -> None:
        """Also called for partitions that were lost."""
        self.assigned, self.is_reading = None, False

    def _note(self, event: Message) -> None:
        error = event.error()
        assert error
        if error.code() == KafkaError._PARTITION_EOF:
            self.ends_reached[event.topic() or "", event.partition() or 0] = event.offset() or 0
        elif error.code() == KafkaError._FATAL:
            raise MonitorError(f"the Kafka client cannot go on: {error.str()}")
        else:
            log_error(error)
            # The partition's fetcher has stopped, and only a new assignment starts it again.
            if error.code() == KafkaError._AUTO_OFFSET_RESET and self.is_reading:
                self.stop_reading()


def log_error(error: KafkaError) -> None:
    log.warning("Kafka reported an error", kind=error.name(), error=error.str())


def _spelled(resets: Resets) -> str:
    newest = sorted(resets.items(), key=lambda item: -item[1])
    while len(metadata := json.dumps(dict(newest))) > _MOST_METADATA:
        newest.pop()
    return metadata


def _parsed(metadata: str | None) -> Resets:
    try:
        return msgspec.json.decode(metadata or "{}", type=dict[str, int])
    except msgspec.DecodeError:
        return {}
