"""Unpacks a body with bounded work. The gzip module reads odd headers a byte at a time."""

import zlib

from monitor.errors import InputError

_MOST_MEMBERS = 10_000
_STEP = 1 << 16
_GZIP_WINDOW = 31


def gunzip(body: bytes, most: int) -> bytes:
    """At most `most` bytes of the contents."""
    parts, start = [], 0
    try:
        for _ in range(_MOST_MEMBERS):
            member = zlib.decompressobj(_GZIP_WINDOW)
            while not member.eof and most > 0:
                if not (packed := body[start : start + _STEP]):
                    raise zlib.error("it ends early")
                parts.append(member.decompress(packed, most))
                start += len(packed) - len(member.unused_data)
                most -= len(parts[-1])
            if most <= 0 or start == len(body):
                return b"".join(parts)
    except zlib.error as error:
        raise InputError(f"the gzip data is damaged or cut short ({error})") from None
    raise InputError(f"the gzip data has over {_MOST_MEMBERS:,} members; compress it as one")
