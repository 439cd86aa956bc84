"""Scores that come as one value for each class. One that could mean two things is a ValueError."""

import ast
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from monitor.config.schema import Labels
from monitor.config.values import spell_label
from monitor.inputs.decode.numbers import read_number
from monitor.inputs.decode.text import as_text

# Two probabilities, each rounded to two places, can miss 1 by a hundredth.
_ROUNDING = 0.011
_FLOAT_NOISE = 1e-6
_LONGEST_LITERAL, _MOST_CLASSES = 20_000, 200
# As numpy prints an array, and PostgreSQL.
_BARE_NUMBERS = re.compile(r"[\[{]([-+\d.eE,\s]+)[\]}]")
_SPARK_KEYS = {"type", "values"}


def unpacked(value: Any) -> Any:
    """A list in the order of the classes, an object by class, or else a single value."""
    if isinstance(value, str) and value.startswith(("[", "{", "(")):
        value = _from_text(value)
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if _is_scored_label(value):
        value = [value]
    if isinstance(value, list) and value and all(map(_is_scored_label, value)):
        return {as_text(each["label"]): each["score"] for each in value}
    if isinstance(value, dict) and value.keys() >= _SPARK_KEYS:
        return _from_spark(value)
    return value


def spelled(names: Iterable[object]) -> list[str]:
    return [spell_label(as_text(name) or "") for name in names]


class Sides:
    """Which of two classes' values is the positive one's."""

    def __init__(self, labels: Labels) -> None:
        self.positive, self.negative = set(spelled(labels.positive)), set(spelled(labels.negative))

    def named_positive(self, names: Sequence[str]) -> int | None:
        """If their names say so."""
        if len(names) != 2:
            return None
        first, second = map(self._sign, names)
        return None if first == second else int(second > first)

    def usual_positive(self) -> int:
        """Unnamed, the columns are the classes in the order of their numbers, or else 0 and 1."""
        numbers = [
            [number for name in side if (number := read_number(name)) == number]
            for side in (self.positive, self.negative)
        ]
        return 0 if all(numbers) and max(numbers[0]) < min(numbers[1]) else 1

    def score_in(self, values: list[Any], names: Sequence[str] = ()) -> Any:
        if len(values) == len(names) == 1 and (sign := self._sign(names[0])):
            # Only the class that won, with the confidence in it.
            return values[0] if sign > 0 else round(1 - read_number(values[0]), 15)
        if len(values) != 2:
            raise ValueError(
                f"the row has {len(values)} scores; for a multiclass model, set `classes`"
            )
        if (column := self.named_positive(names)) is not None:
            return values[column]
        # Two values could also be logits, features, or a class and the confidence in it.
        first, second = map(read_number, values)
        slack = _ROUNDING if first and second else _FLOAT_NOISE
        if not abs(first + second - 1) <= slack:
            raise ValueError(
                "the row's two values do not add up to 1, so they are not two classes' "
                "probabilities; if one is the score, give its column in fields.score, as in "
                '"1" or OUTPUT.1'
            )
        return values[self.usual_positive()]

    def score_by_name(self, by_class: dict[Any, Any]) -> Any:
        names = list(by_class)
        if not any(map(self._sign, names)) or (
            len(names) == 2 and self.named_positive(names) is None
        ):
            raise ValueError(
                "the row's keys do not say which is the score; list the positive class in "
                "labels.positive, or give its key or dotted path in fields.score"
            )
        return self.score_in(list(by_class.values()), names)

    def _sign(self, name: object) -> int:
        (text,) = spelled([name])
        return (text in self.positive) - (text in self.negative)


def _is_scored_label(value: Any) -> bool:
    return isinstance(value, dict) and "label" in value and "score" in value


def _from_text(text: str) -> Any:
    """As a table's cell holds a list or an object: in JSON, or as Python prints it."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    if bare := _BARE_NUMBERS.fullmatch(text):
        return bare[1].replace(",", " ").split()
    if len(text) <= _LONGEST_LITERAL and "\\" not in text:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            match value := ast.literal_eval(text):
                case (int(size), list(indices), list(values)):
                    # As Spark prints a sparse vector.
                    return {"type": 0, "size": size, "indices": indices, "values": values}
            return list(value) if isinstance(value, tuple) else value
    return text


def _from_spark(vector: dict[str, Any]) -> Any:
    """Type 1 is dense. Type 0 is sparse, and leaves out its zeros."""
    size, indices, values = vector.get("size"), vector.get("indices"), vector["values"]
    if vector["type"] == 1:
        return values
    with suppress(TypeError, ValueError):
        by_index = dict(zip(indices or (), values, strict=True))
        if isinstance(size, int) and size <= _MOST_CLASSES:
            return [by_index.get(n, 0.0) for n in range(size)]
    return vector
