"""Writes one row as JSON. Done during the call, so the caller may then change what it passed."""

import os
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from numbers import Integral, Real
from operator import methodcaller
from typing import Any

import msgspec


@lru_cache(maxsize=256)
def _converter(kind: type[Any]) -> Callable[[Any], Any]:
    """From a numpy, pandas or tensor type to Python's own."""
    if kind.__name__ in ("NAType", "NaTType"):
        return lambda _: None
    if kind.__name__ == "datetime64":
        # tolist() would give a Unix number or a date, depending on the unit.
        return lambda time: None if time != time else str(time)
    for family, plain in ((Integral, int), (Real, float), (str, str)):
        if issubclass(kind, family):
            return plain
    for method in ("tolist", "isoformat"):
        if hasattr(kind, method):
            return methodcaller(method)
    raise TypeError


def _plain(value: Any) -> Any:
    return _converter(value.__class__)(value)


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


class _SpareIds:
    """Ids for rows without one, so that the monitor knows a retry for what it is."""

    def __init__(self) -> None:
        self.renew()
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self.renew)

    def renew(self) -> None:
        self.prefix, self.numbers = os.urandom(12).hex(), count()


_spare = _SpareIds()


def decision(flagged: object, threshold: object) -> dict[str, object]:
    """The fields that were given, of those that `threshold: served` reads."""
    given = {"flagged": flagged, "threshold": threshold}
    return {name: value for name, value in given.items() if value is not None}


def prediction_line(
    segments: dict[str, Any],
    usual_model: str,
    now: int,
    id: Any,
    score: Any,
    scores: Any,
    label: Any,
    weight: Any,
    model: Any,
    time: Any,
) -> bytes:
    """Takes `segments` over, to spare a copy."""
    row = segments
    row["id"] = id if type(id) is str else _id(id)
    row["time"] = now if time is None or _is_blank(time) else time
    row["model"] = usual_model if model is None or _is_blank(model) else model
    if score is not None:
        row["score"] = score
    if scores is not None:
        # A pandas Series would lose its class names as a list.
        row["scores"] = scores.to_dict() if hasattr(scores, "to_dict") else scores
    if weight is not None:
        row["weight"] = weight
    if label is not None:
        row["label"] = label
        # Without a label too, the row could never be joined, and the monitor should reject it.
        if _is_blank(id) and not _is_blank(label):
            row["id"] = f"{_spare.prefix}-{next(_spare.numbers)}"
    return _encode(row)


def label_line(now: int, id: Any, label: Any, time: Any, model: Any = None) -> bytes:
    time = now if time is None or _is_blank(time) else time
    row = {"id": id if type(id) is str else _id(id), "time": time}
    if model is not None:
        row["model"] = model
    row["label"] = label
    return _encode(row)


def retraction_line(now: int, id: Any, time: Any, model: Any) -> bytes:
    """It starts as a label's line does, so that the two keep their order on a tie."""
    return label_line(now, id, None, time, model)[:-1] + b',"retract":true}'


def id_and_time(line: bytes) -> bytes:
    """The part of a label's line that it shares with any label it ties with."""
    return line.rpartition(b',"label":')[0]


def _id(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = _plain(value)
    if isinstance(value, bytes):
        # JSON would have it in base64, which joins with nothing.
        return value.decode()
    return str(value) if type(value) is int else value


def _is_blank(value: Any) -> bool:
    """What the monitor takes for not given: null, NaN and empty text."""
    return not value.strip() if isinstance(value, str) else _encode(value) == b"null"
