"""Columns of text, and the few distinct values of labels, models and segments."""

import struct
from collections import defaultdict
from contextlib import suppress
from itertools import count
from operator import itemgetter

import numpy as np

from monitor.domain.arrays import Array
from monitor.inputs.decode.raw import Column
from monitor.inputs.decode.typed import Typed

_EXACT_INTEGERS = 2**53


def as_text(value: object) -> str | None:
    """Text for a single value, in which 42, 42.0 and "42" agree. None if there can be none."""
    if isinstance(value, str):
        return value if value.isascii() or _is_unicode(value) else None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and is_whole(value):
        return str(int(value))
    return None if isinstance(value, list | dict | tuple) else str(value)


def is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) < _EXACT_INTEGERS


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def end_to_end(cells: Column) -> str:
    """Searching a whole column's text at once spares plain cells a look each."""
    if isinstance(cells, Typed):
        return ""
    try:
        return "".join(cells)
    except TypeError:
        return "".join(cell for cell in cells if isinstance(cell, str))


def distinct(values: Column) -> tuple[Column, Array]:
    """The distinct values, and each row's position among them."""
    if isinstance(values, Typed):
        return values.distinct()
    # Small whole numbers, as most labels are, serve as their own positions.
    with suppress(TypeError, ValueError):
        codes = np.frombuffer(bytearray(values), np.uint8)
        return list(range(int(codes.max()) + 1)), codes.astype(np.intp)
    numbers = defaultdict[object, int](count().__next__)
    try:
        positions = itemgetter(*values)(numbers)
    except TypeError:
        # A list or an object is never valid here, so one hashable stand-in serves for all.
        return distinct([() if isinstance(value, list | dict) else value for value in values])
    if len(numbers) == 1:
        return list(numbers), np.zeros(len(values), np.intp)
    packed = struct.Struct(f"{len(values)}n").pack(*positions)
    return list(numbers), np.frombuffer(packed, np.intp)
