"""What a stream's JSON rows have held so far, as a type for msgspec to decode into.

Making Python objects is most of the cost of a row. So a key that no row has had gets no column,
and a name that has come before is not built again. A row that differs is refused, not misread.
"""

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, Literal

import msgspec

from monitor.inputs.decode.raw import ABSENT, Column

_MOST_NAMES = 200
_LONGEST_NAME = 200
_UNFIT_FOR_A_FIELD = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')

Getter = Callable[[list[Any]], Column]
# The names that a key has held, or None if it may hold anything.
SeenValues = frozenset[str] | None


class RowShape:
    def __init__(self, keys: Collection[str], seen: Mapping[str, SeenValues]) -> None:
        self._keys, self._seen = keys, seen
        row_type: Any = dict[str, Any]
        self._getters: dict[str, Getter] = {key: partial(column_of, key) for key in keys}
        if not _UNFIT_FOR_A_FIELD.search("".join(keys)):
            row_type = msgspec.defstruct(
                "Row",
                [(f"f{n}", self._type_of(key), ABSENT) for n, key in enumerate(keys)],
                rename={f"f{n}": key for n, key in enumerate(keys)},
                gc=False,
            )
            self._getters = {key: _field_getter(n) for n, key in enumerate(keys) if key in seen}
        self.objects = msgspec.json.Decoder(row_type)
        self.arrays = msgspec.json.Decoder(list[row_type])

    def columns(self, rows: list[Any]) -> dict[str, Column]:
        return {key: get(rows) for key, get in self._getters.items()}

    def widened(self, columns: Mapping[str, Column], named: Collection[str]) -> "RowShape":
        """A shape that takes these columns too. Only the `named` keys have few values."""
        seen = dict(self._seen)
        for key, column in columns.items():
            if column.count(ABSENT) < len(column):
                seen[key] = _with(seen.get(key, frozenset()), column) if key in named else None
        return RowShape(self._keys, seen)

    def _type_of(self, key: str) -> Any:
        if key not in self._seen:
            return msgspec.UnsetType
        names = self._seen[key]
        return Any if names is None else Literal[(*sorted(names), None)]


def _with(names: SeenValues, column: Column) -> SeenValues:
    given = [value for value in column if value is not ABSENT and value is not None]
    if names is None or not all(type(each) is str and len(each) <= _LONGEST_NAME for each in given):
        return None
    return names if len(names := names.union(given)) <= _MOST_NAMES else None


def column_of(key: str, rows: list[dict[str, Any]]) -> Column:
    return [row.get(key, ABSENT) for row in rows]


def _field_getter(number: int) -> Getter:
    # Written out, the attribute is read twice as fast as through attrgetter.
    getter: Getter = eval(f"lambda rows: [row.f{number:d} for row in rows]")
    return getter
