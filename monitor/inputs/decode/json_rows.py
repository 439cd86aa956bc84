"""Parses one JSON object, a JSON array or JSON Lines, keeping only the wanted fields."""

import codecs
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from monitor.errors import InputError, TooLargeError
from monitor.inputs.decode.raw import ABSENT, Column, RawRows
from monitor.inputs.decode.row_shape import RowShape, column_of

MOST_ROWS = 1_000_000
_MOST_VALUES = 10_000_000
_MOST_UNREADABLE = 10_000
_HEAD = 1 << 14
_ARRAY_START = re.compile(rb"\s*\[\s*(?:[{\]]|$)")
_NOT_PARSED = (ValueError, RecursionError)


class JsonParser:
    def __init__(self, fields: Sequence[tuple[str, str]], named: Collection[str]) -> None:
        """Each field is a column's name and the key to read it from. `named` ones have few values.

        A key with dots is taken as it stands or, failing that, as a path into nested values.
        """
        self._fields = [(name, key, *key.split(".")) for name, key in fields]
        roots = [root for _, _, root, *_ in self._fields]
        self._keys = list(dict.fromkeys([key for _, key in fields] + roots))
        self._named = {key for name, key in fields if name in named}
        self._any_shape = RowShape(self._keys, dict.fromkeys(self._keys))
        self._shape = RowShape(self._keys, {})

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
                size, by_key = self._decode(lambda shape: shape.arrays.decode(body))
                return self._rows(size, by_key, lambda row: row + 1)
            size, by_key = self._decode(lambda shape: shape.objects.decode_lines(body))
            return self._rows(size, by_key, _Lines(body, size, first_line))
        except _NOT_PARSED:
            pass
        found = list(values_one_by_one(body, first_line))
        return self.from_values([value for _, value in found], lambda row: found[row][0])

    def parse_each(self, documents: Sequence[bytes]) -> RawRows:
        """From separate messages. A row's line is the position of its message."""
        try:
            size, by_key = self._decode(lambda shape: list(map(shape.objects.decode, documents)))
            return self._rows(size, by_key, lambda row: row)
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
            rows.append(value)
        by_key = {key: column_of(key, rows) for key in self._keys}
        raw = self._rows(len(rows), by_key, line_of)
        raw.unreadable = unreadable
        return raw

    def _decode(self, decode: Callable[[RowShape], list[Any]]) -> tuple[int, dict[str, Column]]:
        """The number of rows, and their columns by key."""
        shape = self._shape
        try:
            rows = decode(shape)
        except msgspec.ValidationError:
            by_key = self._any_shape.columns(rows := decode(self._any_shape))
            self._shape = shape.widened(by_key, self._named)
            return len(rows), by_key
        return len(rows), shape.columns(rows)

    def _rows(self, size: int, by_key: dict[str, Column], line_of: Callable[[int], int]) -> RawRows:
        if size > MOST_ROWS:
            raise _too_many_rows()
        columns = {}
        for name, key, root, *path in self._fields:
            column = by_key.get(key)
            if path and root in by_key:
                pairs = zip(column or [ABSENT] * size, by_key[root], strict=True)
                column = [
                    follow_path(nested, path) if own is ABSENT else own for own, nested in pairs
                ]
            if column and (column[0] is not ABSENT or column.count(ABSENT) < size):
                columns[name] = column
        return RawRows(size, columns, line_of)


@lru_cache(maxsize=16)
def parser_for(fields: tuple[tuple[str, str], ...], named: frozenset[str]) -> JsonParser:
    return JsonParser(fields, named)


def first_objects(head: str, most: int) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(), 0
    for _ in range(most):
        if (start := head.find("{", end)) < 0:
            break
        try:
            row, end = decoder.raw_decode(head, start)
        except _NOT_PARSED:
            # A broken object is skipped to the end of its line.
            end = f"{head}\n".index("\n", start)
        else:
            yield row


def first_keys(body: bytes) -> list[str]:
    return list(next(first_objects(body[:_HEAD].decode(errors="replace"), 1), ()))


def _too_many_rows() -> TooLargeError:
    return TooLargeError(f"more than {MOST_ROWS:,} rows in one batch; send smaller batches")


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
    """Find the bad rows, and give each row its line."""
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
    """Python's own parser also takes the NaN that Python programs write, and says more."""
    try:
        try:
            return msgspec.json.decode(text)
        except ValueError:
            return json.loads(text)
    except json.JSONDecodeError as error:
        return ValueError(f"not valid JSON: {error.msg} at character {error.pos + 1}")
    except RecursionError:
        return ValueError("nested too deeply; leave out the fields that the monitor does not need")
    except ValueError:
        return ValueError("not usable: it holds a number with thousands of digits")
