"""Follows the group's assignment, and keeps each assigned partition's engine fed."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from monitor.clock import SECOND
from monitor.config.schema import Source
from monitor.core.arrays import split_by
from monitor.errors import ConfigError, MonitorError, StorageError
from monitor.export import catalog
from monitor.export.series import Sample
from monitor.shards import Shard, Shards
from monitor.sources.kafka.messages import MessageReader, RegistryUnavailable
from monitor.sources.kafka.partition import Partition
from monitor.sources.kafka.placement import Placement
from monitor.sources.kafka.settings import consumer_settings
from monitor.sources.runner import OnEngineThread

_MOST_MESSAGES = 50_000
_POLL_SECONDS = 0.25
_CHECK_SECONDS = 5
_CALL_SECONDS = 3
# A partition that comes back soon resumes from its folder.
_FOLDER_KEPT_SECONDS = 3600
_MOST_METADATA = 4000

log = structlog.get_logger()


class KafkaSource:
    def __init__(self, source: Source, shards: Shards, on_engine: OnEngineThread) -> None:
        self._source, self._shards, self._on_engine = source, shards, on_engine
        self._topics = list(dict.fromkeys(filter(None, (source.predictions, source.labels))))
        self._folder = Path(shards.config.data_dir).expanduser()
        self._reader, self._placement = MessageReader(source), Placement(self._topics)
        self._consumer = open_consumer(source)
        self._owned: dict[int, Partition] = {}
        # Revoked but still open, since a rebalance usually gives most partitions straight back.
        self._parked: dict[int, Partition] = {}
        self._paused: set[tuple[str, int]] = set()
        self._lost: dict[tuple[str, int], int] = {}
        self._unowned_since: dict[Path, float] = {}
        self._count = 0
        self._broker_up = self._registry_up = True
        self._checked_at = self._retried_at = time.monotonic()
        self._samples: list[Sample] = []
        self._check_topics()
        self._publish()

    def poll(self) -> float:
        now = time.monotonic()
        if now > self._checked_at + _CHECK_SECONDS:
            self._checked_at = now
            self._check_topics()
            self._share_progress()
            self._remove_old_folders(now)
        self._sort(self._consumer.consume(_MOST_MESSAGES, _POLL_SECONDS))
        if retrying := now > self._retried_at + 1:
            self._retried_at = now
        for partition in self._owned.values():
            for topic in partition.streams:
                if retrying or (topic, partition.number) not in self._paused:
                    self._feed(partition, topic)
            partition.advance_clock()
            shard = self._shards.partitions[partition.number]
            if not shard.ready and partition.is_rebuilt:
                shard.ready = True
                log.info("partition ready", partition=partition.number)
        self._publish()
        return 0

    def samples(self) -> list[Sample]:
        return self._samples

    def close(self) -> None:
        with suppress(KafkaException):
            self._consumer.close()
        self._park(checkpoint=True)
        for partition in self._parked.values():
            partition.close()

    def _check_topics(self) -> None:
        try:
            found = [self._consumer.list_topics(t, _CALL_SECONDS).topics[t] for t in self._topics]
            problem = next(
                (f"{each.topic}: {each.error.str()}" for each in found if each.error), None
            )
        except KafkaException as error:
            problem = error.args[0].str()
        self._broker_up = not problem
        if problem:
            log.warning("cannot read from Kafka", error=problem)
            return
        counts = {each.topic: len(each.partitions) for each in found}
        if len({*counts.values(), *filter(None, [self._count])}) > 1:
            had = f", where they had {self._count}" if self._count else ""
            raise ConfigError(
                f"sources[0]: the topics' partition counts are {counts}{had}. An id must be on the "
                "same partition of both, so they need the same number, which must not change"
            )
        if not self._count:
            self._count = counts[self._topics[0]]
            self._consumer.subscribe(
                self._topics,
                on_assign=self._assign,
                on_revoke=lambda *_: self._park(checkpoint=True),
                on_lost=lambda *_: self._park(checkpoint=False),
            )

    def _assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        numbers = {each.partition for each in assigned}
        for number in self._parked.keys() - numbers:
            self._parked.pop(number).close()
        for number in numbers:
            if number not in self._parked:
                folder = self._folder / f"partition-{number}"
                self._parked[number] = Partition(
                    number, self._count, folder, self._source, self._shards
                )
            self._owned[number] = self._parked.pop(number)
        ranges = {(each.topic, each.partition): self._held_range(each) for each in assigned}
        for (topic, number), (_, end) in ranges.items():
            if (self._owned[number].streams[topic].next or 0) > end:
                self._owned[number].start_again()
        for each in assigned:
            stream, key = (
                self._owned[each.partition].streams[each.topic],
                (each.topic, each.partition),
            )
            first, stream.end = ranges[key]
            stream.waiting, stream.rebuilt_at = [], stream.end
            self._lost.setdefault(key, 0)
            if stream.next is not None:
                self._note_gap(each.topic, each.partition, first - stream.next)
            stream.next = each.offset = max(first, stream.next or 0)
            stream.caught_up = stream.next >= stream.end
        consumer.assign(assigned)
        consumer.resume(assigned)
        self._on_engine(partial(self._register, self._resets_in(assigned)))
        log.info("partitions assigned", partitions=sorted(numbers))

    def _register(self, resets: dict[int, dict[str, int]]) -> None:
        shards = self._shards
        for number, partition in self._owned.items():
            if partition.engine.config is not shards.config:
                partition.engine.configure(shards.config, shards.baseline_files)
            partition.engine.reset_baselines(resets.get(number, {}))
            shards.partitions[number] = Shard(partition.engine, ready=False)

    def _park(self, checkpoint: bool) -> None:
        self._on_engine(self._shards.partitions.clear)
        owned, self._owned, self._paused = self._owned, {}, set()
        self._parked |= owned
        self._publish()
        for partition in owned.values() if checkpoint else ():
            with suppress(StorageError):
                partition.engine.checkpoint()

    def _held_range(self, partition: TopicPartition) -> tuple[int, int]:
        while True:
            with suppress(KafkaException):
                asked = TopicPartition(partition.topic, partition.partition)
                if held := self._consumer.get_watermark_offsets(asked, _CALL_SECONDS):
                    return held
            log.warning("cannot read from Kafka", error="a partition's offsets are not known yet")
            time.sleep(_POLL_SECONDS)

    def _sort(self, messages: list[Message]) -> None:
        """Queue each message for its partition, and act on the events among them."""
        events = []
        if any(map(Message.error, messages)):
            events = [each for each in messages if each.error()]
            messages = [each for each in messages if not each.error()]
        topics = np.array(list(map(Message.topic, messages)), object) != self._topics[0]
        numbers = np.array(list(map(Message.partition, messages)), np.int32)
        offsets = np.array(list(map(Message.offset, messages)), np.int64)
        for code, own in split_by(2 * numbers + topics):
            number, topic = code // 2, self._topics[code % 2]
            if number in self._owned:
                stream = self._owned[number].streams[topic]
                # After a rebalance or a pause, messages can come a second time.
                last = stream.expected - 1
                seen = np.maximum.accumulate(np.append(last, offsets[own]))
                fresh = np.arange(len(messages))[own][seen[1:] > seen[:-1]]
                stream.waiting += [messages[n] for n in fresh.tolist()]
                self._placement.check(topic, stream.waiting, self._count)
                stream.caught_up = False
        for event in events:
            self._handle(event)

    def _handle(self, event: Message) -> None:
        error, topic, number = event.error(), event.topic() or "", event.partition()
        assert error
        if number is None or number not in self._owned:
            log.warning("Kafka reported an error", error=error.str())
            return
        stream = self._owned[number].streams[topic]
        if error.code() == KafkaError._PARTITION_EOF:
            stream.end_seen = event.offset() or 0
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            first, _ = self._held_range(TopicPartition(topic, number))
            expected = stream.expected
            if first <= expected:
                raise MonitorError(f"{topic} was recreated or cut back; restart to rebuild from it")
            self._note_gap(topic, number, first - expected)
            self._consumer.seek(TopicPartition(topic, number, first))
            stream.next = stream.next if stream.waiting else first
        else:
            log.warning("Kafka reported an error", topic=topic, partition=number, error=error.str())

    def _feed(self, partition: Partition, topic: str) -> None:
        stream, key = partition.streams[topic], (topic, partition.number)
        had_messages, problem = bool(stream.waiting), None
        try:
            if not partition.take(topic, self._reader, self._on_engine):
                problem = "limits.tracked_ids is reached; raise it, or add replicas"
            self._registry_up |= had_messages
        except RegistryUnavailable as error:
            self._registry_up, problem = False, f"the Schema Registry cannot be read: {error}"
        except StorageError as error:
            problem = str(error)
        if problem:
            log.warning(
                "paused a partition", topic=topic, partition=partition.number, error=problem
            )
            self._consumer.pause([TopicPartition(*key)])
            self._paused.add(key)
        elif key in self._paused:
            self._consumer.resume([TopicPartition(*key)])
            self._paused.discard(key)
        _, end = self._consumer.get_watermark_offsets(TopicPartition(*key), cached=True)
        stream.end = max(stream.end, end)
        # A transaction's marker takes an offset but is no message, so only the end event tells.
        stream.caught_up = (
            not stream.waiting and max(stream.next or 0, stream.end_seen) >= stream.end
        )

    def _note_gap(self, topic: str, number: int, missing: int) -> None:
        if missing > 0:
            self._lost[topic, number] += missing
            log.error(
                "retention deleted messages before they were read",
                topic=topic,
                partition=number,
                messages=missing,
            )

    def _share_progress(self) -> None:
        """Committed offsets serve lag tools, and carry baseline resets to the next owner."""
        offsets = []
        for number, partition in self._owned.items():
            newest = sorted(partition.engine.resets.copy().items(), key=lambda item: -item[1])
            while len(metadata := json.dumps(dict(newest))) > _MOST_METADATA:
                newest.pop()
            offsets += [
                TopicPartition(t, number, s.next or 0, metadata)
                for t, s in partition.streams.items()
            ]
        if offsets:
            with suppress(KafkaException):
                self._consumer.commit(offsets=offsets, asynchronous=True)

    def _resets_in(self, assigned: list[TopicPartition]) -> dict[int, dict[str, int]]:
        resets = {}
        with suppress(KafkaException):
            asked = [TopicPartition(each.topic, each.partition) for each in assigned]
            for each in self._consumer.committed(asked, _CALL_SECONDS) if asked else ():
                with suppress(msgspec.DecodeError):
                    resets[each.partition] = msgspec.json.decode(
                        each.metadata or "{}", type=dict[str, int]
                    )
        return resets

    def _remove_old_folders(self, now: float) -> None:
        in_use = {f"partition-{number}" for number in (*self._owned, *self._parked)}
        unowned = [path for path in self._folder.glob("partition-*") if path.name not in in_use]
        if self._owned:
            self._unowned_since = {path: self._unowned_since.get(path, now) for path in unowned}
            for path, since in self._unowned_since.items():
                if now > since + _FOLDER_KEPT_SECONDS:
                    shutil.rmtree(path)

    def _publish(self) -> None:
        """Scrapes run on another thread, so they are given a finished list."""
        self._samples = list(self._measure())

    def _measure(self) -> Iterator[Sample]:
        name = (",".join(self._topics),)
        lag = max((each.lag for each in self._owned.values()), default=0)
        yield catalog.SOURCE_UP, name, self._broker_up and self._registry_up
        yield catalog.SOURCE_LAG, name, lag / SECOND
        yield catalog.KAFKA_PARTITIONS, (), self._count
        yield catalog.KAFKA_MISPLACED, (), self._placement.misplaced
        for (topic, number), lost in self._lost.items():
            yield catalog.KAFKA_LOST, (topic, str(number)), lost
        for number, partition in self._owned.items():
            for topic, stream in partition.streams.items():
                yield (
                    catalog.KAFKA_LAG,
                    (topic, str(number)),
                    0 if stream.caught_up else stream.unread,
                )


def open_consumer(source: Source) -> Consumer:
    def on_error(error: KafkaError) -> None:
        log.warning("Kafka reported an error", error=error.str())

    try:
        return Consumer(consumer_settings(source.kafka or {}) | {"error_cb": on_error})
    except KafkaException as error:
        raise ConfigError(f"sources[0].kafka: {error.args[0].str()}") from None
