"""The ledger's rows: one flat array for each column, filled and reused a block at a time."""

from collections.abc import Mapping
from itertools import chain
from typing import Protocol

import numpy as np
from msgspec import Struct, field

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.domain.arrays import Array, grown
from monitor.domain.events import UNIT_WEIGHT

COLUMN_TYPES = {
    "key": "<u8",
    "time": "<i8",
    "score": "<f8",
    "outcome": "<i8",
    "model": "<u2",
    "link": "<i4",  # belongs to the index
    "flagged": "|b1",  # as it was served
}
# These exist only once a row needs them. Zero is each one's default.
EXTRA_WEIGHT = "extra_weight"
AMOUNT = "amount"  # so 0.0 is no amount, and an amount of 0 is kept as -0.0
SEGMENT = "segment:"
_OPTIONAL_TYPES = {EXTRA_WEIGHT: "<i8", AMOUNT: "<f8"}


def checksum(values: Array) -> int:
    return int(values.view(f"u{values.itemsize}").sum(dtype=np.uint64))


def bytes_per_row(segments: int) -> int:
    return sum(np.dtype(dtype).itemsize for dtype in COLUMN_TYPES.values()) + 2 * segments


def _addresses(spans: list[slice]) -> Array:
    return np.concatenate([np.arange(span.start, span.stop) for span in spans or [slice(0, 0)]])


class Storage(Protocol):
    def extend(self, column: int, dtype: str, held: int, wanted: int) -> Array:
        """The column's first `held` values, then zeros up to at least `wanted`."""


class MemoryStorage:
    def __init__(self) -> None:
        self._arrays: dict[int, Array] = {}

    def extend(self, column: int, dtype: str, held: int, wanted: int) -> Array:
        array = self._arrays.setdefault(column, np.zeros(0, dtype))
        if len(array) < wanted:
            # Zeros take no memory until they are written to.
            self._arrays[column] = np.zeros(4 * wanted, dtype)
            self._arrays[column][:held] = array[:held]
        return self._arrays[column]


class Layout(Struct):
    """Which columns exist, and for each block its number of rows and their range of times."""

    block_bits: int = 16
    columns: list[str] = field(default_factory=lambda: list(COLUMN_TYPES))
    filled: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    earliest: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    latest: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    # Each column's sum. Unlike a hash, it can follow a label's change without reading the rest.
    checksums: dict[str, int] = field(default_factory=dict)


