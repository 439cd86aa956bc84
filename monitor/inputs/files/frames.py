"""Tables in memory: pandas, polars, and anything else that speaks Arrow."""

import sys
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from arro3.core import Array as ArrowArray
from arro3.core import ArrayReader, ChunkedArray, DataType, Table

from monitor.inputs.decode.json_rows import follow_path
from monitor.inputs.decode.raw import ABSENT, Column, RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.files import arrow
from monitor.inputs.files.header import UNNAMED_INDEX, Header, column_names, header_rank, no_header
from monitor.inputs.files.position import Position
from monitor.inputs.files.table import Frame

_ONLY_IN_POLARS = ("Null", "Object", "Int128", "UInt128")


def as_frame(table: Any, name: str) -> Frame | None:
    """None if it is no table. No library is imported that the caller has not."""
    if hasattr(table, "iloc"):
        return _Pandas(table, name) if table.ndim == 2 else None
    if (polars := sys.modules.get("polars")) and isinstance(
        table, polars.DataFrame | polars.LazyFrame
    ):
        return _Polars(table.lazy(), name)
    if not hasattr(table, "__arrow_c_stream__"):
        return None
    stream = ArrayReader.from_arrow(table)
    if not DataType.is_struct(stream.field.type):
        return None
    return _Arrow(Table.from_arrow(stream), name)


class _Frame(Frame):
    """A row's line is its position, from 0."""

    def __init__(self, name: str, names: list[str]) -> None:
        self.name, self.names = name, column_names(names)
        # Those of `names` that its owner would not call a column.
        self.hidden: set[str] = set()

    @abstractmethod
    def blocks(self, positions: Sequence[int]) -> Iterator[list[Column]]: ...

    def open(self, selection: FieldSelection) -> "_FrameTable":
        return _FrameTable(self, selection)


class _Arrow(_Frame):
    def __init__(self, table: Table, name: str) -> None:
        super().__init__(name, table.column_names)
        self._table = table

    def blocks(self, positions: Sequence[int]) -> Iterator[list[Column]]:
        for batch in arrow.in_blocks(self._table.select(positions).to_batches()):
            yield list(map(arrow.from_arrow, batch.columns))


class _Polars(_Frame):
    """A column at a time, since polars has types that Arrow's other readers refuse."""

    def __init__(self, frame: Any, name: str) -> None:
        super().__init__(name, frame.collect_schema().names())
        self._frame = frame

    def blocks(self, positions: Sequence[int]) -> Iterator[list[Column]]:
        import polars as pl

        wanted = self._frame.select(pl.nth(at).alias(str(n)) for n, at in enumerate(positions))
        for block in wanted.collect().iter_slices(arrow.ROWS_AT_A_TIME):
            yield [
                arrow.from_objects(cells.to_list())
                if cells.dtype.is_nested() or str(cells.dtype) in _ONLY_IN_POLARS
                else _from_chunks(cells)
                for cells in block
            ]


def _from_chunks(cells: Any) -> Column:
    return arrow.from_arrow(ChunkedArray.from_arrow(cells).combine_chunks())


class _Pandas(_Frame):
    """Not by way of Arrow, which needs pyarrow and refuses a column of mixed types."""

    def __init__(self, frame: Any, name: str) -> None:
        self._columns = [each for _, each in frame.items()]
        names = [".".join(map(str, each)) if type(each) is tuple else each for each in frame]
        has_unnamed_column = UNNAMED_INDEX in names
        for level, title in enumerate(frame.index.names):
            if (title := UNNAMED_INDEX if title is None else title) not in names:
                self._columns.append(frame.index.get_level_values(level))
                names.append(title)
        self._size = len(frame)
        super().__init__(name, names)
        self.hidden = set() if has_unnamed_column else {UNNAMED_INDEX}

    def blocks(self, positions: Sequence[int]) -> Iterator[list[Column]]:
        wanted = [self._columns[n].array for n in positions]
        for start in range(0, self._size, arrow.ROWS_AT_A_TIME):
            yield [_from_pandas(each[start : start + arrow.ROWS_AT_A_TIME]) for each in wanted]


def _from_pandas(cells: Any) -> Column:
    if hasattr(cells.dtype, "pyarrow_dtype") or getattr(cells.dtype, "storage", "") == "pyarrow":
        return _from_chunks(cells.__arrow_array__())
    if cells.dtype.kind == "M":
        is_utc = cells.tz is not None
        return arrow.from_times(np.asarray(cells.tz_convert(None) if is_utc else cells), is_utc)
    missing = np.asarray(cells.isna())
    if cells.dtype.kind == "f" or (cells.dtype.kind in "iub" and not missing.any()):
        numbers = np.ascontiguousarray(cells.to_numpy())
        if numbers.dtype.isnative and numbers.itemsize <= 8 and numbers.dtype != object:
            return arrow.from_arrow(ArrowArray.from_numpy(numbers))
    objects = np.array(cells.astype(object))
    objects[missing] = None
    return arrow.from_objects(objects.tolist())


class _FrameTable:
    def __init__(self, frame: _Frame, selection: FieldSelection) -> None:
        self._frame, self.start = frame, Position(0, 0)
        shown = [n for n in frame.names if n not in frame.hidden or n in selection.names]
        self.names: list[str] | None = shown
        # For each name, its column and the path into that column's values.
        places = [(n, list[str]()) for n in range(len(frame.names))]
        names = list(frame.names)
        for name in dict.fromkeys(selection.names):
            root, *path = name.split(".")
            if name not in names and root in frame.names:
                names.append(name)
                places.append((frame.names.index(root), path))
        if not header_rank(names, selection):
            raise no_header([shown], selection)
        self._places = {key: places[n] for key, n in Header(names, selection).positions.items()}

    def read(self, position: Position, finished: bool) -> Iterator[tuple[RawRows, Position]]:
        first = 0
        for block in self._frame.blocks([n for n, _ in self._places.values()]):
            columns, last = {}, first + len(block[0])
            for (key, (_, path)), cells in zip(self._places.items(), block, strict=True):
                column = [follow_path(cell, path) for cell in cells] if path else cells
                if not path or column.count(ABSENT) < len(column):
                    columns[key] = column
            rows = range(first, last)
            yield RawRows(len(rows), columns, rows.__getitem__), Position(0, last)
            first = last
