"""Follows the group's assignment, keeps each partition fed, and reports on that."""

import time
from collections import Counter
from collections.abc import Mapping
from itertools import starmap

from confluent_kafka import Consumer
from confluent_kafka.admin import AdminClient

from monitor.clock import SECOND
from monitor.config.schema import SourceSettings
from monitor.domain.health import Health, KafkaHealth, SourceHealth
from monitor.engine.intake import Intake
from monitor.errors import StorageError
from monitor.inputs.kafka.folders import PartitionFolders
from monitor.inputs.kafka.group import Group, Resets, log_error
from monitor.inputs.kafka.messages import MessageReader
from monitor.inputs.kafka.offsets import OffsetPoller, Place, TopicOffsets
from monitor.inputs.kafka.partition import Partition
from monitor.inputs.kafka.placement import Placement
from monitor.inputs.kafka.registry import RegistryUnavailable
from monitor.inputs.kafka.settings import configured, consumer_settings
from monitor.inputs.kafka.stream import Stream
from monitor.logs import log

# Each partition commits on its own, so messages are gathered until one of these is reached.
_GATHERED_SECONDS = 0.5
_GATHERED_MESSAGES = 200_000
# Shared by the partitions. A topic that is further ahead of the other is paused.
_MOST_WAITING = 400_000
_SHARE_SECONDS = 5
# A partition's clock trails by a second or two even when nothing is left to read.
_CAUGHT_UP = 5 * SECOND


class KafkaSource:
    def __init__(self, source: SourceSettings, intake: Intake) -> None:
        self._intake, self._reader = intake, MessageReader(source)
        self._folders = PartitionFolders(intake, self._reader.topics)
        self._topics = list(dict.fromkeys(self._reader.topics.values()))
        self._placement = Placement(self._topics if source.labels else ())
        settings = consumer_settings(source.kafka or {})
        admin = configured(AdminClient, settings, "kafka")
        self._poller = OffsetPoller(admin, self._topics, intake.clock)
        if topic_offsets := self._poller.latest:
            topic_offsets.partition_count(0)
        consumer = configured(Consumer, settings | {"error_cb": log_error}, "kafka")
        self._group = Group(consumer, self._topics)
        self._count = self._gathered = 0
        self._partitions: dict[int, Partition] = {}
        self._streams: dict[Place, Stream] = {}
        self._topic_ids: Mapping[str, str] = {}
        self._lost = Counter[Place]()
        self._shared_resets: dict[int, Resets] = {}
        self._stalled_by: str | None = None
        self._read_at = intake.clock()
        self._fed_at = self._shared_at = time.monotonic()
        self._health = self._measure()
        self._poller.start()

    def poll(self) -> float:
        if topic_offsets := self._poller.latest:
            self._check_topics(topic_offsets)
        for place, messages in self._group.poll():
            self._streams[place].receive(self._reader.records(messages, self._intake.clock()))
            self._placement.check(place[0], messages, self._count)
            self._gathered += len(messages)
        if not self._group.is_reading:
            self._release()
        else:
            self._read_at = self._intake.clock()
        now = time.monotonic()
        if self._gathered >= _GATHERED_MESSAGES or now >= self._fed_at + _GATHERED_SECONDS:
            self._work(topic_offsets)
            self._gathered, self._fed_at = 0, time.monotonic()
            # Scrapes run on another thread, so they are given a finished copy.
            self._health = self._measure()
        return 0

    def health(self) -> Health:
        return self._health

    def close(self) -> None:
        self._share()
        self._release()
        self._group.leave()
        self._folders.close_all_but(set())
        self._poller.stop()

    def _check_topics(self, topic_offsets: TopicOffsets) -> None:
        known, self._count = self._count, topic_offsets.partition_count(self._count)
        if not known:
            self._group.join()
        if self._group.is_reading and any(
            starmap(topic_offsets.has_replaced, self._topic_ids.items())
        ):
            self._group.stop_reading()

    def _work(self, topic_offsets: TopicOffsets | None) -> None:
        try:
            if self._group.is_reading:
                self._line_up(topic_offsets)
                self._feed()
            # Older offsets could be from before what a folder holds, or before a gap.
            elif (
                topic_offsets
                and topic_offsets.time > self._read_at
                and self._group.assigned is not None
            ):
                self._take_up(self._group.assigned, topic_offsets)
            self._stalled_by = None
        except (RegistryUnavailable, StorageError) as error:
            self._stalled_by = str(error)
            log.warning("paused", kind=type(error).__name__, error=str(error))
        if self._streams:
            most = _MOST_WAITING // len(self._streams)
            self._group.pause_only({at for at, s in self._streams.items() if len(s.waiting) > most})
            if self._fed_at > self._shared_at + _SHARE_SECONDS or self._has_new_resets():
                self._share()
                self._folders.remove_unused()

    def _take_up(self, numbers: set[int], topic_offsets: TopicOffsets) -> None:
        if (resets := self._group.shared_resets()) is None:
            return
        # A rebalance usually gives most partitions straight back, so those stay open.
        self._folders.close_all_but(numbers)
        opened = {n: self._folders.open(n, self._count, topic_offsets) for n in numbers}
        partitions = {
            number: Partition(number, intake, topic_offsets, self._reader, self._lost)
            for number, intake in opened.items()
        }
        self._intake.serve_partitions(opened, resets)
        self._partitions, self._topic_ids = partitions, topic_offsets.topic_ids
        self._streams = {
            (topic, number): stream
            for number, partition in partitions.items()
            for topic, stream in partition.streams.items()
        }
        self._group.read_from(self._offsets())
        log.info("partitions assigned", partitions=sorted(numbers))

    def _release(self) -> None:
        """Stop exporting. Waiting messages are dropped, and read again by the next owner."""
        if self._partitions:
            self._intake.serve_partitions({}, {})
            self._partitions, self._streams = {}, {}

    def _line_up(self, topic_offsets: TopicOffsets | None) -> None:
        for place, stream in self._streams.items():
            stream.line_up()
            stream.note_delivered(self._group.ends_reached.get(place, 0))
            if topic_offsets:
                stream.note_end(topic_offsets.end[place], topic_offsets.time)

    def _feed(self) -> None:
        for number, partition in self._partitions.items():
            if not partition.feed():
                problem = "limits.tracked_ids is reached; raise it, or add replicas"
                log.warning("paused", partition=number, error=problem)
            if not partition.intake.is_ready and partition.is_rebuilt:
                partition.intake.mark_ready()
                log.info("partition ready", partition=number)

    def _offsets(self) -> dict[Place, int]:
        return {place: stream.offset for place, stream in self._streams.items()}

    def _resets(self) -> dict[int, Resets]:
        return {n: each.intake.resets for n, each in self._partitions.items()}

    def _has_new_resets(self) -> bool:
        return self._resets() != self._shared_resets

    def _share(self) -> None:
        self._shared_at, self._shared_resets = time.monotonic(), self._resets()
        if self._streams:
            self._group.share(self._offsets(), self._shared_resets)

    def _measure(self) -> Health:
        lag = max((each.lag for each in self._partitions.values()), default=0)
        error = self._stalled_by if self._poller.latest else self._poller.error
        unread = {place: stream.unread for place, stream in self._streams.items()}
        return Health(
            [
                SourceHealth(
                    ",".join(self._topics), not error, lag if lag > _CAUGHT_UP else 0, error
                )
            ],
            KafkaHealth(self._count, self._placement.misplaced, dict(self._lost), unread),
        )
