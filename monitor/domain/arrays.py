"""Array types, and the grouping steps that numpy lacks."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Selection = Array | slice
EVERY, NONE = slice(None), slice(0)


def select(wanted: Array) -> Selection:
    """Where a mask holds. Mostly that is everywhere, and then indexing by it copies nothing."""
    return EVERY if wanted.all() else wanted.nonzero()[0]


def spread(table: Array, codes: Array) -> Array:
    """Each code's entry in a small table. Mostly they are all the same, and need no looking up."""
    if len(set(table.tolist())) == 1:
        return np.full(len(codes), table[0])
    return table.take(codes)


def narrowed(values: Array) -> Array:
    """Whole numbers from 0 up, in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def first_seen(values: Array) -> Array:
    """For each value, the position of its first occurrence."""
    ordered = np.sort(values) if (values[1:] < values[:-1]).any() else values
    if not (ordered[1:] == ordered[:-1]).any():
        return np.arange(len(values))
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]


def run_starts(ordered: Array) -> Array:
    """True where a run of equal values begins."""
    starts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def run_ends(ordered: Array) -> Array:
    starts = run_starts(ordered)
    return np.concatenate([starts[1:], starts[:1]])


def split_by(codes: Array) -> Iterator[tuple[int, Selection]]:
    """Each distinct code, with the positions that hold it, in order."""
    if not len(codes):
        return
    if codes.min() == codes.max():
        yield int(codes[0]), EVERY
        return
    order = np.argsort(codes, kind="stable")
    starts = run_starts(codes.take(order)).nonzero()[0].tolist()
    for start, stop in pairwise([*starts, len(order)]):
        yield int(codes[order[start]]), order[start:stop]


def grown(array: Array, shape: tuple[int, ...], fill: int = 0) -> Array:
    """The array, padded at the far ends to at least `shape` in its leading dimensions."""
    missing = [max(0, wanted - size) for wanted, size in zip(shape, array.shape, strict=False)]
    if not any(missing):
        return array
    missing += [0] * (array.ndim - len(missing))
    return np.pad(array, [(0, count) for count in missing], constant_values=fill)
