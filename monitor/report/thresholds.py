"""Which of the score grid's edges to name, where several flag the same rows."""

from decimal import Decimal
from functools import lru_cache

import numpy as np

from monitor.domain.arrays import Array, run_starts
from monitor.domain.grid import Grid
from monitor.models.windows.counts import ScoreCounts


def distinct_places(like: ScoreCounts, below: Array) -> Array:
    """One edge for each way to split some rows, from flagging the fewest to the most.

    `below` is the rows' weight in each bin of `like` and all lower ones. Of edges that flag the
    same rows, the operating threshold is taken, or else the easiest to type.
    """
    operating = None if isinstance(like.threshold, str) else like.threshold
    places, by_rank, rank = _ranked_places(like.grid, operating)
    best = np.minimum.reduceat(rank, run_starts(below.take(places)).nonzero()[0])
    return np.asarray(by_rank.take(best if like.flags_low else best[::-1]))


@lru_cache(maxsize=64)
def _ranked_places(grid: Grid, operating: float | None) -> tuple[Array, Array, Array]:
    """The finite edges' places in the grid, those in order of preference, and each one's rank."""
    places = np.isfinite(grid.edges).nonzero()[0]
    edges = grid.edges.take(places)
    # How many places each has after the point. Tens have -1.
    decimals = [
        -int(Decimal(repr(each)).normalize().as_tuple().exponent) for each in edges.tolist()
    ]
    change = np.zeros(len(edges)) if operating is None else np.abs(edges - operating)
    order = np.lexsort((change, np.array(decimals), edges != operating))
    return places, places.take(order), order.argsort()
