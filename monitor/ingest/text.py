"""Columns of text: ids, and the few distinct values of labels, models and segments."""

import struct
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from monitor.core.arrays import Array
from monitor.core.events import hash_ids
from monitor.ingest.raw import Column, is_blank

_EXACT_INTEGERS = 2**53
_EMPTY_KEY = hash_ids([""])[0]


def as_text(value: object) -> str | None:
    """Text for a single value, in which 42, 42.0 and "42" agree. None if there can be none."""
    if isinstance(value, str):
        return value if value.isascii() or _is_unicode(value) else None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_INTEGERS:
        return str(int(value))
    return None if isinstance(value, list | dict | tuple) else str(value)


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def id_keys(values: Column) -> tuple[Sequence[str], Array, Array]:
    """Each id's text and hash, and where there is no usable id."""
    try:
        ids, keys = values, hash_ids(values)
    except (TypeError, UnicodeEncodeError):
        ids = [str(value) if type(value) is int else _id_text(value) for value in values]
        keys = hash_ids(ids)
    return ids, keys, keys == _EMPTY_KEY


def _id_text(value: object) -> str:
    inexact = isinstance(value, float) and not (value.is_integer() and abs(value) < _EXACT_INTEGERS)
    if inexact or isinstance(value, bool) or is_blank(value):
        return ""
    return as_text(value) or ""


class _Numbering(dict[Any, int]):
    def __missing__(self, value: Any) -> int:
        number = self[value] = len(self)
        return number


def distinct(values: Column) -> tuple[Column, Array]:
    """The distinct values, and each row's position among them."""
    numbering = _Numbering()
    try:
        codes = itemgetter(*values, values[0])(numbering)
    except TypeError:
        # A list or an object is never valid here, so one hashable stand-in serves for all.
        return distinct([() if isinstance(value, list | dict) else value for value in values])
    return list(numbering), np.frombuffer(struct.pack(f"{len(codes)}n", *codes), np.intp)[:-1]
