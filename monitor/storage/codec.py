"""Turns running state into stored records and back: MessagePack, with a checksum in front."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np
import xxhash

from monitor.domain.arrays import Array
from monitor.storage import schema

T = TypeVar("T")

_CHECKSUM_SIZE = 8
_WORTH_NARROWING = 1000

_encoder = msgspec.msgpack.Encoder()


def seal(record: object) -> bytearray:
    blob = bytearray(_CHECKSUM_SIZE)
    _encoder.encode_into(record, blob, _CHECKSUM_SIZE)
    blob[:_CHECKSUM_SIZE] = xxhash.xxh3_64_digest(memoryview(blob)[_CHECKSUM_SIZE:])
    return blob


def unseal(blob: bytes) -> memoryview:
    body = memoryview(blob)[_CHECKSUM_SIZE:]
    if xxhash.xxh3_64_digest(body) != blob[:_CHECKSUM_SIZE]:
        raise ValueError("its checksum does not match")
    return body


def pack(array: Array) -> schema.Array:
    base, stored = 0, np.ascontiguousarray(array)
    # Bytes cost more to sync than to drop, and the times in one batch share their leading ones.
    if array.size >= _WORTH_NARROWING and array.dtype.kind in "iu" and array.itemsize > 1:
        lowest = int(array.min())
        narrow = np.min_scalar_type(int(array.max()) - lowest)
        if narrow.itemsize < array.itemsize:
            base, stored = lowest, (stored - lowest).astype(narrow)
    return array.dtype.str, array.shape, base, stored.dtype.str, stored.reshape(-1).view("u1").data


def unpack(parts: schema.Array) -> Array:
    dtype, shape, base, stored, data = parts
    array = np.frombuffer(data, stored).astype(dtype).reshape(shape)
    return array + base if base else array


def encode(
    value: object, stored: type[schema.Stored], pack: Callable[[Array], schema.Array] = pack
) -> bytearray:
    return seal(msgspec.convert(_plain(value, pack), stored))


def decode(
    blob: bytes,
    stored: type[schema.Stored],
    running: type[T],
    unpack: Callable[[schema.Array], Array] = unpack,
) -> T:
    """Raises ValueError if the blob is damaged."""
    record = msgspec.msgpack.decode(unseal(blob), type=stored)
    return msgspec.convert(_plain(record, pack), running, dec_hook=lambda _, parts: unpack(parts))


def _plain(value: object, pack: Callable[[Array], schema.Array]) -> Any:
    def other(value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else pack(value)

    return msgspec.to_builtins(value, builtin_types=[memoryview], enc_hook=other)
