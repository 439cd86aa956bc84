"""Remembers how much of each file was read, by its contents rather than its name.

A file that begins with the bytes already read is the same file, whether it has been appended to,
renamed, copied or compressed. Any other is new, and is read from its start.
"""

import secrets
import time
import zlib
from collections.abc import Mapping
from typing import IO

import msgspec
from msgspec.structs import replace

from monitor.config.schema import Kind
from monitor.files.position import Position, size_of

_PREFIX = "file/"
_EDGE = 1024
_BLOCK = 1 << 20
# A log that keeps growing is checked in full only so often, and by its edges in between.
_RECHECKED_BYTES_A_SECOND = 5e6
_ALWAYS_RECHECKED = 4 << 20

# A file's inode, size and time of last change.
Stamp = tuple[int, int, int]


class Mark(msgspec.Struct, frozen=True):
    key: str
    kind: Kind
    # The source's pattern, and the path that it matched.
    pattern: str
    path: str
    inode: int
    created: int
    offset: int = 0
    line: int = 1
    # Checksums of the bytes before the offset: all of them, the first few and the last few.
    whole: int = 0
    head: int = 0
    tail: int = 0
    # Set once the file has been read to its end as it was then.
    finished: Stamp | None = None

    @property
    def position(self) -> Position | None:
        return Position(self.offset, self.line) if self.offset else None

    def moved_to(self, position: Position, file: IO[bytes]) -> "Mark":
        head, tail = _edges(file, position.offset)
        whole = _checksum(file, self.offset, position.offset, self.whole)
        return replace(
            self,
            offset=position.offset,
            line=position.line,
            whole=whole,
            head=head,
            tail=tail,
            finished=None,
        )


class Marks:
    def __init__(self, positions: Mapping[str, bytes]) -> None:
        self.by_key = {
            key: msgspec.msgpack.decode(stored, type=Mark)
            for key, stored in positions.items()
            if key.startswith(_PREFIX)
        }
        self._checked_at: dict[str, float] = {}

    def find(self, file: IO[bytes], kind: Kind, pattern: str, path: str, inode: int) -> Mark:
        """The file's own mark, a copy of the mark of a file that it came from, or a new one."""
        size = size_of(file)
        candidates = [m for m in self.by_key.values() if m.kind == kind and 0 < m.offset <= size]
        head = _checksum(file, 0, _EDGE)
        candidates = [mark for mark in candidates if mark.offset < _EDGE or mark.head == head]
        for mark in sorted(candidates, key=lambda m: (m.inode != inode, -m.offset)):
            if self._matches(mark, file, inode):
                key = mark.key if mark.inode == inode else _new_key()
                return replace(mark, key=key, pattern=pattern, path=path, inode=inode)
        return Mark(_new_key(), kind, pattern, path, inode, time.time_ns())

    def _matches(self, mark: Mark, file: IO[bytes], inode: int) -> bool:
        if _edges(file, mark.offset) != (mark.head, mark.tail):
            return False
        now = time.monotonic()
        if mark.inode == inode and mark.key in self._checked_at and size_of(file) > mark.offset:
            affordable = (now - self._checked_at[mark.key]) * _RECHECKED_BYTES_A_SECOND
            if mark.offset > _ALWAYS_RECHECKED + affordable:
                return True
        self._checked_at[mark.key] = now
        return _checksum(file, 0, mark.offset) == mark.whole

    def forget(self, key: str) -> None:
        del self.by_key[key]
        self._checked_at.pop(key, None)


def as_positions(mark: Mark) -> dict[str, bytes | None]:
    return {mark.key: msgspec.msgpack.encode(mark)}


def _new_key() -> str:
    return _PREFIX + secrets.token_hex(8)


def _edges(file: IO[bytes], offset: int) -> tuple[int, int]:
    return _checksum(file, 0, min(_EDGE, offset)), _checksum(file, max(offset - _EDGE, 0), offset)


def _checksum(file: IO[bytes], start: int, stop: int, so_far: int = 0) -> int:
    file.seek(start)
    for at in range(start, stop, _BLOCK):
        so_far = zlib.crc32(file.read(min(_BLOCK, stop - at)), so_far)
    return so_far
