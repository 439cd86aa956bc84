"""Splits ISO times into their hour, of which a batch has few, and the time past it.

The hour keeps its date and offset and is parsed like any other time, once for all its rows.
"""

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.events import hash_ids
from monitor.inputs.decode.raw import Column
from monitor.inputs.decode.typed import Typed

_ZERO = ord("0")
# In 2026-03-05T14:30:15.250Z, each digit of the minutes and seconds: its place, limit and worth.
_DIGITS = ((14, 5, 600_000), (15, 9, 60_000), (17, 5, 10_000), (18, 9, 1000))
_COLONS, _POINT, _WIDEST = (13, 16), 19, 40
_MILLISECOND_DIGITS = (100, 10, 1)
# Any fixed odd numbers would do. These need no import of numpy.random.
_MIXERS = hash_ids(map(str, range(_WIDEST // 8))) | 1


def looks_iso(value: object) -> bool:
    return isinstance(value, str) and value[13:14] == ":"


def split_typed_hours(times: Array) -> tuple[Column, Array, Array]:
    """As `split_hours`, for numpy's times."""
    hour = times.astype("M8[h]").astype("M8[s]")
    return *Typed(hour).distinct(), (times - hour).astype("m8[ms]").view(np.int64)


def split_hours(values: Column) -> tuple[Column, Array, Array] | None:
    """Distinct hours, each row's position among them, and its milliseconds. None if not all ISO."""
    try:
        # Wider than any real time, so that a longer value shows rather than being cut.
        text = np.fromiter(values, f"S{_WIDEST}", len(values))
    except (ValueError, TypeError, OverflowError):
        return None
    table = text.view(np.uint8).reshape(len(values), -1)
    if table[:, -1].any():
        return None
    if (
        not all((table[:, place] == ord(":")).all() for place in _COLONS)
        or (table[:, 4] != ord("-")).any()
    ):
        return None
    past = np.zeros(len(table), np.int32)
    for place, limit, worth in _DIGITS:
        digit = table[:, place] - _ZERO
        if digit.max() > limit:
            return None
        past += digit.astype(np.int32) * worth
        table[:, place] = _ZERO
    in_fraction = table[:, _POINT] == ord(".")
    for place in range(_POINT + 1, table.shape[1]):
        digit = table[:, place] - _ZERO
        in_fraction &= digit <= 9
        if not in_fraction.any():
            break
        digit *= in_fraction
        table[:, place] -= digit
        if place - _POINT <= len(_MILLISECOND_DIGITS):
            past += digit.astype(np.int32) * _MILLISECOND_DIGITS[place - _POINT - 1]
    # Numbers sort far faster than text does.
    numbers = table.view(np.uint64)
    _, first, position = np.unique(numbers @ _MIXERS, return_index=True, return_inverse=True)
    if (numbers.take(first.take(position), axis=0) != numbers).any():
        return None
    return text.take(first).astype(str).tolist(), position, past
