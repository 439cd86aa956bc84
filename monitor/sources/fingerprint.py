"""Tells whether a file begins with bytes that were read before, without keeping those bytes."""

import zlib
from collections.abc import Iterable
from itertools import accumulate
from typing import IO

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from monitor.files.position import read_at, size_of

_EDGE = 1024
_BLOCK = 1 << 16


class Fingerprint(Struct, frozen=True, array_like=True):
    """Checksums of a file's first `size` bytes."""

    size: int = 0
    # Of the whole blocks, from which a longer file's can go on, and of every byte.
    blocks: int = 0
    whole: int = 0
    # From the start to the end of each line in the first kilobyte.
    heads: tuple[int, ...] = (0,)
    tail: int = 0

    def extended(self, file: IO[bytes], size: int) -> "Fingerprint":
        heads = _running(_opening(file, size).splitlines(keepends=True))
        blocks, whole = _checksums(file, self.size // _BLOCK, size, self.blocks)
        return Fingerprint(size, blocks, whole, heads, _tail(file, size))

    def fits_edges(self, file: IO[bytes]) -> bool:
        return (head_of(file, self.size), _tail(file, self.size)) == (self.heads[-1], self.tail)

    def fits_whole(self, file: IO[bytes]) -> bool:
        return _checksums(file, 0, self.size)[1] == self.whole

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
    return read_at(file, 0, min(size, _EDGE))


def _running(pieces: Iterable[bytes]) -> tuple[int, ...]:
    return tuple(accumulate(pieces, lambda so_far, piece: zlib.crc32(piece, so_far), initial=0))


def _tail(file: IO[bytes], size: int) -> int:
    start = max(size - _EDGE, 0)
    return zlib.crc32(read_at(file, start, size - start))


def _checksums(file: IO[bytes], blocks_done: int, size: int, so_far: int = 0) -> tuple[int, int]:
    """Each block's hash seeds the next. A running CRC would be simpler, and ten times slower."""
    whole_blocks, rest = divmod(size, _BLOCK)
    for block in range(blocks_done, whole_blocks):
        so_far = xxh3_64_intdigest(read_at(file, block * _BLOCK, _BLOCK), so_far)
    return so_far, xxh3_64_intdigest(read_at(file, size - rest, rest), so_far)
