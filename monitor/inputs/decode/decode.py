"""Checks raw rows against the configuration and turns the good ones into events."""

import math
from collections.abc import Callable
from zoneinfo import ZoneInfo

import numpy as np

from monitor.clock import MINUTE, iso_time
from monitor.config import Config
from monitor.config.schema import DEFAULT_MODEL, SERVED, Fields, Kind
from monitor.config.values import spell_number
from monitor.domain.arrays import Array, spread
from monitor.domain.batch import Batch, Rejection
from monitor.domain.events import NO_LABEL, NO_TIME, UNIT_WEIGHT, Coded, Events, IdOf
from monitor.domain.model_key import ModelKey
from monitor.errors import TooLargeError
from monitor.inputs.decode.classes import (
    NO_CLASS,
    SCORES,
    ClassScores,
    class_column,
    class_scores,
    expand_labels,
    expand_predictions,
)
from monitor.inputs.decode.labels import BAD_LABEL, LabelReader, read_flag
from monitor.inputs.decode.numbers import is_ambiguous_number, read_number, to_floats
from monitor.inputs.decode.raw import ABSENT, Column, RawRows, blank_among, is_blank, quoted
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.decode.text import as_text, distinct, id_keys
from monitor.inputs.decode.times import MISSING, DayOrder, TimeReader

CLOCK_SKEW = 5 * MINUTE
MISSING_NAME = "(none)"
LONGEST_NAME = 200
HEAVIEST = 1_000_000

