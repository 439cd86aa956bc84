"""The values of a cursor column: how they are ordered and stored."""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from typing import Any, NamedTuple

from monitor.clock import SECOND
from monitor.errors import InputError

_TYPES: dict[type, Callable[[str], Any]] = {
    int: int,
    float: float,
    Decimal: Decimal,
    str: str,
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
}
# As SQLite keeps times. Their order as text is their order in time.
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")


class Place(NamedTuple):
    """Where a value stands among the others. That of a time is in Unix milliseconds."""

    number: float
    # A date is no time: it does not say when in the day a row was written.
    is_time: bool


def place_of(value: Any, zone: tzinfo) -> Place:
    try:
        if isinstance(value, str) and (found := _ISO.fullmatch(value)):
            value = (datetime if found[1] else date).fromisoformat(value)
    except ValueError:
        pass
    if isinstance(value, datetime):
        return Place(value.replace(tzinfo=value.tzinfo or zone).timestamp() * SECOND, True)
    if isinstance(value, date):
        return Place(value.toordinal(), False)
    if type(value) in (int, float, Decimal) and math.isfinite(value):
        return Place(value, False)
    raise InputError(
        "the cursor must be a timestamp, a date or a number, or text in ISO 8601; set sql.cursor "
        "to a column that rises when a row is written"
    )


def day_like(example: datetime | str, time: int) -> datetime | str:
    """The start of a time's day in UTC, in a form that the example's column compares with."""
    day = datetime.fromtimestamp(max(time, 0) / SECOND, UTC).date()
    if isinstance(example, str):
        return day.isoformat()
    return datetime(day.year, day.month, day.day, tzinfo=example.tzinfo and UTC)


def as_stored(value: Any) -> tuple[str, str]:
    return next(kind for kind in _TYPES if isinstance(value, kind)).__name__, str(value)


def from_stored(stored: tuple[str, str]) -> Any:
    return next(read for kind, read in _TYPES.items() if kind.__name__ == stored[0])(stored[1])
