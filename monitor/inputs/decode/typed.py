"""A column that came as an array, from Parquet or a data frame, and so needs no parsing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from monitor.domain.arrays import Array, run_starts


class Typed(Sequence[Any]):
    """Numbers, flags, or times without a zone. A cell reads as it would in any other column."""

    def __init__(self, array: Array) -> None:
        self.array = array

    @property
    def holds_times(self) -> bool:
        return self.array.dtype.kind == "M"

    def distinct(self) -> tuple[list[Any], Array]:
        # As whole numbers, which sort fastest, and among which every NaN is the same.
        bits = self.array.view(f"i{self.array.itemsize}")
        ordered = np.sort(bits)
        found = ordered[run_starts(ordered)]
        return list(Typed(found.view(self.array.dtype))), found.searchsorted(bits)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return Typed(self.array[rows])
        return _time_text(str(self.array[rows])) if self.holds_times else self.array.item(rows)

    def __iter__(self) -> Iterator[Any]:
        if self.holds_times:
            return map(_time_text, map(str, self.array))
        cells: list[Any] = self.array.tolist()
        return iter(cells)


def _time_text(iso: str) -> str | None:
    """As a CSV of the same table has it, whatever the array's unit."""
    if iso == "NaT":
        return None
    return (iso.rstrip("0").rstrip(".") if "." in iso else iso).replace("T", " ")
