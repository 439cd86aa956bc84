"""A data directory's records as plain values, for a migration to read and rewrite."""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from monitor.config import Config
from monitor.domain.arrays import Array
from monitor.storage import codec
from monitor.storage.columns import MappedColumns

Record = dict[str, Any]

_BLOBS = {"checkpoint": "state", "journal": "delta", "archive": "scores"}


class StoredRecords:
    def __init__(self, db: sqlite3.Connection, folder: Path, config: Config) -> None:
        self._db, self._folder, self.config = db, folder, config

    def each(self, table: str) -> Iterator[Record]:
        for (blob,) in self._db.execute(f"SELECT {_BLOBS[table]} FROM {table} ORDER BY rowid"):
            yield msgspec.msgpack.decode(codec.unseal(blob))

    def archive_names(self) -> list[str]:
        """Of each row of the archive, in order."""
        return [name for (name,) in self._db.execute("SELECT name FROM archive ORDER BY rowid")]

    def add_table(self, definition: str) -> None:
        self._db.execute(f"CREATE TABLE {definition}")

    def column(self, number: int, dtype: str) -> Array:
        return np.memmap(self._folder / f"column-{number}", dtype, "r")

    def write_column(self, number: int, values: Array) -> None:
        """It must be one that the older version does not list."""
        columns = MappedColumns(self._folder, check_in_place=lambda: None)
        columns.extend(number, values.dtype.str, 0, len(values))[: len(values)] = values
        columns.flush()

    def rewrite(self, table: str, change: Callable[[Record], object]) -> None:
        """`change` alters each record in place. They come in order, and one at a time."""
        blob = _BLOBS[table]
        for (row,) in self._db.execute(f"SELECT rowid FROM {table} ORDER BY rowid").fetchall():
            query = f"SELECT {blob} FROM {table} WHERE rowid = ?"
            (found,) = self._db.execute(query, (row,)).fetchone()
            change(record := msgspec.msgpack.decode(codec.unseal(found)))
            update = f"UPDATE {table} SET {blob} = ? WHERE rowid = ?"
            self._db.execute(update, (codec.seal(record), row))
