"""Follows the group's assignment, keeps each partition fed, and reports on that."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import starmap

from confluent_kafka import Consumer
from confluent_kafka.admin import AdminClient

from monitor.clock import SECOND
from monitor.config.schema import Source
from monitor.errors import StorageError
from monitor.export import catalog
from monitor.export.series import Sample
from monitor.logs import log
from monitor.shards import Shard, Shards
from monitor.sources.kafka.group import Group, Resets, log_error
from monitor.sources.kafka.holdings import Holdings
from monitor.sources.kafka.messages import MessageReader
from monitor.sources.kafka.partition import Partition
from monitor.sources.kafka.placement import Placement
from monitor.sources.kafka.registry import RegistryUnavailable
from monitor.sources.kafka.settings import configured, consumer_settings
from monitor.sources.kafka.stream import Stream
from monitor.sources.kafka.survey import Place, Survey, Surveyor
from monitor.sources.runner import OnEngineThread

# Each partition commits on its own, so messages are gathered until one of these is reached.
_GATHERED_SECONDS = 0.5
_GATHERED_MESSAGES = 200_000
# Shared by the partitions. A topic that is further ahead of the other is paused.
_MOST_WAITING = 400_000
_SHARE_SECONDS = 5
# A partition's clock trails by a survey or two even when nothing is left to read.
_CAUGHT_UP = 5 * SECOND


class KafkaSource:
    def __init__(self, source: Source, shards: Shards, on_engine: OnEngineThread) -> None:
        self._shards, self._on_engine = shards, on_engine
        self._reader, self._holdings = MessageReader(source), Holdings(shards)
        self._topics = list(dict.fromkeys(self._reader.topics.values()))
        self._placement = Placement(self._topics if source.labels else ())
        settings = consumer_settings(source.kafka or {})
        admin = configured(AdminClient, settings, "kafka")
        self._surveyor = Surveyor(admin, self._topics, shards.main.clock)
        if survey := self._surveyor.latest:
            survey.partition_count(0)
        consumer = configured(Consumer, settings | {"error_cb": log_error}, "kafka")
        self._group = Group(consumer, self._topics)
        self._count = self._gathered = 0
        self._partitions: dict[int, Partition] = {}
        self._streams: dict[Place, Stream] = {}
        self._topic_ids: Mapping[str, str] = {}
        self._lost = Counter[Place]()
        self._shared_resets: dict[int, Resets] = {}
        self._is_stalled = False
        self._read_at = shards.main.clock()
        self._fed_at = self._shared_at = time.monotonic()
        self._samples = list(self._measure())
        self._surveyor.start()

    def poll(self) -> float:
        if survey := self._surveyor.latest:
            self._check_topics(survey)
        for place, messages in self._group.poll():
            self._streams[place].receive(self._reader.records(messages, self._shards.main.clock()))
            self._placement.check(place[0], messages, self._count)
            self._gathered += len(messages)
        if not self._group.is_reading:
            self._release()
        else:
            self._read_at = self._shards.main.clock()
        now = time.monotonic()
        if self._gathered >= _GATHERED_MESSAGES or now >= self._fed_at + _GATHERED_SECONDS:
            self._work(survey)
            self._gathered, self._fed_at = 0, time.monotonic()
            # Scrapes run on another thread, so they are given a finished list.
            self._samples = list(self._measure())
        return 0

    def samples(self) -> list[Sample]:
        return self._samples

    def close(self) -> None:
        self._share()
        self._release()
        self._group.leave()
        self._holdings.open_only(set(), self._count)
        self._surveyor.stop()

    def _check_topics(self, survey: Survey) -> None:
        known, self._count = self._count, survey.partition_count(self._count)
        if not known:
            self._group.join()
        if self._group.is_reading and any(starmap(survey.has_replaced, self._topic_ids.items())):
            self._group.stop_reading()

    def _work(self, survey: Survey | None) -> None:
        try:
            if self._group.is_reading:
                self._line_up(survey)
                self._feed()
            # An older survey could be from before what a folder holds, or before a gap.
            elif survey and survey.time > self._read_at and self._group.assigned is not None:
                self._take_up(self._group.assigned, survey)
            self._is_stalled = False
        except (RegistryUnavailable, StorageError) as error:
            self._is_stalled = True
            log.warning("paused", kind=type(error).__name__, error=str(error))
        if self._streams:
            most = _MOST_WAITING // len(self._streams)
            self._group.pause_only({at for at, s in self._streams.items() if len(s.waiting) > most})
            if self._fed_at > self._shared_at + _SHARE_SECONDS or self._has_new_resets():
                self._share()
                self._holdings.remove_unused()

    def _take_up(self, numbers: set[int], survey: Survey) -> None:
        if (resets := self._group.shared_resets()) is None:
            return
        partitions = {
            number: Partition(
                number, folder, survey, self._reader, self._shards, self._on_engine, self._lost
            )
            for number, folder in self._holdings.open_only(numbers, self._count).items()
        }
        self._on_engine(partial(self._register, partitions, resets))
        self._partitions, self._topic_ids = partitions, survey.topic_ids
        self._streams = {
            (topic, number): stream
            for number, partition in partitions.items()
            for topic, stream in partition.streams.items()
        }
        self._group.read_from(self._offsets())
        log.info("partitions assigned", partitions=sorted(numbers))

    def _register(self, partitions: Mapping[int, Partition], resets: Mapping[int, Resets]) -> None:
        shards = self._shards
        engines = {number: each.folder.engine for number, each in partitions.items()}
        for number, engine in engines.items():
            if engine.config is not shards.config:
                engine.configure(shards.config, shards.baseline_files)
            engine.reset_baselines(resets[number])
        shards.partitions = {n: Shard(engine, ready=False) for n, engine in engines.items()}

    def _release(self) -> None:
        """Stop exporting. Waiting messages are dropped, and read again by the next owner."""
        if self._partitions:
            self._on_engine(self._shards.partitions.clear)
            self._partitions, self._streams = {}, {}

    def _line_up(self, survey: Survey | None) -> None:
        for place, stream in self._streams.items():
            stream.line_up()
            stream.note_delivered(self._group.ends_reached.get(place, 0))
            if survey:
                stream.note_end(survey.end[place], survey.time)

    def _feed(self) -> None:
        for number, partition in self._partitions.items():
            if not partition.feed():
                problem = "limits.tracked_ids is reached; raise it, or add replicas"
                log.warning("paused", partition=number, error=problem)
            shard = self._shards.partitions[number]
            if not shard.ready and partition.is_rebuilt:
                # On the engine's thread, or a scrape could call it ready and leave it out.
                self._on_engine(partial(setattr, shard, "ready", True))
                log.info("partition ready", partition=number)

    def _offsets(self) -> dict[Place, int]:
        return {place: stream.offset for place, stream in self._streams.items()}

    def _resets(self) -> dict[int, Resets]:
        return {n: each.folder.engine.resets.copy() for n, each in self._partitions.items()}

    def _has_new_resets(self) -> bool:
        return self._resets() != self._shared_resets

    def _share(self) -> None:
        self._shared_at, self._shared_resets = time.monotonic(), self._resets()
        if self._streams:
            self._group.share(self._offsets(), self._shared_resets)

    def _measure(self) -> Iterator[Sample]:
        name = (",".join(self._topics),)
        lag = max((each.lag for each in self._partitions.values()), default=0)
        yield catalog.SOURCE_UP, name, bool(self._surveyor.latest) and not self._is_stalled
        yield catalog.SOURCE_LAG, name, lag / SECOND if lag > _CAUGHT_UP else 0
        yield catalog.KAFKA_PARTITIONS, (), self._count
        yield catalog.KAFKA_MISPLACED, (), self._placement.misplaced
        for (topic, number), lost in self._lost.items():
            yield catalog.KAFKA_LOST, (topic, str(number)), lost
        for (topic, number), stream in self._streams.items():
            yield catalog.KAFKA_LAG, (topic, str(number)), stream.unread
