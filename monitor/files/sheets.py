"""Parquet files and spreadsheets. Neither can be appended to, so each is read by row number."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from monitor.errors import InputError, TooLargeError
from monitor.files.header import ROWS_SEARCHED, Header, header_rank, no_header
from monitor.files.position import Position, size_of
from monitor.ingest.raw import RawRows
from monitor.ingest.wanted import Wanted

PARQUET_MARK = b"PAR1"
ZIP_MARK = b"PK\x03\x04"
OLD_EXCEL_MARK = b"\xd0\xcf\x11\xe0"

_ROWS_AT_A_TIME = 10_000
_LARGEST_UNZIPPED = 1 << 30


def _numbered(first: int, size: int, columns: dict[str, list[Any]]) -> RawRows:
    return RawRows(size, columns, lambda row: first + row)


class ParquetTable:
    def __init__(self, file: IO[bytes], wanted: Wanted) -> None:
        self._file, self._wanted = file, wanted
        self.start = Position(size_of(file), 1)

    def read(self, position: Position, finished: bool) -> Iterator[tuple[RawRows, Position]]:
        import duckdb

        settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 1}
        try:
            with duckdb.connect(config=settings) as db:
                # By descriptor, since DuckDB would take a name for a glob or a URL.
                source = f"read_parquet('/dev/fd/{self._file.fileno()}')"
                table = db.sql(f"FROM {source}")
                selected = self._select(dict(zip(table.columns, table.types, strict=True)))
                listed = ", ".join(selected.values())
                rows = db.execute(f"SELECT {listed} FROM {source} OFFSET {position.line - 1}")
                line = position.line
                while found := rows.fetchmany(_ROWS_AT_A_TIME):
                    columns = dict(zip(selected, map(list, zip(*found, strict=True)), strict=True))
                    yield (
                        _numbered(line, len(found), columns),
                        Position(position.offset, line + len(found)),
                    )
                    line += len(found)
        except duckdb.Error as error:
            raise InputError(f"is not a whole Parquet file: {str(error).splitlines()[0]}") from None

    def _select(self, types: dict[str, Any]) -> dict[str, str]:
        """An SQL expression for each wanted field. A struct's members go by their dotted paths."""
        leaves = {}
        waiting = [(name, _identifier(name), kind) for name, kind in types.items()]
        for name, expression, kind in waiting:
            leaves[name] = _as_plain(expression, kind.id)
            if kind.id == "struct":
                waiting += [
                    (f"{name}.{n}", f"{expression}.{_identifier(n)}", t) for n, t in kind.children
                ]
        names = list(leaves)
        if not header_rank(names, self._wanted):
            raise no_header([names], self._wanted)
        return {name: leaves[names[n]] for name, n in Header(names, self._wanted).positions.items()}


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _as_plain(expression: str, kind: str) -> str:
    if kind == "timestamp with time zone":
        return f"epoch_us({expression}) / 1e6"
    as_it_is = ("double", "float", "boolean", "bigint", "integer", "list", "array", "struct", "map")
    return expression if kind in as_it_is else f"CAST({expression} AS VARCHAR)"


class SheetTable:
    """The first sheet that has the header."""

    def __init__(self, file: IO[bytes], wanted: Wanted) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        _check_size(file)
        seen: list[list[Any]] = []
        try:
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                self._rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                ranks = [header_rank(row, wanted) for row in self._rows[:ROWS_SEARCHED]]
                if any(ranks):
                    break
                seen += self._rows[:ROWS_SEARCHED]
            else:
                raise no_header(seen, wanted)
        except CalamineError as error:
            raise InputError(f"is not a whole spreadsheet: {error}") from None
        number = ranks.index(max(ranks))
        self._header = Header(self._rows[number], wanted)
        self.start = Position(size_of(file), number + 2)

    def read(self, position: Position, finished: bool) -> Iterator[tuple[RawRows, Position]]:
        for first in range(position.line, len(self._rows) + 1, _ROWS_AT_A_TIME):
            block = self._rows[first - 1 : first - 1 + _ROWS_AT_A_TIME]
            filled = {n: row for n, row in enumerate(block, first) if any(c != "" for c in row)}
            columns = {
                name: [str(cell) if isinstance(cell, date | datetime) else cell for cell in cells]
                for name, cells in self._header.columns(list(filled.values())).items()
            }
            raw = RawRows(len(filled), columns, list(filled).__getitem__)
            yield raw, Position(position.offset, first + len(block))


def _check_size(file: IO[bytes]) -> None:
    try:
        unzipped = sum(member.file_size for member in ZipFile(file).infolist())
    except BadZipFile:
        return
    if unzipped > _LARGEST_UNZIPPED:
        raise TooLargeError("a spreadsheet over 1 GiB unzipped is not read; save it as CSV")