_MOST_EVENTS = 2_000_000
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
        """`ids_optional` is for a file whose labels can only be in its own rows."""
        self.config, self.kind, self.ids_optional = config, kind, ids_optional
        self.fields = fields or config.fields
        self.times = TimeReader(ZoneInfo(config.timezone), day_order)
        self.labels = LabelReader(config)
        self.selection = FieldSelection.of(config, kind, self.fields)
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
    """One batch's checks. A row is rejected for the first fault that is found in it."""

    def __init__(self, decoder: Decoder, raw: RawRows) -> None:
        self._decoder, self._raw = decoder, raw
        self._config, self._fields = decoder.config, decoder.fields
        self._good = np.ones(raw.size, bool)
        self._rejections: list[Rejection] = []

    def run(self, now: int) -> Batch:
        raw, kind = self._raw, self._decoder.kind
        if raw.unreadable:
            self._reject(
                "syntax", np.isin(range(raw.size), list(raw.unreadable)), raw.unreadable.__getitem__
            )
        if kind == "label":
            label, truth = self._labels({})
            id_of, key = self._ids(np.zeros(raw.size, bool))
            events = Events(id_of, key, self._times(now), label)
        else:
            model = self._names("model", self._fields.model, DEFAULT_MODEL)
            score, by_class = self._scores(model)
            label, truth = self._labels(by_class)
            id_of, key = self._ids(
                (label != NO_LABEL) | (truth != NO_CLASS) | self._decoder.ids_optional
            )
            time, weight, threshold = self._times(now), self._weights(), self._thresholds(model)
            keys = Coded(list(map(ModelKey, model.names)), model.codes)
            events = Events(
                id_of, key, time, label, score, keys, weight, self._segments(), threshold
            )
        if kind == "label" and self._config.all_classes:
            events, rows = expand_labels(self._config, events, truth, self._good)
        elif kind == "prediction" and by_class:
            events, rows = expand_predictions(self._config, events, truth, by_class, self._good)
        else:
            rows = self._good.nonzero()[0]
            events = events.take(rows) if self._rejections else events
        # Rejections refer to this object. In a cycle, the rows would stay until a collection.
        rejections, self._rejections = self._rejections, []
        return Batch(kind, events, rows, rejections)

    def _reject(self, reason: str, bad: Array, describe: Callable[[int], str]) -> None:
        if bad.any() and len(rows := np.flatnonzero(bad & self._good)):
            self._good[rows] = False
            self._rejections.append(Rejection(reason, rows, describe))

    def _column(self, name: str) -> Column:
        return self._raw.columns.get(name) or [ABSENT] * self._raw.size

    def _distinct(self, name: str, true_is_1: bool = False) -> tuple[Column, Array]:
        if not (column := self._raw.columns.get(name)):
            return [ABSENT], np.zeros(self._raw.size, np.intp)
        values, codes = distinct(column)
        # As keys, true and 1 are the same value.
        if not true_is_1 and (0 in values or 1 in values) and bool in map(type, column):
            return distinct([as_text(each) if isinstance(each, bool) else each for each in column])
        return values, codes

    def _missing(self, role: str) -> str:
        name = getattr(self._fields, role)
        return f"has no {name!r}; give one, or name the field that holds it in fields.{role}"

    def _ids(self, optional: Array) -> tuple[IdOf, Array]:
        if values := self._raw.columns.get(self._fields.id):
            ids, key, unusable = id_keys(values)
            blank = blank_among(values, unusable)
        else:
            ids, key = [""] * self._raw.size, np.zeros(self._raw.size, np.uint64)
            unusable = blank = np.ones(self._raw.size, bool)
        if unusable.any():
            self._reject("id", blank & ~optional, lambda _: self._missing("id"))
            self._reject(
                "id",
                unusable & ~blank,
                lambda row: (
                    f"id {quoted(self._column(self._fields.id)[row])} must be UTF-8 text or a "
                    "whole number"
                ),
            )
            # A row without an id matches nothing, so it counts each time.
            random = np.random.default_rng().integers(0, 1 << 64, len(key), np.uint64)
            key = np.where(unusable, random, key)
        return ids.__getitem__, key

    def _labels(self, by_class: ClassScores) -> tuple[Array, Array]:
        """Each row's label as positive or negative, and as a number among all the classes."""
        reader, is_label = self._decoder.labels, self._decoder.kind == "label"
        values, codes = self._distinct(self._fields.label, reader.true_is_1)
        label = spread(np.array([*map(reader.side, values)], np.int8), codes)
        truth = np.full(len(codes), NO_CLASS, np.int32)

        def reject(bad: Array, problem: str) -> None:
            def describe(row: int) -> str:
                unknown = (values[n] for n in np.unique(codes[bad])[:6] if n != codes[row])
                others = ", ".join(map(quoted, unknown))
                also = f" (also seen: {others})" if others else ""
                return f"label {quoted(values[codes[row]])}{also} {problem}"

            self._reject("label", bad, describe)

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
        reject(label == BAD_LABEL, _NOT_A_SIDE)
        if is_label and ABSENT in values:
            self._reject("label", codes == values.index(ABSENT), lambda _: self._missing("label"))
        return label, truth

    def _scores(self, model: Coded[str]) -> tuple[Array, ClassScores]:
        values = self._column(self._fields.score)
        settings = [self._config.model(name) for name in model.names]
        ranges = np.array([each.score_range for each in settings])
        largest = np.abs(ranges).max()

        def interpret(value: object) -> float:
            number = read_number(value, largest)
            if math.isnan(number) and (side := self._decoder.labels.side(value)) >= 0:
                return side
            return number

        def not_a_number(row: int) -> str:
            if classes := settings[model.codes[row]].classes:
                return (
                    f"needs a finite score for each of the {len(classes)} classes: a list or an "
                    f"object in {SCORES!r}, or columns such as "
                    f"{class_column(self._fields.score, classes[0])!r}"
                )
            if values[row] is ABSENT:
                return self._missing("score")
            problem = "is not a finite number; give the classifier's score"
            return _bad_number("score", values[row], problem)

        def out_of_range(row: int) -> str:
            low, high = map(spell_number, ranges[model.codes[row]])
            return (
                f"score {spell_number(score[row])} is outside score_range [{low}, {high}]; "
                "set score_range and threshold to the classifier's own scale"
            )

        score, by_class = to_floats(values, interpret), ClassScores()
        for code, own in enumerate(settings):
            if own.classes:
                rows = np.flatnonzero(model.codes == code)
                table = class_scores(self._column, self._fields.score, own.classes, rows, interpret)
                by_class[code] = rows, table
                # The checks below then see each row's worst score.
                lowest, score = table.min(axis=1), score.copy()
                score[rows] = np.where(lowest < own.score_range[0], lowest, table.max(axis=1))
                score[rows[np.isinf(lowest)]] = math.nan
        self._reject("score", ~np.isfinite(score), not_a_number)
        low, high = (spread(ends, model.codes) for ends in ranges.T)
        self._reject("score", (score < low) | (score > high), out_of_range)
        return score, by_class

    def _times(self, now: int) -> Array:
        if not (values := self._raw.columns.get(self._fields.time)):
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

            self._reject("time", ~usable & ~blank_among(values, ~usable), describe)
            return np.where(usable, time, NO_TIME).astype(np.int64)
        return time.astype(np.int64)

    def _weights(self) -> Array | None:
        if not (values := self._raw.columns.get(self._fields.weight)):
            return None

        def describe(row: int) -> str:
            problem = f"must be 0, or a number from 0.000001 to {HEAVIEST:,}"
            return _bad_number("weight", values[row], problem)

        weight = to_floats(values, read_number)
        weight = np.where(blank_among(values, np.isnan(weight)), 1, weight)
        usable = (weight == 0) | ((weight >= 1 / UNIT_WEIGHT) & (weight <= HEAVIEST))
        self._reject("weight", ~usable, describe)
        return np.asarray(np.rint(np.where(usable, weight, 0) * UNIT_WEIGHT), np.int64)

    def _thresholds(self, model: Coded[str]) -> Array | None:
        """Each row's own, for models with `threshold: served`. NaN for the other models' rows."""
        if not self._config.takes_decisions:
            return None
        settings, fields = [self._config.model(name) for name in model.names], self._fields
        is_served = spread(np.array([each.threshold == SERVED for each in settings]), model.codes)
        has_classes = spread(np.array([bool(each.classes) for each in settings]), model.codes)
        values, codes = self._distinct(fields.flagged)
        flagged = spread(np.array([*map(read_flag, values)]), codes)
        given = self._column(fields.threshold)
        own = to_floats(given, read_number)
        # A decision is a threshold that every score, or no score, reaches.
        decided = (flagged >= 0) & ~has_classes
        threshold = np.where(decided, np.where(flagged == 1, -np.inf, np.inf), own)

        def describe(row: int) -> str:
            if flagged[row] == BAD_LABEL:
                return f"{fields.flagged} {quoted(values[codes[row]])} must be true or false"
            if not is_blank(given[row]):
                return _bad_number(fields.threshold, given[row], "is not a number")
            either = "" if has_classes[row] else f"{fields.flagged!r} or "
            return f"has no {either}{fields.threshold!r}, which `threshold: served` needs"

        self._reject(
            "decision", is_served & (np.isnan(threshold) | (flagged == BAD_LABEL)), describe
        )
        return np.where(is_served, threshold, np.nan)

    def _segments(self) -> dict[str, Coded[str]]:
        return {
            name: self._names("segment", name, MISSING_NAME) for name in self._config.all_segments
        }

    def _names(self, reason: str, field: str, default: str) -> Coded[str]:
        values, codes = self._distinct(field)
        texts = [default if is_blank(value) else as_text(value) for value in values]
        names = [(text or "").strip() for text in texts]
        unusable = np.array(
            [not name or len(name) > LONGEST_NAME or "\0" in name for name in names]
        )
        self._reject(
            reason,
            spread(unusable, codes),
            lambda row: (
                f"{field} {quoted(self._column(field)[row])} must be one value, in UTF-8, of at "
                f"most {LONGEST_NAME} characters"
            ),
        )
        return Coded(names, codes)


def _bad_number(role: str, value: object, problem: str) -> str:
    if is_ambiguous_number(value):
        problem = "has a comma that could mark decimals or thousands; use a point, or no mark"
    return f"{role} {quoted(value)} {problem}"
