"""Tables of cells by segment field and by the value's name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from monitor.domain.arrays import Array

K = TypeVar("K", str, int)
Segments = dict[str, dict[str, Array]]


def by_value(names: Sequence[str], table: Array) -> dict[str, Array]:
    """From a table by code. An empty name marks rows that have no value recorded."""
    used = np.flatnonzero(table.any(axis=(1, 2))).tolist()
    return sum_tables({names[code]: table[code]} for code in used if names[code])


def sum_tables(tables: Iterable[Mapping[K, Array]]) -> dict[K, Array]:
    total: dict[K, Array] = {}
    for table in tables:
        for key, cells in table.items():
            total[key] = total.get(key, 0) + cells
    return dict(sorted(total.items()))


def sum_segments(parts: Sequence[Segments]) -> Segments:
    fields = dict.fromkeys(name for part in parts for name in part)
    return {name: sum_tables(part.get(name, {}) for part in parts) for name in fields}
