"""Tells whether a file begins with bytes that were read before, without keeping those bytes."""

import zlib
from collections.abc import Iterable
from itertools import accumulate
from typing import IO

from msgspec import Struct

from monitor.files.position import size_of

_EDGE = 1024
_BLOCK = 1 << 20


class Fingerprint(Struct, frozen=True, array_like=True):
    """Checksums of a file's first `size` bytes."""

    size: int = 0
    whole: int = 0
    # From the start to the end of each line in the first kilobyte.
    heads: tuple[int, ...] = (0,)
    tail: int = 0

    def extended(self, file: IO[bytes], size: int) -> "Fingerprint":
        heads = _running(_opening(file, size).splitlines(keepends=True))
        return Fingerprint(
            size, _checksum(file, self.size, size, self.whole), heads, _tail(file, size)
        )

    def fits_edges(self, file: IO[bytes]) -> bool:
        return (head_of(file, self.size), _tail(file, self.size)) == (self.heads[-1], self.tail)

    def fits_whole(self, file: IO[bytes]) -> bool:
        return _checksum(file, 0, self.size) == self.whole

    def goes_past(self, file: IO[bytes]) -> bool:
        """Whether the file is shorter, and begins the same way."""
        return 0 < size_of(file) < self.size and head_of(file) in self.heads


def head_of(file: IO[bytes], size: int = _EDGE) -> int:
    return zlib.crc32(_opening(file, size))


def possible_heads(file: IO[bytes]) -> tuple[int, ...]:
    """The last of `heads` for each length that the file can have had."""
    opening = _opening(file, _EDGE)
    return _running(opening[n : n + 1] for n in range(len(opening)))[1:]


def _opening(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    return file.read(min(size, _EDGE))


def _running(pieces: Iterable[bytes]) -> tuple[int, ...]:
    return tuple(accumulate(pieces, lambda so_far, piece: zlib.crc32(piece, so_far), initial=0))


def _tail(file: IO[bytes], size: int) -> int:
    return _checksum(file, max(size - _EDGE, 0), size)


def _checksum(file: IO[bytes], start: int, stop: int, so_far: int = 0) -> int:
    file.seek(start)
    for at in range(start, stop, _BLOCK):
        so_far = zlib.crc32(file.read(min(_BLOCK, stop - at)), so_far)
    return so_far
