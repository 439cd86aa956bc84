"""One partition's state: an engine in a folder of its own, and a position in each topic."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np
import structlog
from confluent_kafka import Message

from monitor.config.schema import Kind, Source
from monitor.core.arrays import Array
from monitor.core.events import NO_TIME
from monitor.engine import Engine
from monitor.ingest.decode import Decoder
from monitor.ingest.raw import ABSENT, RawRows
from monitor.shards import Shards
from monitor.sources.kafka.messages import MessageReader
from monitor.sources.runner import OnEngineThread
from monitor.state.directory import DataDirectory

_LOGGED_IN_A_BATCH = 10

log = structlog.get_logger()


class Offset(msgspec.Struct):
    topic: str
    partitions: int
    next: int
    time: int


@dataclass
class Stream:
    """A partition of one topic. It carries one kind of event, or both."""

    kinds: list[Kind]
    # The next offset to read, and the time of the record before it.
    next: int | None = None
    time: int = 0
    end: int = 0
    end_seen: int = 0
    # Where the topic ended when the partition was assigned.
    rebuilt_at: int = 0
    caught_up: bool = False
    waiting: list[Message] = field(default_factory=list)

    @property
    def expected(self) -> int:
        return _offset(self.waiting[-1]) + 1 if self.waiting else self.next or 0

    @property
    def unread(self) -> int:
        return max(self.end - (self.next or 0), 0)


class Partition:
    def __init__(
        self, number: int, partitions: int, folder: Path, source: Source, shards: Shards
    ) -> None:
        self.number, self._partitions, self._folder = number, partitions, folder
        self._source, self._shards = source, shards
        self._open()
        if any(
            (stored.topic, stored.partitions) != (source.location(kind), partitions)
            for kind, stored in self._stored.items()
        ):
            self.start_again()

    def _open(self) -> None:
        self.streams: dict[str, Stream] = {}
        self._now = 0
        self._store = DataDirectory(self._folder)
        shards = self._shards
        self.engine = Engine(
            shards.config,
            self._store,
            lambda: self._now,
            shards.baseline_files,
            True,
            self._partitions,
        )
        self._stored: dict[Kind, Offset] = {}
        for kind in ("prediction", "label"):
            if topic := self._source.location(kind):
                self.streams.setdefault(topic, Stream([])).kinds.append(kind)
            if stored := self.engine.positions.get(f"kafka/{kind}"):
                self._stored[kind] = msgspec.msgpack.decode(stored, type=Offset)
        for stream in self.streams.values():
            if all(kind in self._stored for kind in stream.kinds):
                stream.next, stream.time = min(
                    (self._stored[k].next, self._stored[k].time) for k in stream.kinds
                )
        self.advance_clock()

    def start_again(self) -> None:
        log.warning(
            "the stored partition is not of these topics, and is rebuilt", partition=self.number
        )
        self.close()
        shutil.rmtree(self._folder)
        self._open()

    def close(self) -> None:
        self._store.close()

    @property
    def is_rebuilt(self) -> bool:
        return all(s.caught_up or (s.next or 0) >= s.rebuilt_at for s in self.streams.values())

    @property
    def lag(self) -> int:
        times = [each.time for each in self.streams.values() if not each.caught_up and each.time]
        return max(self._shards.main.clock() - min(times), 0) if times else 0

    def advance_clock(self) -> None:
        """While a topic lags, now is its position, so nothing expires with its label unread."""
        lagging = (each.time for each in self.streams.values() if not each.caught_up)
        self._now = max(self._now, min([self._shards.main.clock(), *lagging]))

    def take(self, topic: str, reader: MessageReader, on_engine: OnEngineThread) -> bool:
        """Commit the topic's waiting messages. False if the ledger is too full for some."""
        stream, size = self.streams[topic], len(self.streams[topic].waiting)
        while stream.waiting:
            messages = stream.waiting[:size]
            stream.time = max(stream.time, self._time_of(messages[0]))
            self.advance_clock()
            if all(self._commit(topic, kind, messages, reader, on_engine) for kind in stream.kinds):
                stream.next, stream.time = _offset(messages[-1]) + 1, self._time_of(messages[-1])
                del stream.waiting[:size]
            elif not (size := size // 2):
                return False
        return True

    def _commit(
        self,
        topic: str,
        kind: Kind,
        messages: Sequence[Message],
        reader: MessageReader,
        on_engine: OnEngineThread,
    ) -> bool:
        # In a topic for both kinds, one kind can have been committed without the other.
        if (stored := self._stored.get(kind)) and stored.next > _offset(messages[0]):
            messages = [each for each in messages if _offset(each) >= stored.next]
        if not messages:
            return True
        source, config = self._source, self._shards.config
        decoder, as_predictions = (
            Decoder(config, each, source.fields) for each in (kind, "prediction")
        )
        is_mixed = len(self.streams[topic].kinds) > 1
        raw = reader.rows(messages, (as_predictions if is_mixed else decoder).parsers[False])
        if is_mixed:
            raw = _of_kind(raw, kind, as_predictions.wanted.required["score"])
        if source.model:
            raw.columns[decoder.fields.model] = [source.model] * raw.size
        batch = decoder.decode(raw, self._shards.latest_time())
        if len(untimed := np.flatnonzero(batch.events.time == NO_TIME)):
            time = batch.events.time.copy()
            time[untimed] = self._times_of(
                [messages[raw.line_of(row)] for row in batch.rows[untimed].tolist()]
            )
            batch.events = replace(batch.events, time=time)
        reached = Offset(
            topic, self._partitions, _offset(messages[-1]) + 1, self._time_of(messages[-1])
        )
        positions = {f"kafka/{kind}": msgspec.msgpack.encode(reached)}
        on_engine(lambda: self._shards.ingest(batch, dict(positions), self.engine))
        if len(batch.refused):
            return False
        self._stored[kind] = reached
        for rejection in batch.rejections:
            offsets = [
                _offset(messages[raw.line_of(row)])
                for row in rejection.rows[:_LOGGED_IN_A_BATCH].tolist()
            ]
            cause = raw.unreadable.get(int(rejection.rows[0]), rejection.reason)
            log.info(
                "skipped bad messages",
                topic=topic,
                partition=self.number,
                offsets=offsets,
                count=len(rejection.rows),
                reason=cause,
            )
        return True

    def _time_of(self, message: Message) -> int:
        return int(self._times_of([message])[0])

    def _times_of(self, messages: Sequence[Message]) -> Array:
        times, now = (
            np.array([time for _, time in map(Message.timestamp, messages)]),
            self._shards.main.clock(),
        )
        return np.where(times > 0, np.minimum(times, now), now)


def _offset(message: Message) -> int:
    return message.offset() or 0


def _of_kind(raw: RawRows, kind: Kind, score_fields: Sequence[str]) -> RawRows:
    """A row with a score is a prediction, and any other a label."""
    scored = np.zeros(raw.size, bool)
    for column in filter(None, map(raw.columns.get, score_fields)):
        scored |= [value is not ABSENT and value is not None for value in column]
    return raw.take(np.flatnonzero(scored == (kind == "prediction")).tolist())
