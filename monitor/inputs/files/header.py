"""Finds the header among a table's first rows, and picks columns by it."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any

from monitor.errors import InputError
from monitor.inputs.decode.raw import Column, quoted
from monitor.inputs.decode.selection import FieldSelection

# A title, notes and empty rows may come first.
ROWS_SEARCHED = 100


class NoColumnError(InputError):
    without_cells = ""


def _plain(cell: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(cell).strip("\ufeff#").strip().casefold())


class Header:
    def __init__(self, cells: Sequence[Any], selection: FieldSelection) -> None:
        self.cells = list(cells)
        self.positions: dict[str, int] = {}
        plain = [_plain(cell) for cell in cells]
        for name in selection.names:
            matches = [n for n, cell in enumerate(cells) if cell == name]
            matches = matches or [n for n, cell in enumerate(plain) if cell == _plain(name)]
            if len(matches) > 1:
                raise InputError(f"the header names {name!r} {len(matches)} times; keep one")
            if matches:
                self.positions[name] = matches[0]

    def columns(self, cells: list[Any]) -> dict[str, Column]:
        """From the cells of row after row, each as wide as the header."""
        return {name: cells[n :: len(self.cells)] for name, n in self.positions.items()}


def spelled_among(name: str, keys: Collection[str]) -> str:
    """The name itself, unless only another spelling of it is there."""
    if name in keys:
        return name
    return next((key for key in keys if _plain(key) == _plain(name)), name)


def header_rank(cells: Sequence[Any], selection: FieldSelection) -> int:
    """How many wanted fields a row names, or 0 if it lacks a required one."""
    plain = set(map(_plain, cells))
    if any(plain.isdisjoint(map(_plain, names)) for names in selection.required.values()):
        return 0
    return len(plain.intersection(map(_plain, selection.names)))


def no_header(rows: Sequence[Sequence[Any]], selection: FieldSelection) -> InputError:
    """The error for a table in which no row has the required fields."""
    likeliest = max(rows, key=lambda row: sum(cell != "" for cell in row), default=())
    cells = [str(cell) for cell in likeliest if cell != ""]
    present = set(map(_plain, cells))
    role, name = next(
        (role, names[0])
        for role, names in selection.required.items()
        if present.isdisjoint(map(_plain, names))
    )
    close = get_close_matches(name, cells, 1, 0.5)
    column = close[0] if close else "COLUMN"
    remedy = f"name the right one with --field {role}={column}, or in fields.{role}"
    classes = [cell.removeprefix(f"{name}_") for cell in cells if cell.startswith(f"{name}_")]
    if role == "score" and len(classes) > 1:
        remedy += f"; for a multiclass model, pass --classes {' '.join(map(quoted, classes[:20]))}"
    error = NoColumnError(
        f"no column is named {name!r} (found {', '.join(map(quoted, cells[:20])) or 'none'}); "
        f"{remedy}"
    )
    error.without_cells = f"no column is named {name!r}; add a header, or set fields.{role}"
    return error
