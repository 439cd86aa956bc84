"""Spreadsheets. A row's line is its number in the sheet."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import reduce
from itertools import chain
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from monitor.errors import InputError, TooLargeError
from monitor.inputs.decode.raw import Column, RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.files.header import ROWS_SEARCHED, Header, header_rank, no_header
from monitor.inputs.files.position import Position, size_of

ZIP_MARK = b"PK\x03\x04"
OLD_EXCEL_MARK = b"\xd0\xcf\x11\xe0"

_ROWS_AT_A_TIME = 10_000
_LARGEST_UNZIPPED = 1 << 30
# Of xlsx and of OpenDocument.
_SPREADSHEET_PARTS = {"xl", "content.xml"}
_MOST_CELLS = 50_000_000
_LAST_CELL = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')


class SheetTable:
    """The first sheet that has the header."""

    def __init__(self, file: IO[bytes], selection: FieldSelection) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        _check_size(file)
        seen: list[list[Any]] = []
        try:
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                self._rows = sheet.to_python(skip_empty_area=False)
                ranks = [header_rank(row, selection) for row in self._rows[:ROWS_SEARCHED]]
                if any(ranks):
                    break
                seen += self._rows[:ROWS_SEARCHED]
            else:
                raise no_header(seen, selection)
        except CalamineError as error:
            raise InputError(f"is not a whole spreadsheet ({error}); save it again") from None
        number = ranks.index(max(ranks))
        self._header = Header(self._rows[number], selection)
        self.names: list[str] | None = self._header.names
        self.start = Position(size_of(file), number + 2)

    def read(self, position: Position, finished: bool) -> Iterator[tuple[RawRows, Position]]:
        for first in range(position.line, len(self._rows) + 1, _ROWS_AT_A_TIME):
            block = self._rows[first - 1 : first - 1 + _ROWS_AT_A_TIME]
            filled = {n: row for n, row in enumerate(block, first) if any(c != "" for c in row)}
            columns: dict[str, Column] = {
                name: [str(cell) if isinstance(cell, date | datetime) else cell for cell in cells]
                for name, cells in self._header.columns([*chain(*filled.values())]).items()
            }
            raw = RawRows(len(filled), columns, list(filled).__getitem__)
            yield raw, Position(position.offset, first + len(block))


def _check_size(file: IO[bytes]) -> None:
    """A sheet is held whole, with every empty cell up to its last one."""
    # A damaged archive is left for the reader to describe.
    with suppress(BadZipFile, NotImplementedError, RuntimeError, ValueError, EOFError, zlib.error):
        archive = ZipFile(file)
        if _SPREADSHEET_PARTS.isdisjoint(name.partition("/")[0] for name in archive.namelist()):
            raise InputError("is a zip archive, which is not read; unzip it, or use gzip")
        if sum(member.file_size for member in archive.infolist()) > _LARGEST_UNZIPPED:
            raise TooLargeError("a spreadsheet over 1 GiB unzipped is not read; save it as CSV")
        for member in archive.infolist():
            if last := _LAST_CELL.search(archive.open(member).read(4096)):
                columns = reduce(lambda so_far, letter: 26 * so_far + letter - 64, last[1], 0)
                if columns * int(last[2]) > _MOST_CELLS:
                    raise TooLargeError(
                        f"a sheet reaches cell {(last[1] + last[2]).decode()}, and so has over "
                        f"{_MOST_CELLS:,} cells; delete the stray ones, or save it as CSV"
                    )
