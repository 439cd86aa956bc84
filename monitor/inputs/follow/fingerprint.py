"""Tells whether a file begins with bytes that were read before, without keeping those bytes."""

import zlib
from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import IO

from xxhash import xxh3_64_intdigest

from monitor.domain.positions import Fingerprint
from monitor.inputs.files.position import read_at, size_of

_EDGE = 1024
_BLOCK = 1 << 16
# The lengths that an opening can have: any up to the edge, and then in steps of under 1%.
_OPENINGS = [*range(_EDGE), *(n << shift for shift in range(3, 10) for n in range(128, 256))]


def extended(known: Fingerprint, file: IO[bytes], size: int) -> Fingerprint:
    """The fingerprint of the file's first `size` bytes, which begin with those `known`."""
    heads = _running(_head(file, size).splitlines(keepends=True))
    blocks, whole = _checksums(file, known.size // _BLOCK, size, known.blocks)
    opening = zlib.crc32(read_at(file, 0, _OPENINGS[bisect(_OPENINGS, size) - 1]))
    return Fingerprint(size, blocks, whole, heads, _tail(file, size), opening)


def fits_edges(known: Fingerprint, file: IO[bytes]) -> bool:
    return (head_of(file, known.size), _tail(file, known.size)) == (known.heads[-1], known.tail)


def fits_whole(known: Fingerprint, file: IO[bytes]) -> bool:
    return _checksums(file, 0, known.size)[1] == known.whole


def goes_past(known: Fingerprint, file: IO[bytes]) -> bool:
    """Whether the file is shorter, and begins the same way."""
    return 0 < size_of(file) < known.size and head_of(file) in known.heads


def head_of(file: IO[bytes], size: int = _EDGE) -> int:
    return zlib.crc32(_head(file, size))


def possible_openings(file: IO[bytes]) -> tuple[int, ...]:
    """The `opening` for each length that the file can have had."""
    start = read_at(file, 0, _OPENINGS[-1])
    lengths = _OPENINGS[: bisect(_OPENINGS, len(start))]
    return _running(start[after:through] for after, through in pairwise(lengths))[1:]


def _head(file: IO[bytes], size: int) -> bytes:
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
