"""Parquet files. A row's line is its number."""

import glob
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Thread
from typing import IO, Any

from monitor.errors import InputError
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.files.header import Header, column_names, header_rank, no_header
from monitor.inputs.files.position import Position, size_of

PARQUET_MARK = b"PAR1"

_LISTS = ("list", "array")
_AS_IT_IS = (
    "double",
    "float",
    "boolean",
    "bigint",
    "integer",
    "timestamp",
    "struct",
    "map",
    *_LISTS,
)


class ParquetTable:
    def __init__(self, file: IO[bytes], selection: FieldSelection) -> None:
        self._file, self._selection = file, selection
        self.names: list[str] | None = []
        self.start = Position(size_of(file), 1)

    def read(self, position: Position, finished: bool) -> Iterator[tuple[RawRows, Position]]:
        import duckdb
        from arro3.core import RecordBatchReader

        from monitor.inputs.files.arrow import from_arrow, in_blocks

        settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 2}
        with _explained(), duckdb.connect(config=settings) as db:
            table = db.read_parquet(_path_for_duckdb(self._file), hive_partitioning=False)
            selected = self._select(dict(zip(table.columns, table.types, strict=True)))
            listed = ", ".join(f"{each} AS c{n}" for n, each in enumerate(selected.values()))
            line = position.line
            rows: Any = table.query("file", f"SELECT {listed} FROM file OFFSET {line - 1}")
            with closing(_one_ahead(RecordBatchReader.from_arrow(rows))) as batches:
                for block in in_blocks(batches):
                    columns = dict(zip(selected, map(from_arrow, block.columns), strict=True))
                    lines = range(line, line := line + block.num_rows)
                    yield (
                        RawRows(len(lines), columns, lines.__getitem__),
                        Position(position.offset, line),
                    )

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


def _one_ahead(batches: Iterator[Any]) -> Generator[Any, None, None]:
    """DuckDB unpacks rows only when asked, so it is asked while the last ones are decoded."""

    def unpack(coming: Future[Any]) -> None:
        try:
            coming.set_result(next(batches, None))
        except BaseException as error:
            coming.set_exception(error)

    batch = next(batches, None)
    while batch is not None:
        # An executor would refuse a caller that outlives the program's main thread.
        thread = Thread(target=unpack, args=[coming := Future[Any]()])
        thread.start()
        try:
            yield batch
        finally:
            thread.join()
        batch = coming.result()


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _as_plain(expression: str, kind: Any) -> str:
    return expression if kind.id.startswith(_AS_IT_IS) else f"CAST({expression} AS VARCHAR)"


def _path_for_duckdb(file: IO[bytes]) -> str:
    """DuckDB would take a bare name for a glob or a URL, and a followed file may be renamed."""
    if sys.platform == "linux":
        return f"/dev/fd/{file.fileno()}"
    return glob.escape(str(Path(file.name).resolve()))


@contextmanager
def _explained() -> Iterator[None]:
    import duckdb

    try:
        yield
    except Exception as error:
        # Once rows are flowing, DuckDB's errors come by way of Arrow, which gives them no type.
        if not isinstance(error, duckdb.Error) and type(error) is not Exception:
            raise
        cause = str(error).splitlines()[0].removeprefix("C Data interface error: ")
        raise InputError(f"is not a whole Parquet file: {cause}") from None
