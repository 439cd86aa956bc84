"""Parquet files. A row's line is its number."""

from collections.abc import Iterator
from typing import IO, Any

from monitor.errors import InputError
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.files.header import Header, column_names, header_rank, no_header
from monitor.inputs.files.position import Position, size_of

PARQUET_MARK = b"PAR1"

_ROWS_AT_A_TIME = 10_000
_LISTS = ("list", "array")


def _numbered(first: int, size: int, columns: dict[str, list[Any]]) -> RawRows:
    return RawRows(size, columns, lambda row: first + row)


class ParquetTable:
    def __init__(self, file: IO[bytes], selection: FieldSelection) -> None:
        self._file, self._selection = file, selection
        self.names: list[str] | None = []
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
        """An SQL expression for each wanted field. Nested values go by their dotted paths."""
        leaves = {}
        waiting = [(name, _identifier(name), kind) for name, kind in types.items()]
        for name, expression, kind in waiting:
            leaves[name] = _as_plain(expression, kind)
            if kind.id == "struct":
                waiting += [
                    (f"{name}.{n}", f"{expression}.{_identifier(n)}", t) for n, t in kind.children
                ]
            elif kind.id in _LISTS:
                steps = (
                    each.removeprefix(f"{name}.").split(".")[0] for each in self._selection.names
                )
                waiting += [
                    (f"{name}.{n}", f"{expression}[{int(n) + 1}]", kind.children[0][1])
                    for n in set(filter(str.isdecimal, steps))
                ]
        names = list(leaves)
        self.names = column_names(names)
        if not header_rank(names, self._selection):
            raise no_header([names], self._selection)
        return {
            name: leaves[names[n]] for name, n in Header(names, self._selection).positions.items()
        }


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _as_plain(expression: str, kind: Any) -> str:
    if kind.id == "timestamp with time zone":
        return f"epoch_us({expression}) / 1e6"
    # By way of its digits, as a CSV of the same table has it.
    if kind.id == "float":
        return f"{expression}::VARCHAR::DOUBLE"
    as_it_is = ("double", "boolean", "bigint", "integer", "struct", "map", *_LISTS)
    return expression if kind.id in as_it_is else f"CAST({expression} AS VARCHAR)"
