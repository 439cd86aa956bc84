"""Parses one JSON object, a JSON array or JSON Lines, keeping only the wanted fields."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from monitor.errors import InputError, TooLargeError
from monitor.ingest.raw import ABSENT, Column, RawRows

MOST_ROWS = 1_000_000
_MOST_VALUES = 10_000_000
_MOST_UNREADABLE = 10_000
_ARRAY_START = re.compile(rb"\s*\[\s*(?:[{\]]|$)")
_NOT_PARSED = (ValueError, RecursionError)


class JsonParser:
    def __init__(self, fields: Sequence[tuple[str, str]]) -> None:
        """Each field is a column's name and the key to read it from.

        A key with dots is taken as it stands or, failing that, as a path into nested values.
        """
        keys = list(dict.fromkeys(part for _, key in fields for part in (key, key.split(".")[0])))
        self._row_type = msgspec.defstruct(
            "Row",
            [(f"f{n}", Any, ABSENT) for n in range(len(keys))],
            rename={f"f{n}": key for n, key in enumerate(keys)},
            gc=False,
        )
        self._getters = {key: _column_getter(n) for n, key in enumerate(keys)}
        self._fields = [
            (name, self._getters[key], self._getters[root], path)
            for name, key in fields
            for root, *path in [key.split(".")]
        ]
        self._decoder = msgspec.json.Decoder(self._row_type)
        self._array_decoder = msgspec.json.Decoder(list[self._row_type])  # type: ignore[name-defined]

    def parse(self, body: bytes, first_line: int = 1) -> RawRows:
        body = body.removeprefix(codecs.BOM_UTF8)
        # A guess from above, which spares the memory that millions of tiny rows would take.
        if len(body) > 4 * MOST_ROWS and max(body.count(b"\n"), body.count(b"{")) > 4 * MOST_ROWS:
            raise _too_many_rows()
        if len(body) > _MOST_VALUES and sum(map(body.count, b",[{")) > _MOST_VALUES:
            raise TooLargeError(
                f"more than {_MOST_VALUES:,} values in one batch; send smaller batches"
            )
        try:
            if _ARRAY_START.match(body):
                return self._columns(self._array_decoder.decode(body), lambda row: row + 1)
            rows = self._decoder.decode_lines(body)
            return self._columns(rows, _Lines(body, len(rows), first_line))
        except _NOT_PARSED:
            pass
        found = list(values_one_by_one(body, first_line))
        return self.from_values([value for _, value in found], lambda row: found[row][0])

    def parse_each(self, documents: Sequence[bytes]) -> RawRows:
        """From separate messages. A row's line is the position of its message."""
        try:
            return self._columns(list(map(self._decoder.decode, documents)), lambda row: row)
        except _NOT_PARSED:
            pass
        parsed = (parse_or_error(each.decode(errors="surrogateescape")) for each in documents)
        return self.from_documents(list(parsed))

    def from_documents(self, values: Sequence[Any]) -> RawRows:
        """From parsed messages, each a row or a list of rows."""
        found = [
            (position, row)
            for position, value in enumerate(values)
            for row in (value if isinstance(value, list) else [value])
        ]
        return self.from_values([row for _, row in found], lambda row: found[row][0])

    def from_values(self, values: Sequence[Any], line_of: Callable[[int], int]) -> RawRows:
        """From parsed values. An exception among them stands for a row that could not be parsed."""
        rows, unreadable = [], {}
        for position, value in enumerate(values):
            if not isinstance(value, dict):
                problem = 'expected a JSON object, such as {"id": "a1", "score": 0.93}'
                unreadable[position] = str(value) if isinstance(value, Exception) else problem
                value = {}
            rows.append(self._row_type(*(value.get(key, ABSENT) for key in self._getters)))
        raw = self._columns(rows, line_of)
        raw.unreadable = unreadable
        return raw

    def _columns(self, rows: list[Any], line_of: Callable[[int], int]) -> RawRows:
        if len(rows) > MOST_ROWS:
            raise _too_many_rows()
        columns, nothing = {}, [ABSENT] * len(rows)
        for name, get, get_root, path in self._fields:
            column = get(rows)
            if path:
                pairs = zip(column, get_root(rows), strict=True)
                column = [
                    follow_path(nested, path) if own is ABSENT else own for own, nested in pairs
                ]
            if column != nothing:
                columns[name] = column
        return RawRows(len(rows), columns, line_of)


@lru_cache(maxsize=16)
def parser_for(fields: tuple[tuple[str, str], ...]) -> JsonParser:
    return JsonParser(fields)


def _too_many_rows() -> TooLargeError:
    return TooLargeError(f"more than {MOST_ROWS:,} rows in one batch; send smaller batches")


def _column_getter(number: int) -> Callable[[list[Any]], Column]:
    # Written out, the attribute is read twice as fast as through attrgetter.
    getter: Callable[[list[Any]], Column] = eval(f"lambda rows: [row.f{number:d} for row in rows]")
    return getter


def follow_path(value: Any, path: list[str]) -> Any:
    for step in path:
        if isinstance(value, dict):
            value = value.get(step, ABSENT)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return ABSENT
    return value


class _Lines:
    """Finds rows' lines only if an error calls for them."""

    def __init__(self, body: bytes, rows: int, first_line: int) -> None:
        self._body, self._rows, self._first = body, rows, first_line

    def __call__(self, row: int) -> int:
        return self._numbers[row]

    @cached_property
    def _numbers(self) -> Sequence[int]:
        filled = [n for n, line in enumerate(self._body.split(b"\n"), self._first) if line.strip()]
        return filled if len(filled) == self._rows else range(self._first, self._first + self._rows)


def values_one_by_one(body: bytes, first_line: int) -> Iterator[tuple[int, Any]]:
    """Find the bad rows. Python's own parser also takes the NaN that Python programs write."""
    text = body.decode(errors="surrogateescape")
    whole = parse_or_error(text)
    if isinstance(whole, list):
        if len(whole) > MOST_ROWS:
            raise _too_many_rows()
        yield from enumerate(whole, 1)
    elif not isinstance(whole, Exception):
        yield first_line, whole
    elif _ARRAY_START.match(body):
        raise InputError(f"the array is {whole}. Send JSON Lines to lose only the bad rows")
    else:
        unreadable = 0
        for number, line in enumerate(text.split("\n"), first_line):
            if line.strip():
                value = parse_or_error(line)
                unreadable += not isinstance(value, dict)
                if unreadable > _MOST_UNREADABLE:
                    raise InputError(
                        f"over {_MOST_UNREADABLE:,} lines are not JSON objects; send JSON Lines"
                    )
                yield number, value


def parse_or_error(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        return ValueError(f"not valid JSON: {error.msg} at character {error.pos + 1}")
    except RecursionError:
        return ValueError("nested too deeply; leave out the fields that the monitor does not need")
    except ValueError:
        return ValueError("not usable: it holds a number with thousands of digits")
