"""Checks raw rows against the configuration and turns the good ones into events."""

import math
from collections import Counter
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np

from monitor.clock import MINUTE, iso_time
from monitor.config import Config
from monitor.config.schema import DEFAULT_MODEL, Fields, Kind
from monitor.config.values import spell_name
from monitor.domain.arrays import Array, spread
from monitor.domain.batch import Batch
from monitor.domain.events import (
    EVERY_MODEL,
    MISSING_NAME,
    NO_LABEL,
    NO_TIME,
    RETRACTION,
    UNIT_WEIGHT,
    VERSION,
    Coded,
    Events,
    scope_of,
)
from monitor.domain.model_key import ModelKey
from monitor.errors import TooLargeError
from monitor.inputs.decode.checks import Checks
from monitor.inputs.decode.classes import NO_CLASS, ClassScores, expand_labels, expand_predictions
from monitor.inputs.decode.ids import Ids, id_column, no_ids, random_keys, read_ids
from monitor.inputs.decode.labels import BAD_LABEL, LabelReader, read_flag
from monitor.inputs.decode.numbers import (
    bad_amount,
    bad_number,
    read_amount,
    read_number,
    to_floats,
)
from monitor.inputs.decode.raw import ABSENT, RawRows, is_blank, missing_among, quoted
from monitor.inputs.decode.scores import ScoreReading
from monitor.inputs.decode.selection import FieldSelection, id_key, segment_key
from monitor.inputs.decode.text import as_text
from monitor.inputs.decode.times import MISSING, DayOrder, TimeReader

CLOCK_SKEW = 5 * MINUTE
HEAVIEST = 1_000_000
LARGEST_AMOUNT = 10**15

_MOST_EVENTS = 2_000_000
_MOST_UNKNOWN_LABELS = 100
_NOT_A_CLASS = "is not a class; list it under classes"
_NOT_A_SIDE = "is neither positive nor negative; list it under labels.positive or labels.negative"


class Decoder:
    def __init__(
        self,
        config: Config,
        kind: Kind,
        fields: Fields | None = None,
        day_order: DayOrder = lambda _: None,
        ids_optional: bool = False,
    ) -> None:
        """`ids_optional` is for a file whose labels can only be in its own rows. Each labelled row
        is then a case of its own, whatever its id.
        """
        self.config, self.kind, self.ids_optional = config, kind, ids_optional
        self.fields = config.fields_for(kind, fields)
        # The models that have shown a score which is no hard prediction.
        self.graded: set[str] = set()
        self.times = TimeReader(ZoneInfo(config.timezone), day_order)
        self.labels = LabelReader(config)
        self.selection = FieldSelection.of(config, kind, fields)
        # By whether rows use the default field names.
        self.parsers = {each: self.selection.parser(each) for each in (False, True)}

    def decode(self, raw: RawRows, now: int) -> Batch:
        return _Decoding(self, raw).run(now)

    def check_size(self, raw: RawRows) -> int:
        """The most events that the rows could become."""
        if (size := raw.size * self.selection.events_per_row) > _MOST_EVENTS:
            raise TooLargeError(
                f"{raw.size:,} rows are too many for {len(self.config.all_classes)} classes; "
                "send smaller batches"
            )
        return size


class Decoders:
    """A decoder learns the shape of its rows, so each is kept while its configuration stands."""

    def __init__(self, fields: Fields | None = None) -> None:
        self._fields = fields
        self._by_kind: dict[Kind, Decoder] = {}

    def get(self, config: Config, kind: Kind) -> Decoder:
        if kind not in self._by_kind or self._by_kind[kind].config is not config:
            self._by_kind[kind] = Decoder(config, kind, self._fields)
        return self._by_kind[kind]


