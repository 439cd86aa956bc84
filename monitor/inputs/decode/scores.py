"""Each row's score, from whichever form it came in, and the threshold that it was served with."""

import math
from functools import cache

import numpy as np

from monitor.config import Config
from monitor.config.schema import SERVED
from monitor.config.values import spell_number
from monitor.domain.arrays import Array, spread
from monitor.domain.cells import is_flagged
from monitor.domain.events import Coded
from monitor.inputs.decode.checks import Checks
from monitor.inputs.decode.classes import ClassScores, class_scores
from monitor.inputs.decode.labels import BAD_LABEL, LabelReader, listing_remedy, read_flag
from monitor.inputs.decode.numbers import bad_number, read_number, shortest_where_32_bit, to_floats
from monitor.inputs.decode.raw import ABSENT, Column, is_blank, quoted
from monitor.inputs.decode.selection import SCORES, bare_class_key, class_key, named_sides
from monitor.inputs.decode.vectors import Sides, unpacked

_DIGITS = 15


class ScoreReading:
    def __init__(
        self, checks: Checks, config: Config, labels: LabelReader, model: Coded[str]
    ) -> None:
        self._checks, self._config, self._labels, self._model = checks, config, labels, model
        self._settings = [config.model(name) for name in model.names]
        self._ranges = np.array([each.score_range for each in self._settings])
        self._largest, self._sides = np.abs(self._ranges).max(), Sides(config.labels)
        self._flags_low = self._by_row([each.flags_low for each in self._settings])
        self._has_classes = self._by_row([bool(each.classes) for each in self._settings])

    def scores(self, needs_predicted: bool, graded: set[str]) -> tuple[Array, ClassScores]:
        """`graded` holds the models that have shown a score which is no hard prediction."""
        checks, values = self._checks, self._values()
        score = shortest_where_32_bit(to_floats(values, self._interpret))
        low, high = (spread(ends, self._model.codes) for ends in self._ranges.T)
        if self._labels.has_unusual_numbers or self._flags_low.any():
            score = self._with_hard_predictions(score, low, high, graded)
        if needs_predicted or "predicted" in checks.raw.columns:
            score = self._turned(score, values, low, high, needs_predicted)
        by_class = ClassScores()
        for code, own in enumerate(self._settings):
            if own.classes:
                rows = np.flatnonzero(self._model.codes == code)
                table = class_scores(checks.column, own.flags_low, own.classes, rows, self._number)
                table = shortest_where_32_bit(table.ravel()).reshape(table.shape)
                by_class[code] = rows, table
                # The checks below then see each row's worst score.
                lowest, score = table.min(axis=1), score.copy()
                score[rows] = np.where(lowest < own.score_range[0], lowest, table.max(axis=1))
                score[rows[np.isinf(lowest)]] = math.nan

        if_hard = cache(lambda model: self._remedy_if_hard(score[self._model.codes == model]))

        def out_of_range(row: int) -> str:
            return (
                f"score {spell_number(score[row])} is outside score_range "
                f"[{spell_number(low[row])}, {spell_number(high[row])}]; "
                f"{if_hard(int(self._model.codes[row]))}"
                "set score_range and threshold to the classifier's own scale"
            )

        checks.reject("score", ~np.isfinite(score), lambda row: self._why_none(row, values[row]))
        checks.reject("score", (score < low) | (score > high), out_of_range)
        return score, by_class

    def thresholds(self) -> Array | None:
        """Each row's own, for models with `threshold: served`. NaN for the other models' rows."""
        if not self._config.takes_decisions:
            return None
        checks, has_classes = self._checks, self._has_classes
        is_served = self._by_row([each.threshold == SERVED for each in self._settings])
        values, codes = checks.distinct("flagged")
        flagged = spread(np.array([*map(read_flag, values)]), codes)
        given = checks.column("threshold")
        own = shortest_where_32_bit(to_floats(given, read_number))
        # A decision is a threshold that every score, or no score, reaches.
        decision = np.where((flagged == 1) != self._flags_low, -np.inf, np.inf)
        threshold = np.where((flagged >= 0) & ~has_classes, decision, own)

        def describe(row: int) -> str:
            flag_name, name = checks.name_of("flagged"), checks.name_of("threshold")
            if flagged[row] == BAD_LABEL:
                return f"{flag_name} {quoted(values[codes[row]])} must be true or false"
            if not is_blank(given[row]):
                return bad_number(name, given[row], "is not a number")
            either = "" if has_classes[row] else f"{flag_name!r} or "
            return f"has no {either}{name!r}, which `threshold: served` needs"

        checks.reject(
            "decision", is_served & (np.isnan(threshold) | (flagged == BAD_LABEL)), describe
        )
        return np.where(is_served, threshold, np.nan)

    def _by_row(self, by_model: list[bool] | list[float]) -> Array:
        return spread(np.array(by_model), self._model.codes)

    def _values(self) -> Column:
        """Where a row has no score, its two classes may each have a column."""
        values, names = self._checks.column("score"), named_sides(self._config.labels)
        pair = [self._checks.raw.columns.get(bare_class_key(name)) for name in names]
        if not names or not pair[0] or not pair[1]:
            return values
        return [
            dict(zip(names, own, strict=True)) if value is ABSENT else value
            for value, *own in zip(values, pair[0], pair[1], strict=True)
        ]

    def _interpret(self, value: object) -> float:
        try:
            return self._number(self._single(value))
        except ValueError:
            return math.nan

    def _single(self, value: object) -> object:
        if isinstance(value := unpacked(value), dict):
            return self._sides.score_by_name(value)
        return self._sides.score_in(value) if isinstance(value, list) else value

    def _number(self, value: object) -> float:
        number = read_number(value, self._largest)
        is_word = math.isnan(number) or isinstance(value, bool)
        return side if is_word and (side := self._labels.side(value)) >= 0 else number

    def _sides_in(self, key: str) -> tuple[Array, Array]:
        """Each row's value read as a label, and whether it is a number."""
        values, codes = self._checks.distinct(key)
        sides = np.array([*map(self._labels.side, values)])
        return spread(sides, codes), spread(~np.isnan([*map(read_number, values)]), codes)

    def _with_hard_predictions(
        self, score: Array, low: Array, high: Array, graded: set[str]
    ) -> Array:
        """Numbers are labels only from a model whose scores have never been anything else."""
        model = self._model
        could_be_hard = [
            self._labels.has_unusual_numbers
            and name not in graded
            and (own.score_range == (0, 1) or {*map(self._labels.side, own.score_range)} == {0, 1})
            for name, own in zip(model.names, self._settings, strict=True)
        ]
        # A word has become 0 or 1 by now.
        if not any(could_be_hard) and not (self._flags_low & np.isin(score, (0, 1))).any():
            return score
        side, is_number = self._sides_in("score")
        has_others = np.zeros(len(model.names), bool)
        has_others[model.codes[(side < 0) & (score >= low) & (score <= high)]] = True
        if len(graded) < self._config.limits.models:
            graded.update(model.names[code] for code in has_others.nonzero()[0].tolist())
        is_high = (side == 1) != self._flags_low
        is_hard = is_number & spread(could_be_hard & ~has_others, model.codes)
        score = np.where(is_hard & (side >= 0), np.where(is_high, high, low), score)
        return np.where(~is_number & (side >= 0), is_high, score)

    def _remedy_if_hard(self, scores: Array) -> str:
        """For a model whose only scores are two whole numbers, of which one is a label."""
        found = np.unique(scores[np.isfinite(scores)]).tolist()
        if len(found) != 2 or not all(map(float.is_integer, found)):
            return ""
        unknown, known = sorted(found, key=self._labels.side)
        if self._labels.side(unknown) != BAD_LABEL or (side := self._labels.side(known)) < 0:
            return ""
        remedy = listing_remedy(1 - side, [spell_number(unknown)])
        return f"if the scores are hard predictions, {remedy}. Otherwise "

    def _turned(self, score: Array, values: Column, low: Array, high: Array, needed: bool) -> Array:
        """From the confidence in the predicted class to the score for the positive one."""
        checks, (side, _) = self._checks, self._sides_in("predicted")
        given, name = checks.column("predicted"), checks.name_of("predicted")
        # A value for each class, or a label, says by itself which class it is for.
        is_confidence = ~self._has_classes & [
            not math.isnan(read_number(unpacked(value), self._largest)) for value in values
        ]
        is_alone = ~self._has_classes & [value is ABSENT for value in values]

        def no_side(row: int) -> str:
            if is_blank(given[row]):
                return checks.missing("predicted")
            return (
                f"{name} {quoted(given[row])} is neither positive nor negative; list it under "
                "labels.positive or labels.negative"
            )

        unknown = side < 0 if needed else side == BAD_LABEL
        checks.reject("score", unknown & (is_confidence | is_alone), no_side)
        is_high = (side == 1) != self._flags_low
        turns = is_confidence & (side >= 0) & ~is_high & (score >= low) & (score <= high)
        checks.reject(
            "score",
            turns & ~(np.isfinite(low) & np.isfinite(high)),
            lambda _: "a confidence can be turned round only within a finite score_range; set one",
        )
        with np.errstate(invalid="ignore", over="ignore"):
            # Rounded, since 1 - 0.9 falls just short of 0.1.
            scale = 10.0 ** (_DIGITS - np.ceil(np.log10(np.maximum(np.abs(low), np.abs(high)))))
            turned, middle = np.rint((low + high - score) * scale) / scale, (low + high) / 2
        # On a tie, the model chose the class that it names.
        turned = np.where(score == middle, np.nextafter(middle, -np.inf), turned)
        threshold = self._by_row(
            [
                np.nan if each.threshold == SERVED else float(each.threshold)
                for each in self._settings
            ]
        )
        disagrees = is_flagged(turned, threshold, self._flags_low) != (side == 1)
        checks.reject(
            "score",
            turns & (score < middle) & disagrees & ~np.isnan(threshold),
            lambda row: (
                f"score {spell_number(score[row])} is too low to be the confidence in {name} "
                f"{quoted(given[row])}; if it is the positive class's, leave out fields.predicted"
            ),
        )
        return np.where(is_alone & (side >= 0), is_high, np.where(turns, turned, score))

    def _why_none(self, row: int, value: object) -> str:
        if classes := self._settings[self._model.codes[row]].classes:
            return (
                f"needs a finite score for each of the {len(classes)} classes: a list or an "
                f"object in {SCORES!r}, or columns such as "
                f"{self._checks.name_of(class_key(classes[0]))!r}"
            )
        if value is ABSENT:
            return self._checks.missing("score")
        try:
            self._single(value)
        except ValueError as error:
            return f"score {quoted(value)} cannot be read: {error}"
        return bad_number("score", value, "is not a finite number; give the classifier's score")
