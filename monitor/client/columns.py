"""Turns arrays, pandas columns and single values into rows."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

Rows = Iterator[tuple[Any, ...]]


class UnevenColumns(Exception):
    """No row can be trusted, since there is no telling where the columns slipped."""

    def __init__(self, rows: int) -> None:
        self.rows = rows


def rows_of(*arguments: Any) -> Rows:
    columns = list(map(_column, arguments))
    lengths = {len(column) for column in columns if column is not None} or {1}
    size = max(lengths)
    if len(lengths) > 1:
        raise UnevenColumns(size)
    pairs = zip(arguments, columns, strict=True)
    return zip(*(column or repeat(value, size) for value, column in pairs), strict=True)


def class_scores(scores: Any) -> Any:
    """A column for each class, as in a dict or a data frame, becomes a dict for each row."""
    classes = list(scores if isinstance(scores, Mapping) else getattr(scores, "columns", ()))
    if not classes:
        return scores
    return [dict(zip(classes, row, strict=True)) for row in rows_of(*(scores[c] for c in classes))]


def _column(value: Any) -> list[Any] | None:
    """None for a single value."""
    is_single = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", None) == 0
    if is_single or not isinstance(value, Iterable):
        return None
    holds_times = getattr(getattr(value, "dtype", None), "kind", None) == "M"
    return list(value.tolist() if hasattr(value, "tolist") and not holds_times else value)
