"""Asks the brokers, once a second, what the topics hold.

A consumer cannot tell a quiet topic from a dead broker, so only asking shows that nothing is
left to read. It has a thread and a connection of its own, since its calls can hang for seconds.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from confluent_kafka import (
    IsolationLevel,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from monitor.clock import Clock
from monitor.errors import ConfigError
from monitor.logs import log

CALL_SECONDS = 3
_EVERY_SECONDS = 1
_EDGES = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]

# A topic, and a partition's number.
Place = tuple[str, int]


@dataclass(frozen=True)
class TopicOffsets:
    # Every message that was written before this time has an offset under `end`.
    time: int
    # A topic that is deleted and made again gets a new id. Empty while that cannot be asked.
    topic_ids: Mapping[str, str]
    counts: Mapping[str, int]
    first: Mapping[Place, int]
    end: Mapping[Place, int]

    def has_replaced(self, topic: str, topic_id: str) -> bool:
        return len({topic_id, self.topic_ids[topic]} - {""}) > 1

    def partition_count(self, known: int) -> int:
        """`known` is the count so far, or 0."""
        if len(counts := {*self.counts.values(), known} - {0}) > 1:
            had = f", where they had {known}" if known else ""
            raise ConfigError(
                f"sources[0]: the topics' partition counts are {self.counts}{had}. An id must be "
                "on the same partition of both, so they need the same number, which must not change"
            )
        return counts.pop()


class OffsetPoller:
    def __init__(self, admin: AdminClient, topics: Sequence[str], clock: Clock) -> None:
        self._admin, self._topics, self._clock = admin, topics, clock
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="offsets", daemon=True)
        self.error = "the brokers do not answer"
        # None while the brokers do not answer, and `error` then says why.
        self.latest = self._ask()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self._stopping.wait(_EVERY_SECONDS):
                self.latest = self._ask()
        finally:
            self.latest = None

    def _ask(self) -> TopicOffsets | None:
        time, ids, counts = self._clock(), {}, {}
        try:
            self._admin.poll(0)
            for topic in self._topics:
                ids[topic], counts[topic] = self._describe(topic)
            first, end = (self._offsets(counts, which) for which in _EDGES)
            return TopicOffsets(time, ids, counts, first, end)
        except KafkaException as error:
            self.error = error.args[0].str() or self.error
            log.warning("cannot read from Kafka", topics=self._topics, error=self.error)
            return None

    def _describe(self, topic: str) -> tuple[str, int]:
        """Its id and its number of partitions."""
        cluster, topic_id = self._admin.list_topics(topic, CALL_SECONDS), ""
        if error := cluster.topics[topic].error:
            raise KafkaException(error)
        # Only the controller is asked for ids, and a test cluster may have none.
        if cluster.controller_id in cluster.brokers:
            asked = TopicCollection([topic])
            answers = self._admin.describe_topics(asked, request_timeout=CALL_SECONDS)
            topic_id = str(answers[topic].result().topic_id)
        return topic_id, len(cluster.topics[topic].partitions)

    def _offsets(self, counts: Mapping[str, int], which: OffsetSpec) -> dict[Place, int]:
        answers = self._admin.list_offsets(
            {TopicPartition(t, n): which for t, count in counts.items() for n in range(count)},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=CALL_SECONDS,
        )
        return {(at.topic, at.partition): answer.result().offset for at, answer in answers.items()}
