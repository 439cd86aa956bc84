"""Tells whether a file begins with bytes that were read before, without keeping those bytes."""

import zlib
from collections.abc import Iterable
from itertools import accumulate
from typing import IO

from xxhash import xxh3_64_intdigest

from monitor.domain.positions import Fingerprint
from monitor.inputs.files.position import read_at, size_of

_EDGE = 1024
_BLOCK = 1 << 16


def extended(known: Fingerprint, file: IO[bytes], size: int) -> Fingerprint:
    """The fingerprint of the file's first `size` bytes, which begin with those `known`."""
    heads = _running(_opening(file, size).splitlines(keepends=True))
    blocks, whole = _checksums(file, known.size // _BLOCK, size, known.blocks)
    return Fingerprint(size, blocks, whole, heads, _tail(file, size))


def fits_edges(known: Fingerprint, file: IO[bytes]) -> bool:
    return (head_of(file, known.size), _tail(file, known.size)) == (known.heads[-1], known.tail)


def fits_whole(known: Fingerprint, file: IO[bytes]) -> bool:
    return _checksums(file, 0, known.size)[1] == known.whole


def goes_past(known: Fingerprint, file: IO[bytes]) -> bool:
    """Whether the file is shorter, and begins the same way."""
    return 0 < size_of(file) < known.size and head_of(file) in known.heads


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
