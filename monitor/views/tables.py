"""Arrays of cells and ratios as plain JSON values."""

from typing import Any

import numpy as np

from monitor.core.arrays import Array
from monitor.core.events import UNIT_WEIGHT
from monitor.core.ratios import Ratios, wilson
from monitor.views import Json

CELL_NAMES = ("tp", "fp", "fn", "tn")


def plain(numbers: Array) -> Any:
    """As Python numbers, with None for absent."""
    return np.where(np.isnan(numbers), None, numbers).tolist()  # type: ignore[call-overload]


def cases(weight: Array) -> list[float]:
    amounts = (np.ravel(weight) / UNIT_WEIGHT).tolist()
    return [int(each) if each.is_integer() else each for each in amounts]


def confusions(ratios: Ratios) -> list[Json]:
    cells = (cases(getattr(ratios, name)) for name in CELL_NAMES)
    return [dict(zip(CELL_NAMES, each, strict=True)) for each in zip(*cells, strict=True)]


def points(ratios: Ratios, **more: list[Any]) -> list[Json]:
    """For each table of cells, its matrix, recall and precision, after the columns in `more`."""
    columns = more | {
        "confusion": confusions(ratios),
        "recall": plain(ratios.recall),
        "precision": plain(ratios.precision),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def bounds(ratios: Ratios, weighted: bool) -> dict[str, list[Json | None]]:
    found: dict[str, list[Json | None]] = {}
    for name, total in (("recall", ratios.tp + ratios.fn), ("precision", ratios.tp + ratios.fp)):
        ends = (plain(np.ravel(end)) for end in wilson(getattr(ratios, name), total / UNIT_WEIGHT))
        found[f"{name}_bounds"] = [
            None if weighted or lower is None else {"lower": lower, "upper": upper}
            for lower, upper in zip(*ends, strict=True)
        ]
    return found
