"""Undoes what spreadsheets and pandas do to a table's cells, or rejects the row and says why."""

import re
from collections.abc import Callable, Mapping

from monitor.domain.ids import ROUNDED_FROM, spell_id
from monitor.inputs.decode.numbers import read_number
from monitor.inputs.decode.raw import Column, RawRows, is_blank, quoted
from monitor.inputs.decode.selection import role_of
from monitor.inputs.decode.text import end_to_end
from monitor.inputs.decode.typed import Typed

_WITH_EXPONENT = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_WITH_ZERO_DECIMALS = re.compile(r"(-?\d+)[.,]0+")
_AS_FORMULA = re.compile(r'="(.*)"')
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)
_POINT_GROUPED = re.compile(r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*")

_LOST_DIGITS = "was saved as a rounded number; export the id column as text"


def tidy_table(raw: RawRows, names: Mapping[str, str], all_text: bool) -> None:
    """`names` has each column's name, by key."""
    for key in list(raw.columns):
        if role_of(key) == "id" and raw.size:
            _tidy_ids(raw, key, names[key], all_text)
    numbers = [key for key in ("score", "weight") if key in raw.columns]
    if any("," in end_to_end(raw.columns[key]) for key in numbers):
        problem = "has a point that could mark thousands, beside decimal commas; use one mark only"
        for key in numbers:
            _reject(raw, key, names[key], problem, lambda cell: _POINT_GROUPED.fullmatch(str(cell)))


def _tidy_ids(raw: RawRows, key: str, name: str, all_text: bool) -> None:
    def reject_rounded(is_rounded: Callable[[object], object]) -> None:
        _reject(raw, key, name, _LOST_DIGITS, is_rounded)

    ids = raw.columns[key]
    text = end_to_end(ids)
    if any(mark in text for mark in ' \t\xa0"'):
        ids = raw.columns[key] = [_bare(id) if isinstance(id, str) else id for id in ids]
    if "+" in text:
        reject_rounded(lambda id: _WITH_EXPONENT.fullmatch(spell_id(str(id))))
    # pandas writes every id as 42.0 once one is missing. Among other ids, 42.0 is just text.
    if all(is_blank(id) or _WITH_ZERO_DECIMALS.fullmatch(str(id)) for id in ids):
        ids = raw.columns[key] = [
            _WITH_ZERO_DECIMALS.sub(r"\1", id) if isinstance(id, str) else id for id in ids
        ]
        reject_rounded(lambda id: abs(read_number(id)) >= ROUNDED_FROM)
    elif not all_text and _may_hold_floats(ids):
        reject_rounded(lambda id: type(id) is float and id >= ROUNDED_FROM)
    if _SUMMARY.fullmatch(str(ids[-1])):
        raw.unreadable[raw.size - 1] = f"{quoted(ids[-1])} looks like a totals row; remove it"


def _may_hold_floats(cells: Column) -> bool:
    if isinstance(cells, Typed):
        return cells.array.dtype.kind == "f"
    try:
        # Far quicker than a look at each cell's type.
        "".join(cells)
    except TypeError:
        return True
    return False


def _bare(id: str) -> str:
    found = _AS_FORMULA.fullmatch(id := id.strip())
    return found[1] if found else id


def _reject(
    raw: RawRows, key: str, name: str, problem: str, is_bad: Callable[[object], object]
) -> None:
    for row, cell in enumerate(raw.columns[key]):
        if is_bad(cell):
            raw.unreadable.setdefault(row, f"{name} {quoted(cell)} {problem}")