class _Decoding:
    def __init__(self, decoder: Decoder, raw: RawRows) -> None:
        self._decoder, self._raw, self._config = decoder, raw, decoder.config
        self._checks = Checks(raw, decoder.selection)
        self._unknown_labels = Counter[str]()

    def run(self, now: int) -> Batch:
        raw, checks, kind = self._raw, self._checks, self._decoder.kind
        if raw.unreadable:
            checks.reject(
                "syntax", np.isin(range(raw.size), list(raw.unreadable)), raw.unreadable.__getitem__
            )
        named, by_class = checks.names("model"), ClassScores()
        if kind == "label":
            label, truth = self._labels(by_class)
            ids = self._ids(np.zeros(raw.size, bool))
            events = Events(ids.as_sent.__getitem__, ids.key, self._times(now), label)
        else:
            model = Coded([name or DEFAULT_MODEL for name in named.names], named.codes)
            reading = ScoreReading(checks, self._config, self._decoder.labels, model)
            score, by_class = reading.scores(
                bool(self._decoder.fields.predicted), self._decoder.graded
            )
            label, truth = self._labels(by_class)
            ids = self._ids((label != NO_LABEL) | (truth != NO_CLASS))
            time, weight, threshold = self._times(now), self._weights(), reading.thresholds()
            keys = Coded(list(map(ModelKey, model.names)), model.codes)
            id_of, segments = ids.as_sent.__getitem__, self._segments()
            events = Events(id_of, ids.key, time, label, score, keys, weight, segments, threshold)
        share = self._config.sample
        events = replace(
            events,
            scope=_scopes(named),
            exact_key=ids.exact_key,
            amount=self._amounts(),
            is_left_out=ids.outside_sample(share) if share < 1 else None,
        )
        if kind == "label" and self._config.all_classes:
            events, rows = expand_labels(self._config, events, truth, checks.good)
        elif by_class:
            events, rows = expand_predictions(self._config, events, truth, by_class, checks.good)
        else:
            rows = checks.good.nonzero()[0]
            events = events.take(rows) if checks.rejections else events
        # Rejections refer to the checks. In a cycle, the rows would stay until a collection.
        rejections, checks.rejections = checks.rejections, []
        return Batch(kind, events, rows, rejections, self._unknown_labels)

    def _ids(self, is_labelled: Array) -> Ids:
        checks, parts = self._checks, len(self._decoder.fields.id_parts)
        values = id_column(self._raw, parts) or []
        ids = read_ids(values) if values else no_ids(self._raw.size)
        alone = unusable = ids.unusable

        def no_id(row: int) -> str:
            keys = map(id_key, range(parts) if parts > 1 else ())
            columns = self._raw.columns
            lacking = (key for key in keys if key not in columns or is_blank(columns[key][row]))
            return checks.missing(next(lacking, "id"))

        if unusable.any():
            blank = unusable.copy()
            if values:
                blank[unusable] = [is_blank(values[row]) for row in unusable.nonzero()[0].tolist()]
            checks.reject("id", blank & ~(is_labelled | self._decoder.ids_optional), no_id)
            checks.reject(
                "id",
                unusable & ~blank,
                lambda row: f"id {quoted(values[row])} must be UTF-8 text or a whole number",
            )
        # Two models' rows are paired by their ids.
        is_compared = any(each.compare_to for each in self._config.all_settings)
        if self._decoder.ids_optional and not is_compared:
            alone = unusable | is_labelled
        if not alone.any():
            return ids
        keys = np.where(alone, random_keys(len(alone)), ids.key)
        exact = None if ids.exact_key is None else np.where(alone, keys, ids.exact_key)
        return Ids(ids.as_sent, keys, exact, np.where(unusable, keys, ids.key))

    def _labels(self, by_class: ClassScores) -> tuple[Array, Array]:
        """Each row's label as positive or negative, and as a number among all the classes."""
        reader, is_label = self._decoder.labels, self._decoder.kind == "label"
        values, codes = self._checks.distinct("label", reader.true_is_1)
        label = spread(np.array([*map(reader.side, values)], np.int8), codes)
        truth, retracts = np.full(len(codes), NO_CLASS, np.int32), self._retractions()

        def reject(bad: Array, problem: str) -> None:
            def describe(row: int) -> str:
                unknown = (values[n] for n in np.unique(codes[bad])[:6] if n != codes[row])
                others = ", ".join(map(quoted, unknown))
                also = f" (also seen: {others})" if others else ""
                return f"label {quoted(values[codes[row]])}{also} {problem}"

            self._checks.reject("label", bad & ~retracts, describe)

        if self._config.all_classes:
            truth = spread(np.array([*map(reader.class_number, values)], np.int32), codes)
            only_classes = all(each.classes for each in self._config.all_settings)
            needs_class = np.full(len(codes), only_classes)
            for rows, _ in by_class.values():
                needs_class[rows] = True
            has_class = truth != NO_CLASS
            reject(needs_class & ~has_class & (label != NO_LABEL), _NOT_A_CLASS)
            # A label by itself does not say which kind of model it is for.
            label[needs_class | (is_label & has_class & (label == BAD_LABEL))] = NO_LABEL
        if (is_unknown := label == BAD_LABEL).any():
            reject(is_unknown, _NOT_A_SIDE)
            counts = Counter(codes[is_unknown & ~retracts].tolist())
            for code, count in counts.most_common(_MOST_UNKNOWN_LABELS):
                self._unknown_labels[as_text(values[code]) or "\0"] += count
        if is_label and ABSENT in values:
            lacking = (codes == values.index(ABSENT)) & ~retracts
            self._checks.reject("label", lacking, lambda _: self._checks.missing("label"))
        label[retracts], truth[retracts] = RETRACTION, NO_CLASS
        return label, truth

    def _retractions(self) -> Array:
        if "retract" not in self._raw.columns:
            return np.zeros(self._raw.size, bool)
        values, codes = self._checks.distinct("retract", true_is_1=True)
        flag = spread(np.array([*map(read_flag, values)], np.int8), codes)
        self._checks.reject(
            "label",
            flag == BAD_LABEL,
            lambda row: f"retract {quoted(values[codes[row]])} must be true or false",
        )
        return np.asarray(flag == 1)

    def _times(self, now: int) -> Array:
        if not (values := self._raw.columns.get("time")):
            return np.full(self._raw.size, NO_TIME)
        times = self._decoder.times
        time = times.milliseconds(values)
        usable = (time >= 0) & (time <= now + CLOCK_SKEW)
        if not usable.all():

            def describe(row: int) -> str:
                if time[row] > now and math.isfinite(time[row]):
                    return (
                        f"time {quoted(values[row])} is more than five minutes ahead of the clock "
                        f"({iso_time(now)}); check the sender's clock, and the timezone setting"
                    )
                if MISSING < time[row] < 0:
                    return f"time {quoted(values[row])} is before 1970; give the event's real time"
                return times.problem(values[row])

            self._checks.reject("time", ~usable & ~missing_among(values, ~usable), describe)
            return np.where(usable, time, NO_TIME).astype(np.int64)
        return time.astype(np.int64)

    def _weights(self) -> Array | None:
        if not (values := self._raw.columns.get("weight")):
            return None

        def describe(row: int) -> str:
            problem = f"must be 0, or a number from 0.000001 to {HEAVIEST:,}"
            return bad_number("weight", values[row], problem)

        weight = to_floats(values, read_number)
        weight = np.where(missing_among(values, np.isnan(weight)), 1, weight)
        usable = (weight == 0) | ((weight >= 1 / UNIT_WEIGHT) & (weight <= HEAVIEST))
        self._checks.reject("weight", ~usable, describe)
        return np.asarray(np.rint(np.where(usable, weight, 0) * UNIT_WEIGHT), np.int64)

    def _amounts(self) -> Array | None:
        if not (values := self._raw.columns.get("amount")):
            return None
        amount = to_floats(values, read_amount)
        usable = (amount >= 0) & (amount <= LARGEST_AMOUNT)
        bad = ~usable & ~missing_among(values, ~usable)
        self._checks.reject("amount", bad, lambda row: bad_amount(values[row]))
        return amount

    def _segments(self) -> dict[str, Coded[str]]:
        segments = {}
        keys = {field: segment_key(field) for field in self._config.all_segments}
        for field, key in (
            keys | ({VERSION: "version"} if self._config.takes("version") else {})
        ).items():
            column = self._checks.names(key)
            names = [spell_name(name) or MISSING_NAME for name in column.names]
            segments[field] = Coded(names, column.codes)
        return segments


def _scopes(named: Coded[str]) -> Array | None:
    if not any(named.names):
        return None
    scopes = [scope_of(name) if name else EVERY_MODEL for name in named.names]
    return spread(np.array(scopes), named.codes)
