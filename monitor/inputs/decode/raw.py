"""Rows as they were written, a column at a time, whatever format they came in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET

from monitor.domain.arrays import Array

# A field that a row does not have at all, as opposed to one that is null or empty.
ABSENT = UNSET
Column = list[Any]


@dataclass
class RawRows:
    size: int
    # By field name. A field that no row has may be left out.
    columns: dict[str, Column]
    line_of: Callable[[int], int]
    # Rows that could not be parsed, by position. They hold a place in every column.
    unreadable: dict[int, str] = field(default_factory=dict)

    def take(self, rows: list[int]) -> "RawRows":
        columns = {name: [column[row] for row in rows] for name, column in self.columns.items()}
        unreadable = {
            n: self.unreadable[row] for n, row in enumerate(rows) if row in self.unreadable
        }
        return RawRows(len(rows), columns, lambda row: self.line_of(rows[row]), unreadable)


def concatenate(parts: Sequence[RawRows]) -> RawRows:
    """One batch from several. Lines are still to be looked up in the parts."""
    if len(parts) == 1:
        return parts[0]
    whole = RawRows(0, {name: [] for part in parts for name in part.columns}, lambda row: row + 1)
    for part in parts:
        for name, column in whole.columns.items():
            column += part.columns.get(name) or [ABSENT] * part.size
        for row, why in part.unreadable.items():
            whole.unreadable[whole.size + row] = why
        whole.size += part.size
    return whole


def is_blank(value: object) -> bool:
    """Absent, null, empty, or the NaN that pandas writes for a missing value."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or value is ABSENT or value != value


def blank_among(values: Column, suspects: Array) -> Array:
    """True for the suspects that are blank."""
    blank = suspects.copy()
    blank[suspects] = [is_blank(values[row]) for row in suspects.nonzero()[0].tolist()]
    return blank


def quoted(value: object) -> str:
    """A value as it may safely appear in a message."""
    if isinstance(value, list | dict):
        return "(a list)" if isinstance(value, list) else "(an object)"
    if isinstance(value, int) and value.bit_length() > 200:
        return "(a huge number)"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
