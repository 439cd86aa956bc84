"""MessagePack for stored state, with numpy arrays packed small and a checksum in front."""

from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np
import xxhash

from monitor.core.arrays import Array

T = TypeVar("T")

_CHECKSUM_SIZE = 8
_WORTH_NARROWING = 1000


def _encode_other(value: Any) -> Any:
    """An array is its type and shape, a base, and the type and bytes of what to add to that."""
    if isinstance(value, np.generic):
        return value.item()
    base, stored = 0, np.ascontiguousarray(value)
    # Bytes cost more to sync than to drop, and the times in one batch share their leading ones.
    if value.size >= _WORTH_NARROWING and value.dtype.kind in "iu" and value.itemsize > 1:
        lowest = int(value.min())
        narrow = np.min_scalar_type(int(value.max()) - lowest)
        if narrow.itemsize < value.itemsize:
            base, stored = lowest, (stored - lowest).astype(narrow)
    return value.dtype.str, value.shape, base, stored.dtype.str, stored.data


def _decode_array(_: object, parts: Any) -> Array:
    dtype, shape, base, stored, data = parts
    array = np.frombuffer(data, stored).astype(dtype).reshape(shape)
    return array + base if base else array


_encoder = msgspec.msgpack.Encoder(enc_hook=_encode_other)


@cache
def _decoder(kind: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_decode_array)


def encode(value: object) -> bytearray:
    blob = bytearray(_CHECKSUM_SIZE)
    _encoder.encode_into(value, blob, _CHECKSUM_SIZE)
    blob[:_CHECKSUM_SIZE] = xxhash.xxh3_64_digest(memoryview(blob)[_CHECKSUM_SIZE:])
    return blob


def decode(blob: bytes, kind: type[T]) -> T:
    """Raises ValueError if the blob is damaged."""
    body = memoryview(blob)[_CHECKSUM_SIZE:]
    if xxhash.xxh3_64_digest(body) != blob[:_CHECKSUM_SIZE]:
        raise ValueError("its checksum does not match")
    value: T = _decoder(kind).decode(body)  # type: ignore[arg-type]
    return value