class Rows:
    def __init__(self, storage: Storage, layout: Layout) -> None:
        self.layout = layout
        self.block_size = 1 << layout.block_bits
        self._storage = storage
        self._blocks_allocated = len(layout.filled)
        self._columns: dict[str, Array] = {}
        for name in layout.columns:
            self._extend(name, self._blocks_allocated, self._blocks_allocated)

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def __len__(self) -> int:
        return int(self.layout.filled.sum())

    def span(self, block: int) -> slice:
        start = block * self.block_size
        return slice(start, start + int(self.layout.filled[block]))

    def addresses(self, block: int) -> Array:
        return _addresses([self.span(block)])

    def weights(self, addresses: Array) -> Array:
        if EXTRA_WEIGHT not in self:
            return np.full(len(addresses), UNIT_WEIGHT)
        return self[EXTRA_WEIGHT].take(addresses) + UNIT_WEIGHT

    def amounts(self, addresses: Array) -> Array:
        """NaN where a row has none."""
        if AMOUNT not in self:
            return np.full(len(addresses), np.nan)
        stored = self[AMOUNT].take(addresses)
        return np.where(stored.view(np.int64), np.abs(stored), np.nan)

    def has_weight(self, addresses: Array) -> Array:
        """A row of weight 0 counts only as traffic."""
        if EXTRA_WEIGHT not in self:
            return np.ones(len(addresses), bool)
        return np.asarray(self.weights(addresses) != 0)

    def blocks_between(self, after: int, through: int) -> list[int]:
        """The blocks that may hold a row with after < time <= through."""
        if through <= after:
            return []
        overlaps = (self.layout.latest > after) & (self.layout.earliest <= through)
        return [int(block) for block in np.flatnonzero(overlaps)]

    def next_addresses(self, count: int) -> Array:
        return _addresses(self._free_spans(count))

    def make_room(self, new: Mapping[str, Array]) -> list[slice]:
        """Allocate what appending needs, so that a full disk shows before anything is promised."""
        spans = self._free_spans(len(new["key"]))
        wanted = max(span.start for span in spans) // self.block_size + 1
        if wanted > self._blocks_allocated:
            for name in self._columns:
                self._extend(name, self._blocks_allocated, wanted)
            self._blocks_allocated = wanted
        for name in new:
            if name not in self._columns:
                self._extend(name, 0, self._blocks_allocated)
                self.layout.columns.append(name)
        return spans

    def append(self, new: Mapping[str, Array]) -> Array:
        spans = self.make_room(new)
        layout, done = self.layout, 0
        for name, values in new.items():
            self.adjust_checksum(name, checksum(values))
        for span in spans:
            part = slice(done, done + span.stop - span.start)
            for name, column in self._columns.items():
                column[span] = new[name][part] if name in new else 0
            block = span.start // self.block_size
            layout.filled = grown(layout.filled, (block + 1,))
            layout.earliest = grown(layout.earliest, (block + 1,), FAR_AHEAD)
            layout.latest = grown(layout.latest, (block + 1,), LONG_AGO)
            layout.filled[block] += part.stop - part.start
            layout.earliest[block] = min(layout.earliest[block], new["time"][part].min())
            layout.latest[block] = max(layout.latest[block], new["time"][part].max())
            done = part.stop
        return _addresses(spans)

    def blank_stale(self, keys: Array) -> None:
        """Released rows keep their keys until they are reused."""
        for block in np.flatnonzero(self.layout.filled < self.block_size).tolist():
            stale = self["key"][self.span(block).stop : (block + 1) * self.block_size]
            stale[np.isin(stale, keys)] = 0

    def adjust_checksum(self, name: str, change: int) -> None:
        self.layout.checksums[name] = (self.layout.checksums.get(name, 0) + change) % (1 << 64)

    def damaged_columns(self) -> list[int]:
        spans = list(map(self.span, range(len(self.layout.filled))))
        return [
            self.layout.columns.index(name)
            for name, expected in self.layout.checksums.items()
            if sum(checksum(self[name][span]) for span in spans) % (1 << 64) != expected
        ]

    def release(self, block: int) -> None:
        for name in self.layout.checksums:
            self.adjust_checksum(name, -checksum(self[name][self.span(block)]))
        self.layout.filled[block] = 0
        self.layout.earliest[block] = FAR_AHEAD
        self.layout.latest[block] = LONG_AGO

    def _free_spans(self, count: int) -> list[slice]:
        """Where the next rows go: the block being filled, then released blocks, then new ones."""
        filled, size, spans = self.layout.filled, self.block_size, list[slice]()
        with_room = sorted((filled < size).nonzero()[0].tolist(), key=lambda b: not filled[b])
        starts = [block * size + int(filled[block]) for block in with_room]
        for start in chain(starts, range(len(filled) * size, len(filled) * size + count, size)):
            if not count:
                break
            spans.append(slice(start, min(start + count, (start // size + 1) * size)))
            count -= spans[-1].stop - start
        return spans

    def _extend(self, name: str, held_blocks: int, wanted_blocks: int) -> None:
        names = self.layout.columns
        self._columns[name] = self._storage.extend(
            names.index(name) if name in names else len(names),
            (COLUMN_TYPES | _OPTIONAL_TYPES).get(name, "<u2"),
            held_blocks * self.block_size,
            wanted_blocks * self.block_size,
        )
