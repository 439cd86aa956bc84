"""The score bins. Every exported threshold is an edge, so counts at thresholds are exact.

The other edges serve the ranking figures. Scores pile up at the ends of their range, where even
bins would lose the order, so the bins narrow there.
"""

import math
from functools import lru_cache

import numpy as np

from monitor.config.values import tidy_threshold
from monitor.domain.arrays import Array

# Leading digits within a decade, for steps of at most 1%, 10% and 100%.
_FINE = [*range(100, 200), *range(200, 500, 2), *range(500, 1000, 5)]
_MEDIUM = list(range(100, 1000, 10))
_COARSE = list(range(100, 1000, 100))

_TRAILING_BITS = 42
_FIRST_RANGE, _LAST_RANGE = np.array([2.0**-32, 2.0**16]).view(np.int64) >> _TRAILING_BITS
_CROWDED = -1


def _decades(digits: list[int], first: int, stop: int) -> list[float]:
    return [float(f"{lead}e{power - 2}") for power in range(first, stop) for lead in digits]


def _unit_edges() -> list[float]:
    tail = _decades(_MEDIUM, -6, -2) + _decades(_COARSE, -16, -6)
    even = [step / 1000 for step in range(1001)]
    return even + tail + [round(1 - edge, 16) for edge in tail] + _decades([100], -300, -16)


def _magnitude_edges() -> list[float]:
    sizes = _decades(_FINE, -2, 4) + _decades(_MEDIUM, 4, 10) + _decades(_COARSE, -6, 20)
    return sizes + [-size for size in sizes]


class Grid:
    """Ascending edges. Bin n holds the scores with exactly n edges at or below them."""

    def __init__(self, edges: Array) -> None:
        self.edges = edges
        # A float's leading bits name a narrow range. Most ranges hold one edge at most, which
        # spares their scores a search.
        starts = (np.arange(_FIRST_RANGE, _LAST_RANGE + 2) << _TRAILING_BITS).view(np.float64)
        below = edges.searchsorted(starts)
        self._first_bin = np.where(np.diff(below) <= 1, below[:-1], _CROWDED).astype(np.int16)
        self._first_bin[[0, -1]] = _CROWDED
        self._next_edge = np.append(edges, np.inf)

    def bins(self, score: Array, low: bool = False) -> Array:
        """With `low`, a score on an edge is in the bin below it, among those flagged there."""
        if low:
            score = np.nextafter(score, -np.inf)
        ranges = (score.view(np.int64) >> _TRAILING_BITS) - _FIRST_RANGE
        found = self._first_bin.take(ranges, mode="clip").astype(np.intp)
        crowded = (found == _CROWDED).nonzero()[0]
        found += score >= self._next_edge.take(found)
        found[crowded] = self.edges.searchsorted(score.take(crowded), "right")
        return np.asarray(found)


@lru_cache(maxsize=64)
def score_grid(score_range: tuple[float, float], thresholds: tuple[float, ...]) -> Grid:
    low, high = score_range
    edges = _unit_edges()
    if score_range != (0, 1):
        if math.isfinite(high - low):
            edges += [tidy_threshold(low + (high - low) * edge) for edge in edges]
        edges += _magnitude_edges()
        # However an edge splits whole-number scores, a whole number then splits them alike.
        edges += (np.append(np.floor(edges), np.ceil(edges)) + 0.0).tolist()
    return Grid(np.unique([edge for edge in edges if low <= edge <= high] + list(thresholds)))
