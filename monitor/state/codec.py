"""MessagePack for stored state, with numpy arrays as an extension and a checksum in front."""

import struct
from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np
import xxhash

T = TypeVar("T")

_ARRAY = 1
_CHECKSUM_SIZE = 8
# The type, the number of dimensions, and up to four lengths.
_ARRAY_HEADER = struct.Struct("<3sB4I")


def _encode_other(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    shape = (*value.shape, 0, 0, 0)[:4]
    header = _ARRAY_HEADER.pack(value.dtype.str.encode(), value.ndim, *shape)
    return msgspec.msgpack.Ext(_ARRAY, header + np.ascontiguousarray(value).data)


def _decode_array(_code: int, data: memoryview) -> Any:
    dtype, dimensions, *shape = _ARRAY_HEADER.unpack_from(data)
    flat = np.frombuffer(data, dtype.decode(), offset=_ARRAY_HEADER.size)
    return flat.reshape(shape[:dimensions]).copy()


_encoder = msgspec.msgpack.Encoder(enc_hook=_encode_other)


@cache
def _decoder(kind: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, ext_hook=_decode_array, dec_hook=lambda _, array: array)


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
