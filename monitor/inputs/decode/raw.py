"""Rows as they were written, a column at a time, whatever format they came in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET

from monitor.domain.arrays import Array
from monitor.domain.ids import NULL_MARK

# A field that a row does not have at all, as opposed to one that is null or empty.
ABSENT = UNSET
Column = Sequence[Any]
# What programs write for a missing value. As a name or an id, each could be meant.
NOT_GIVEN = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none")


@dataclass
class RawRows:
    size: int
    # By key, as in FieldSelection. A field that no row has may be left out.
    columns: dict[str, Column]
    line_of: Callable[[int], int]
    # Rows that could not be parsed, by position. They hold a place in every column.
    unreadable: dict[int, str] = field(default_factory=dict)

    def take(self, rows: list[int]) -> "RawRows":
        columns: dict[str, Column] = {
            name: [column[row] for row in rows] for name, column in self.columns.items()
        }
        unreadable = {
            n: self.unreadable[row] for n, row in enumerate(rows) if row in self.unreadable
        }
        return RawRows(len(rows), columns, lambda row: self.line_of(rows[row]), unreadable)


def concatenate(parts: Sequence[RawRows]) -> RawRows:
    """One batch from several. Lines are still to be looked up in the parts."""
    if len(parts) == 1:
        return parts[0]
    columns: dict[str, list[Any]] = {name: [] for part in parts for name in part.columns}
    size, unreadable = 0, {}
    for part in parts:
        for name, column in columns.items():
            column += part.columns.get(name) or [ABSENT] * part.size
        for row, why in part.unreadable.items():
            unreadable[size + row] = why
        size += part.size
    return RawRows(size, dict[str, Column](columns), lambda row: row + 1, unreadable)


def is_blank(value: object) -> bool:
    """Absent, null, empty, or the mark that pandas or a database writes for a missing value."""
    if isinstance(value, str):
        return value.strip() in ("", NULL_MARK)
    return value is None or value is ABSENT or value != value


def is_missing(value: object) -> bool:
    """For a number or a time, which no word can be."""
    return is_blank(value) or (isinstance(value, str) and value.strip().lower() in NOT_GIVEN)


def missing_among(values: Column, suspects: Array) -> Array:
    """True for the suspects that are missing."""
    missing = suspects.copy()
    missing[suspects] = [is_missing(values[row]) for row in suspects.nonzero()[0].tolist()]
    return missing


def quoted(value: object) -> str:
    """A value as it may safely appear in a message."""
    if isinstance(value, list | dict):
        return "(a list)" if isinstance(value, list) else "(an object)"
    if isinstance(value, int) and value.bit_length() > 200:
        return "(a huge number)"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
