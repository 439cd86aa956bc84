"""Turns messages into batches of events, and says which were skipped."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from confluent_kafka import Message

from monitor.config import Config
from monitor.config.schema import Kind, SourceSettings
from monitor.domain.batch import Batch
from monitor.domain.events import NO_TIME
from monitor.errors import TooLargeError
from monitor.inputs.decode.decode import Decoder, Decoders
from monitor.inputs.decode.json_rows import first_keys
from monitor.inputs.decode.raw import ABSENT, RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.kafka.offsets import Place
from monitor.inputs.kafka.records import Records
from monitor.inputs.kafka.registry import Registry, framed_value, is_framed
from monitor.logs import log

_KINDS: tuple[Kind, ...] = ("prediction", "label")
_OFFSETS_IN_A_LINE = 10
_LINES_IN_A_MINUTE = 60


@dataclass(frozen=True)
class Decoded:
    batch: Batch
    # A row's line is its message's position among the records.
    raw: RawRows
    records: Records


class MessageReader:
    def __init__(self, source: SourceSettings) -> None:
        self._source, self._decoders = source, Decoders(source.fields)
        self.topics = {kind: topic for kind in _KINDS if (topic := source.location(kind))}
        settings = source.schema_registry
        self._registry = None if settings is None else Registry(settings)
        self._minute, self._lines_left = 0, _LINES_IN_A_MINUTE

    def records(self, messages: Sequence[Message], now: int) -> Records:
        values = map(framed_value if self._registry else Message.value, messages)
        return Records.of(messages, list(values), now)

    def decode(self, records: Records, kind: Kind, config: Config, now: int) -> Decoded:
        """Raises TooLargeError if fewer records must be tried."""
        decoder = self._decoders.get(config, kind)
        try:
            raw = self._rows(records.values, decoder)
            decoder.check_size(raw)
        except TooLargeError as error:
            if len(records) > 1:
                raise
            raw = decoder.parsers[False].from_documents([error])
        batch = decoder.decode(raw, now)
        message = np.fromiter(map(raw.line_of, range(raw.size)), np.intp, raw.size)
        if len(untimed := np.flatnonzero(batch.events.time == NO_TIME)):
            times = batch.events.time.copy()
            times[untimed] = records.times[message[batch.rows[untimed]]]
            batch.events = replace(batch.events, time=times)
        batch.arrivals = records.turns[message]
        return Decoded(batch, raw, records)

    def log_skipped(self, decoded: Decoded, place: Place) -> None:
        raw, offsets = decoded.raw, decoded.records.offsets
        if (minute := int(time.monotonic()) // 60) != self._minute:
            self._minute, self._lines_left = minute, _LINES_IN_A_MINUTE
        for rejection in decoded.batch.rejections[: self._lines_left]:
            self._lines_left -= 1
            rows = rejection.rows[:_OFFSETS_IN_A_LINE].tolist()
            log.info(
                "skipped bad messages",
                topic=place[0],
                partition=place[1],
                offsets=[int(offsets[raw.line_of(row)]) for row in rows],
                count=len(rejection.rows),
                # A fuller description would quote the message.
                reason=raw.unreadable.get(rows[0], rejection.reason),
            )

    def _rows(self, values: Sequence[bytes | None], decoder: Decoder) -> RawRows:
        source, topic = self._source, self.topics[decoder.kind]
        if source.predictions == source.labels:
            selection = FieldSelection.of(decoder.config, "prediction", source.fields)
            both = self._parse(values, selection, topic)
            scores = {key for keys in selection.required["score"] for key in keys}
            raw = _of_kind(both, decoder.kind, scores - {"predicted"})
        else:
            raw = self._parse(values, decoder.selection, topic)
            decoder.selection.reject_if_misspelt(raw, lambda: self._keys_of(values[0], topic))
        if source.model and decoder.kind == "prediction":
            raw.columns["model"] = [source.model] * raw.size
        return raw

    def _keys_of(self, value: bytes | None, topic: str) -> list[str]:
        if not self._registry:
            return first_keys(value or b"")
        return list(row) if isinstance(row := self._registry.read(value, topic), dict) else []

    def _parse(
        self, values: Sequence[bytes | None], selection: FieldSelection, topic: str
    ) -> RawRows:
        parser = selection.parser()
        if self._registry:
            return parser.from_documents([self._registry.read(each, topic) for each in values])
        # A tombstone holds no rows.
        documents = [each or b"[]" for each in values]
        raw = parser.parse_each(documents)
        for row in raw.unreadable:
            if is_framed(documents[raw.line_of(row)]):
                raw.unreadable[row] = "is framed for a Schema Registry; set schema_registry.url"
        return raw


def _of_kind(raw: RawRows, kind: Kind, score_fields: Collection[str]) -> RawRows:
    """A row with a score is a prediction, and any other a label."""
    scored = np.zeros(raw.size, bool)
    for column in filter(None, map(raw.columns.get, score_fields)):
        scored |= [value is not ABSENT and value is not None for value in column]
    return raw.take(np.flatnonzero(scored == (kind == "prediction")).tolist())
