"""Array types, and the grouping steps that numpy lacks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def first_seen(values: Array) -> Array:
    """For each value, the position of its first occurrence."""
    ordered = np.sort(values)
    if not (ordered[1:] == ordered[:-1]).any():
        return np.arange(len(values))
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]


def run_starts(ordered: Array) -> Array:
    """True where a run of equal values begins."""
    starts = np.ones(len(ordered), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def run_ends(ordered: Array) -> Array:
    return run_starts(ordered[::-1])[::-1]


def split_by(codes: Array) -> Iterator[tuple[int, Array | slice]]:
    """Each distinct code, with the positions that hold it, in order."""
    if not len(codes):
        return
    if codes.min() == codes.max():
        yield int(codes[0]), slice(None)
        return
    order = np.argsort(codes, kind="stable")
    for positions in np.split(order, np.flatnonzero(run_starts(codes[order]))[1:]):
        yield int(codes[positions[0]]), positions


def grown(array: Array, shape: tuple[int, ...], fill: int = 0) -> Array:
    """The array, padded at the far ends to at least `shape` in its leading dimensions."""
    missing = [max(0, wanted - size) for wanted, size in zip(shape, array.shape, strict=False)]
    if not any(missing):
        return array
    missing += [0] * (array.ndim - len(missing))
    return np.pad(array, [(0, count) for count in missing], constant_values=fill)
