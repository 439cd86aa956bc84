"""Columns of ids, and the keys by which they are joined."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.events import hash_ids
from monitor.domain.ids import joined_id, may_need_respelling, spell_id
from monitor.inputs.decode.raw import ABSENT, Column, RawRows, is_blank
from monitor.inputs.decode.selection import id_key
from monitor.inputs.decode.text import as_text, is_whole
from monitor.inputs.decode.typed import Typed

_EMPTY_KEY = hash_ids([""])[0]


@dataclass(frozen=True)
class Ids:
    as_sent: Sequence[str | int]
    key: Array
    # Of the text as it was sent, if any id has another spelling.
    exact_key: Array | None = None
    # Of the id, if some rows were given keys of their own.
    shared_key: Array | None = None

    def outside_sample(self, share: float) -> Array:
        """By a key's leading bits, since the index goes by its trailing ones."""
        keys = self.key if self.shared_key is None else self.shared_key
        return np.asarray(keys >> np.uint64(32) >= share * 2**32)

    @property
    def unusable(self) -> Array:
        return np.asarray(self.key == _EMPTY_KEY)


def id_column(raw: RawRows, parts: int) -> Column | None:
    """An id of several parts comes in as many columns or, under the default names, as a list."""
    whole = raw.columns.get("id")
    if parts == 1:
        return whole
    absent = [ABSENT] * raw.size
    rows = zip(*(raw.columns.get(id_key(n), absent) for n in range(parts)), strict=True)

    def as_one(given: object, own: Sequence[object]) -> object:
        if isinstance(given, list) and len(given) == parts:
            own = given
        elif given is not ABSENT:
            return given
        return joined_id(map(_id_text, own)) or (ABSENT if any(map(is_blank, own)) else list(own))

    return list(map(as_one, whole or absent, rows))


def read_ids(values: Column) -> Ids:
    try:
        if type(values[0]) is int:
            whole = (
                list(values) if isinstance(values, Typed) else msgspec.convert(values, list[int])
            )
            listed = msgspec.json.encode(whole)
            return Ids(values, hash_ids(listed[1:-1].split(b",")))
        text, keys = "".join(values), hash_ids(values)
    except (TypeError, ValueError):
        return read_ids(list(map(_id_text, values)))
    if not may_need_respelling(text) or (spelled := list(map(spell_id, values))) == values:
        return Ids(values, keys)
    return Ids(values, hash_ids(spelled), keys)


def no_ids(size: int) -> Ids:
    return Ids([""] * size, np.full(size, _EMPTY_KEY))


def random_keys(size: int) -> Array:
    """For rows that match nothing, and so count each time."""
    return np.random.default_rng().integers(0, 1 << 64, size, np.uint64)


def _id_text(value: object) -> str:
    if isinstance(value, float):
        is_usable = is_whole(value)
    else:
        is_usable = not (value is None or value is ABSENT or isinstance(value, bool))
    return (as_text(value) or "") if is_usable else ""
