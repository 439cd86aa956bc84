"""Keeps a checkpoint's long arrays as pieces, each under the digest of its content.

Months of history hardly change, so a checkpoint writes only the pieces that did. It also stays far
under SQLite's limit of 1 GB for one value.
"""

import sqlite3

import msgspec
import numpy as np
import xxhash

from monitor.domain.arrays import Array
from monitor.storage import codec, schema

_SHORTEST_IN_PIECES, _PIECE, _DIGEST_SIZE = 1 << 11, 1 << 13, 16


class PieceWriter:
    """For one checkpoint, within its transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._used = db, set[bytes]()
        self._stored = {digest for (digest,) in db.execute("SELECT digest FROM pieces")}

    def pack(self, array: Array) -> schema.Array:
        if array.size < _SHORTEST_IN_PIECES:
            return codec.pack(array)
        flat, digests = np.ascontiguousarray(array).reshape(-1), []
        for start in range(0, len(flat), _PIECE):
            piece = flat[start : start + _PIECE]
            digests.append(digest := xxhash.xxh3_128_digest(piece.data, piece.dtype.num))
            if digest not in self._stored:
                blob = codec.seal(codec.pack(piece))
                self._db.execute("INSERT INTO pieces VALUES (?, ?)", (digest, blob))
                self._stored.add(digest)
        self._used.update(digests)
        return array.dtype.str, array.shape, 0, schema.IN_PIECES, memoryview(b"".join(digests))

    def drop_unused(self) -> None:
        self._db.executemany("DELETE FROM pieces WHERE digest = ?", zip(self._stored - self._used))


def unpack(db: sqlite3.Connection, parts: schema.Array) -> Array:
    """Raises ValueError if a piece is damaged or missing."""
    _, shape, _, stored, digests = parts
    if stored != schema.IN_PIECES:
        return codec.unpack(parts)
    pieces = []
    for start in range(0, len(digests), _DIGEST_SIZE):
        digest = bytes(digests[start : start + _DIGEST_SIZE])
        query = "SELECT array FROM pieces WHERE digest = ?"
        if not (found := db.execute(query, (digest,)).fetchone()):
            raise ValueError("a piece of it is missing")
        pieces.append(
            codec.unpack(msgspec.msgpack.decode(codec.unseal(found[0]), type=schema.Array))
        )
    return np.concatenate(pieces).reshape(shape)
