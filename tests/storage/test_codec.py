import msgspec
import numpy as np
import pytest

from monitor.storage import codec

WHOLE_TYPES = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")


def round_trip(array):
    found = codec.unpack(msgspec.msgpack.decode(codec.unseal(bytes(codec.seal(codec.pack(array))))))
    assert (found.dtype, found.shape, found.flags.writeable) == (array.dtype, array.shape, True)
    assert found.tobytes() == array.tobytes()


@pytest.mark.parametrize("dtype", WHOLE_TYPES)
def test_whole_numbers_come_back_at_every_edge_of_a_narrower_type(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for reach in (0, *((1 << bits) + step for bits in (8, 16, 32, 63, 64) for step in (-1, 0))):
        for first in {low, max(low, -reach // 2), high - reach} if reach <= high - low else ():
            round_trip(np.array([first, first + reach] * 600, dtype))


@pytest.mark.parametrize(
    "array",
    [
        np.zeros((0, 1, 4)),
        np.array([np.nan, -0.0, np.inf] * 500),
        np.arange(6000).reshape(30, 4, 50)[:, ::2],
        np.arange(2000) % 2 == 0,
    ],
)
def test_other_arrays_come_back(array):
    round_trip(array)
