"""Arrays of cells and ratios as the report's values."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, FN, FP, TN, TP
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import Ratios, divide, wilson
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


def bounded_points(
    ratios: Ratios, late_share: Array | float, is_weighted: Array | bool, shown: Ratios | None
) -> list[BoundedPoint]:
    """The lower bound on recall allows for the misses that are still to come."""
    positives, flagged = ratios.tp + ratios.fn, ratios.tp + ratios.fp
    at_most = positives + late_share * ratios.fn
    shares = np.array([ratios.recall * divide(positives, at_most), ratios.recall, ratios.precision])
    totals = np.array([at_most, positives, flagged]) / UNIT_WEIGHT
    lowest, highest = wilson(np.where(is_weighted, np.nan, shares), totals)
    recall_bounds, precision_bounds = (
        [
            None if lower is None or upper is None else Bounds(lower, upper)
            for lower, upper in zip(*map(ratio_list, ends), strict=True)
        ]
        for ends in ((lowest[0], highest[1]), (lowest[2], highest[2]))
    )
    return list(map(BoundedPoint, *point_columns(ratios, shown), recall_bounds, precision_bounds))


def in_runs(items: Iterable[T], sizes: Iterable[int]) -> list[list[T]]:
    rest = iter(items)
    return [list(islice(rest, size)) for size in sizes]
