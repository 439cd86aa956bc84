"""Arrays of cells and ratios as the report's values."""

import math

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import Ratios, wilson
from monitor.report.schema import Amount, BoundedPoint, Bounds, Confusion, Ratio


def ratio(number: Array) -> Ratio:
    return None if math.isnan(value := float(number)) else value


def ratio_list(numbers: Array) -> list[Ratio]:
    return [None if each != each else each for each in np.ravel(numbers).tolist()]


def cases(weight: Array) -> list[Amount]:
    amounts = (np.ravel(weight) / UNIT_WEIGHT).tolist()
    return [int(each) if each.is_integer() else each for each in amounts]


def confusions(ratios: Ratios) -> list[Confusion]:
    return list(map(Confusion, *map(cases, (ratios.tp, ratios.fp, ratios.fn, ratios.tn))))


def point_columns(ratios: Ratios) -> tuple[list[Confusion], list[Ratio], list[Ratio]]:
    """The fields that every kind of point starts with, for each table of cells."""
    return confusions(ratios), ratio_list(ratios.recall), ratio_list(ratios.precision)


def bounds(share: Array, weight: Array, weighted: bool) -> list[Bounds | None]:
    return [
        None if weighted or lower is None or upper is None else Bounds(lower, upper)
        for lower, upper in zip(*map(ratio_list, wilson(share, weight / UNIT_WEIGHT)), strict=True)
    ]


def bounded_points(ratios: Ratios, weighted: bool) -> list[BoundedPoint]:
    recall = bounds(ratios.recall, ratios.tp + ratios.fn, weighted)
    precision = bounds(ratios.precision, ratios.tp + ratios.fp, weighted)
    return list(map(BoundedPoint, *point_columns(ratios), recall, precision))
