"""Finds the header among a table's first rows, and picks columns by it."""

import re
import shlex
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any

from monitor.errors import InputError
from monitor.inputs.decode.raw import Column, quoted
from monitor.inputs.decode.selection import FieldSelection, role_of
from monitor.inputs.decode.text import as_text

# A title, notes and empty rows may come first.
ROWS_SEARCHED = 100
UNNAMED_INDEX = "Unnamed: 0"
_SPACING = re.compile(r"[\s_-]+")


class NoColumnError(InputError):
    without_cells = ""


def plain_name(cell: object) -> str:
    return _SPACING.sub("_", str(cell).strip("\ufeff#").strip().casefold())


def column_names(cells: Sequence[Any]) -> list[str]:
    """An index without a name, as pandas and R save it, gets the name that pandas reads it by."""
    names = [as_text(cell) or "" for cell in cells]
    if any(names[1:]) and not names[0].strip():
        names[0] = UNNAMED_INDEX
    return [UNNAMED_INDEX if name == "__index_level_0__" else name for name in names]


class Header:
    def __init__(self, cells: Sequence[Any], selection: FieldSelection) -> None:
        self.cells, self.names = list(cells), column_names(cells)
        # By key.
        self.positions: dict[str, int] = {}
        plain = list(map(plain_name, self.names))
        for key, name in selection.sources.items():
            matches = [n for n, cell in enumerate(self.names) if cell == name]
            matches = matches or [n for n, cell in enumerate(plain) if cell == plain_name(name)]
            if len(matches) > 1:
                raise InputError(f"the header names {name!r} {len(matches)} times; keep one")
            if matches:
                self.positions[key] = matches[0]

    def columns(self, cells: list[Any]) -> dict[str, Column]:
        """From the cells of row after row, each as wide as the header."""
        return {name: cells[n :: len(self.cells)] for name, n in self.positions.items()}


def spelled_among(name: str, keys: Collection[str]) -> str:
    """The name itself, unless only another spelling of it is there."""
    if name in keys:
        return name
    return next((key for key in keys if plain_name(key) == plain_name(name)), name)


def header_rank(cells: Sequence[Any], selection: FieldSelection) -> int:
    """How many wanted fields a row names, or 0 if it lacks a required one."""
    keys = _keys_in(cells, selection)
    return 0 if selection.lacking(keys) else len({selection.sources[key] for key in keys})


def _keys_in(cells: Sequence[Any], selection: FieldSelection) -> list[str]:
    plain = set(map(plain_name, column_names(cells)))
    return [key for key, name in selection.sources.items() if plain_name(name) in plain]


def no_header(rows: Sequence[Sequence[Any]], selection: FieldSelection) -> InputError:
    """The error for a table in which no row has the required fields."""
    likeliest = max(rows, key=lambda row: sum(map(bool, column_names(row))), default=())
    key = selection.lacking(_keys_in(likeliest, selection)) or next(iter(selection.sources))
    return no_column(key, column_names(likeliest), selection)


def no_column(key: str, names: Collection[str], selection: FieldSelection) -> InputError:
    role, name, cells = role_of(key), selection.sources[key], list(filter(None, names))
    unread = [cell for cell in cells if cell not in selection.names]
    close = get_close_matches(name, unread, 1, 0.5)
    if role == "id" and not close and UNNAMED_INDEX in cells:
        close = [UNNAMED_INDEX]
    is_label = "label" in selection.required or "score" not in selection.sources
    option, setting = ("--label-field", "label_fields") if is_label else ("--field", "fields")
    pair = shlex.quote(f"{role}={close[0] if close and close[0].isprintable() else 'COLUMN'}")
    remedy = f"name the right one with {option} {pair}, or in {setting}.{role}"
    classes = [cell.removeprefix(f"{name}_") for cell in cells if cell.startswith(f"{name}_")]
    if role == "score" and len(classes) > 1:
        remedy += f"; for a multiclass model, pass --classes {' '.join(map(quoted, classes[:20]))}"
    if not is_label and role in ("time", "model", "weight"):
        remedy += f"; to go without, pass {option} {role}="
    if not is_label and role in ("time", "model"):
        remedy += ". For a column of the labels alone, use --label-field or label_fields"
    if not is_label and role == "weight":
        remedy += ". A weight is read from the predictions, never from the labels"
    error = NoColumnError(
        f"no column is named {name!r} (found {', '.join(map(quoted, cells[:20])) or 'none'}); "
        f"{remedy}"
    )
    error.without_cells = (
        f"no column is named {name!r}; add it to a header, or set {setting}.{role}"
    )
    return error
