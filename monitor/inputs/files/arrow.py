"""Arrow's columns, and numpy's, as the decoders take them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any
from uuid import UUID

import numpy as np
from arro3.core import Array as ArrowArray
from arro3.core import DataType, RecordBatch

from monitor.domain.arrays import Array
from monitor.inputs.decode.raw import Column
from monitor.inputs.decode.typed import Typed

ROWS_AT_A_TIME = 20_000

_PLAIN = {str, int, float, bool, type(None)}
_TEXT = (DataType.is_string, DataType.is_large_string, DataType.is_string_view)


def in_blocks(batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
    for batch in batches:
        for start in range(0, batch.num_rows, ROWS_AT_A_TIME):
            yield batch.slice(start, min(ROWS_AT_A_TIME, batch.num_rows - start))


def from_arrow(array: ArrowArray) -> Column:
    kind = array.type
    # A dictionary, or runs of values. Only a list has a field for its values.
    if kind.value_type and not kind.value_field:
        return from_arrow(array.cast(kind.value_type))
    if DataType.is_timestamp(kind):
        counts = array.cast(DataType.int64())
        cells = counts.to_pylist() if array.null_count else counts.to_numpy()
        return from_times(np.array(cells, f"M8[{kind.time_unit}]"), bool(kind.tz))
    if DataType.is_float32(kind) or DataType.is_float16(kind):
        # By way of its digits, as a CSV of the same table has it.
        array = array.cast(DataType.string()).cast(DataType.float64())
    elif DataType.is_decimal(kind) or DataType.is_temporal(kind):
        array = array.cast(DataType.string())
    kind = array.type
    is_typed = DataType.is_floating(kind) or DataType.is_integer(kind) or DataType.is_boolean(kind)
    if is_typed and not array.null_count:
        return Typed(array.to_numpy())
    if any(is_text(kind) for is_text in _TEXT):
        # arro3 gives numpy no nulls, but gives it text a third sooner.
        return array.to_pylist() if array.null_count else array.to_numpy().tolist()
    values: Any = array.to_pylist()
    if DataType.is_map(kind):
        values = [None if pairs is None else dict(pairs) for pairs in values]
    elif array.field.metadata.get(b"ARROW:extension:name") == b"arrow.uuid":
        values = [each and UUID(bytes=each) for each in values]
    return from_objects(values)


def from_times(times: Array, is_utc: bool) -> Column:
    if not is_utc:
        return Typed(times)
    return Typed((times.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def from_objects(values: list[Any]) -> Column:
    return values if _PLAIN.issuperset(map(type, values)) else list(map(plain, values))


def plain(value: Any) -> Any:
    """What JSON would hold for it."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.floating):
        return float(str(value))
    if hasattr(value, "tolist") and not isinstance(value, np.datetime64 | np.complexfloating):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, Collection) and not isinstance(value, str | bytes | Enum):
        return list(map(plain, value))
    if isinstance(value, Enum):
        return plain(value.value)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
