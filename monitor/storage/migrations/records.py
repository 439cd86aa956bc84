"""A data directory's records as plain values, for a migration to read and rewrite."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from monitor.storage import codec

Record = dict[str, Any]

_BLOBS = {"checkpoint": "state", "journal": "delta", "archive": "scores"}


class Records:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder

    def rewrite(self, table: str, change: Callable[[Record], object]) -> None:
        """`change` alters each record in place. They come in order, and one at a time."""
        blob = _BLOBS[table]
        for (row,) in self._db.execute(f"SELECT rowid FROM {table} ORDER BY rowid").fetchall():
            query = f"SELECT {blob} FROM {table} WHERE rowid = ?"
            (found,) = self._db.execute(query, (row,)).fetchone()
            change(record := msgspec.msgpack.decode(codec.unseal(found)))
            update = f"UPDATE {table} SET {blob} = ? WHERE rowid = ?"
            self._db.execute(update, (codec.seal(record), row))
