"""Arrays of cells and ratios as the report's values."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, FN, FP, TN, TP
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import Ratios, share_bounds
from monitor.report.schema import Amount, BoundedPoint, Bounds, Confusion, Ratio

T = TypeVar("T")

_IN_A_CONFUSION = np.array([TP, FP, FN, TN])


def ratio(number: Array) -> Ratio:
    return None if math.isnan(value := float(number)) else value


def ratio_list(numbers: Array) -> list[Ratio]:
    return [None if each != each else each for each in numbers.ravel().tolist()]


def cases(weight: Array) -> list[Amount]:
    return whole_if_possible(weight.ravel() / UNIT_WEIGHT)


def whole_if_possible(numbers: Array) -> list[Amount]:
    return [int(each) if each.is_integer() else each for each in numbers.tolist()]


def confusions(cells: Array) -> list[Confusion]:
    """For any number of tables of cells."""
    flat = cases(cells.reshape(-1, CELL_COUNT).take(_IN_A_CONFUSION, axis=1))
    return list(map(Confusion, flat[::4], flat[1::4], flat[2::4], flat[3::4]))


def point_columns(
    ratios: Ratios, shown: Ratios | None = None
) -> tuple[list[Confusion], list[Ratio], list[Ratio]]:
    """The fields that every kind of point starts with. The cells may be those of more rows."""
    return (
        confusions((shown or ratios).cells),
        ratio_list(ratios.recall),
        ratio_list(ratios.precision),
    )


def bounds_of(ratios: Ratios, row_weights: Array, late_share: Array | float = 0) -> Array:
    """By [recall or precision, lower or upper]. Recall's lower allows for the misses to come."""
    weights = row_weights.T
    lowest, recall, precision = (
        share_bounds(ratios.tp, wrong, weights[TP], weights[cell])
        for wrong, cell in ((ratios.fn * (1 + late_share), FN), (ratios.fn, FN), (ratios.fp, FP))
    )
    shares = np.array([ratios.recall, ratios.precision])
    lower, upper = np.array([[lowest[0], precision[0]], [recall[1], precision[1]]])
    return np.array([np.minimum(lower, shares), np.maximum(upper, shares)]).swapaxes(0, 1)


def bounded_points(
    ratios: Ratios, late_share: Array | float, row_weights: Array, shown: Ratios | None
) -> list[BoundedPoint]:
    recall_bounds, precision_bounds = (
        [
            None if lower is None or upper is None else Bounds(lower, upper)
            for lower, upper in zip(*map(ratio_list, ends), strict=True)
        ]
        for ends in bounds_of(ratios, row_weights, late_share)
    )
    return list(map(BoundedPoint, *point_columns(ratios, shown), recall_bounds, precision_bounds))


def in_runs(items: Iterable[T], sizes: Iterable[int]) -> list[list[T]]:
    rest = iter(items)
    return [list(islice(rest, size)) for size in sizes]
