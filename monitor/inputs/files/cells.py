"""Undoes what spreadsheets and pandas do to a table's cells, or rejects the row and says why."""

import re
from collections.abc import Callable

from monitor.config.schema import Fields
from monitor.errors import InputError
from monitor.inputs.decode.numbers import read_number
from monitor.inputs.decode.raw import Column, RawRows, is_blank, quoted

# A spreadsheet keeps 15 digits of a number.
_ROUNDED_FROM = 10**15
_WITH_EXPONENT = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_WITH_ZERO_DECIMALS = re.compile(r"(-?\d+)[.,]0+")
_AS_FORMULA = re.compile(r'="(.*)"')
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)
_POINT_GROUPED = re.compile(r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*")
# The years 2000 to 2049, in days since 1900.
_DATE_NUMBERS = (36_526, 54_789)

_LOST_DIGITS = "was saved as a rounded number; export the id column as text"


def tidy_table(raw: RawRows, fields: Fields, all_text: bool) -> None:
    if raw.columns.get(fields.id):
        _tidy_ids(raw, fields.id, all_text)
    numbers = [name for name in (fields.score, fields.weight) if name in raw.columns]
    if any("," in _joined(raw.columns[name]) for name in numbers):
        problem = "has a point that could mark thousands, beside decimal commas; use one mark only"
        for name in numbers:
            _reject(raw, name, problem, lambda cell: _POINT_GROUPED.fullmatch(str(cell)))


def check_for_date_numbers(times: Column, name: str) -> None:
    """For a file's first rows. Taken as Unix seconds, these would all fall on one day of 1970."""
    low, high = _DATE_NUMBERS
    first = next((each for each in times if not is_blank(each)), None)
    if first and all(is_blank(each) or low <= read_number(each) < high for each in times):
        raise InputError(
            f"{name} {quoted(first)} looks like a spreadsheet's date number; format the column "
            "as a date, such as 2026-03-05 14:30:00, and save it again"
        )


def _tidy_ids(raw: RawRows, name: str, all_text: bool) -> None:
    ids = raw.columns[name]
    # Searching the whole column at once spares clean ids a look each.
    text = _joined(ids)
    if any(mark in text for mark in ' \t\xa0"'):
        ids = raw.columns[name] = [_bare(id) if isinstance(id, str) else id for id in ids]
    if "+" in text:
        _reject(raw, name, _LOST_DIGITS, lambda id: _WITH_EXPONENT.fullmatch(str(id)))
    # pandas writes every id as 42.0 once one is missing. Among other ids, 42.0 is just text.
    if all(is_blank(id) or _WITH_ZERO_DECIMALS.fullmatch(str(id)) for id in ids):
        ids = raw.columns[name] = [
            _WITH_ZERO_DECIMALS.sub(r"\1", id) if isinstance(id, str) else id for id in ids
        ]
        _reject(raw, name, _LOST_DIGITS, lambda id: abs(read_number(id)) >= _ROUNDED_FROM)
    elif not all_text:
        _reject(raw, name, _LOST_DIGITS, lambda id: type(id) is float and id >= _ROUNDED_FROM)
    if _SUMMARY.fullmatch(str(ids[-1])):
        raw.unreadable[raw.size - 1] = f"{quoted(ids[-1])} looks like a totals row; remove it"


def _bare(id: str) -> str:
    found = _AS_FORMULA.fullmatch(id := id.strip())
    return found[1] if found else id


def _joined(cells: Column) -> str:
    try:
        return "".join(cells)
    except TypeError:
        return "".join(cell for cell in cells if isinstance(cell, str))


def _reject(raw: RawRows, name: str, problem: str, is_bad: Callable[[object], object]) -> None:
    for row, cell in enumerate(raw.columns[name]):
        if is_bad(cell):
            raw.unreadable.setdefault(row, f"{name} {quoted(cell)} {problem}")
