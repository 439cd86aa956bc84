"""The score bins. Every exported threshold is an edge, so counts at thresholds are exact.

The other edges serve the ranking figures. Scores pile up at the ends of their range, where even
bins would lose the order, so the bins narrow there.
"""

import math
from functools import lru_cache

import numpy as np

from monitor.config.values import tidy_threshold
from monitor.core.arrays import Array

# Leading digits within a decade, for steps of at most 1%, 10% and 100%.
_FINE = [*range(100, 200), *range(200, 500, 2), *range(500, 1000, 5)]
_MEDIUM = list(range(100, 1000, 10))
_COARSE = list(range(100, 1000, 100))


def _decades(digits: list[int], first: int, stop: int) -> list[float]:
    return [float(f"{lead}e{power - 2}") for power in range(first, stop) for lead in digits]


def _unit_edges() -> list[float]:
    tail = _decades(_MEDIUM, -6, -2) + _decades(_COARSE, -16, -6)
    even = [step / 1000 for step in range(1001)]
    return even + tail + [round(1 - edge, 16) for edge in tail] + _decades([100], -300, -16)


def _magnitude_edges() -> list[float]:
    sizes = _decades(_FINE, -2, 4) + _decades(_MEDIUM, 4, 10) + _decades(_COARSE, -6, 20)
    return sizes + [-size for size in sizes]


@lru_cache(maxsize=64)
def score_edges(score_range: tuple[float, float], thresholds: tuple[float, ...]) -> Array:
    """Ascending edges. Bin n holds the scores with exactly n edges at or below them."""
    low, high = score_range
    edges = _unit_edges()
    if score_range != (0, 1):
        if math.isfinite(high - low):
            edges += [tidy_threshold(low + (high - low) * edge) for edge in edges]
        edges += _magnitude_edges()
    return np.unique([edge for edge in edges if low <= edge <= high] + list(thresholds))
