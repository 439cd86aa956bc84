"""Finds the rows in a model's output. A fault that spoils them all is an InputError."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from typing import Any

from monitor.config.schema import Fields
from monitor.errors import InputError, TooLargeError
from monitor.inputs.decode.json_rows import follow_path, parse_or_error
from monitor.inputs.decode.raw import quoted

DEFAULT_FIELDS = Fields()
MOST_VALUES = 2_000_000
_MOST_DIMENSIONS = 8
_NAMES_LISTED = 6


@dataclass(frozen=True)
class Table:
    rows: list[Any]
    # Where the wanted value is within a row: a key, a dotted path, or a column's name or number.
    path: str
    names: tuple[str, ...] = ()


def check_size(text: str) -> None:
    """Parsed, a value takes some thirty times the memory of its shortest spelling."""
    if sum(map(text.count, ",[{\r\n")) > MOST_VALUES:
        raise TooLargeError(
            f"more than {MOST_VALUES:,} values in one payload; send smaller batches"
        )


def parse_json(text: str, subject: str, remedy: str) -> Any:
    check_size(text)
    value = parse_or_error(text)
    if isinstance(value, ValueError):
        raise InputError(f"{subject} is {value}; {remedy}")
    return value


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def pick(value: Any, path: str) -> Any:
    """As in plain events, a key as it stands or else a dotted path. ABSENT if it is neither."""
    return value[path] if path in as_object(value) else follow_path(value, path.split("."))


def listed(names: Collection[str]) -> str:
    shown = ", ".join(map(quoted, islice(names, _NAMES_LISTED))) or "none"
    return f"{shown}, ..." if len(names) > _NAMES_LISTED else shown


def choose_output(names: Collection[str], score: str) -> tuple[str, str]:
    """The output that `fields.score` names, and the rest of its path."""
    if named := [name for name in names if f"{score}.".startswith(f"{name}.")]:
        name = max(named, key=len)
        return name, score[len(name) + 1 :]
    if len(names) == 1 and score == DEFAULT_FIELDS.score:
        return next(iter(names)), ""
    raise InputError(
        f"no output is named {score!r} (the outputs are {listed(names)}); name the one that "
        "holds the score in fields.score"
    )


def json_table(body: Any, path: str) -> Table:
    """From a list of rows, an object with such a list under `predictions`, or a single row."""
    if isinstance(body, list):
        return Table(body, path)
    rows = as_object(body).get("predictions")
    if not isinstance(rows, list):
        return Table([body], path)
    outputs = [name for name, value in body.items() if isinstance(value, list)]
    rows_are_objects = bool(rows) and isinstance(rows[0], dict)
    if path.partition(".")[0] in outputs or (len(outputs) > 1 and not rows_are_objects):
        name, rest = choose_output(outputs, path)
        return Table(body[name], rest)
    return Table(rows, path)


def tensor_rows(shape: Any, values: Any) -> list[Any]:
    """The first dimension counts the rows. Nothing is built from a shape until it proves true."""
    if not isinstance(values, list):
        raise InputError("the tensor has no list of values; return it as JSON, not binary data")
    if (
        isinstance(shape, list)
        and len(shape) <= _MOST_DIMENSIONS
        and all(type(size) is int and size >= 0 for size in shape)
    ):
        if sum(size > 1 for size in shape[1:]) > 1:
            raise InputError("each row of the tensor is a matrix; return one value for each class")
        if values and isinstance(values[0], list):
            if shape[:1] == [len(values)]:
                return values
        elif math.prod(shape) == len(values):
            width = max(math.prod(shape[1:]), 1)
            if width == 1:
                return values
            return [values[start : start + width] for start in range(0, len(values), width)]
    raise InputError("the tensor's shape does not fit its values; correct the model's output")
