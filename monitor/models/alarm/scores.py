"""Whether the latest scores are unlike those of the days before. It needs no labels."""

from typing import Literal

import numpy as np

from monitor.models.windows.counts import ScoreCounts

Shift = Literal["flood", "stuck", "moved"]

# The share of the scores that must have moved, beyond chance.
_LARGE = 0.4
# Kolmogorov's limit, which chance passes once in a thousand times.
_BY_CHANCE = 1.95


def shift_of(latest: ScoreCounts, before: ScoreCounts) -> Shift | None:
    """By the share in one bin of the grid, and by the Kolmogorov-Smirnov distance."""
    sizes = np.array([latest.rows.sum(), before.rows.sum()])
    if sizes.min() <= 0:
        return None
    now, then = (bins / max(bins.sum(), 1) for bins in (latest.bins.sum(1), before.bins.sum(1)))
    needed = _LARGE + _BY_CHANCE * np.sqrt((1 / sizes).sum())
    if now.max() - then.max() > needed:
        return "stuck"
    return "moved" if np.abs((now - then).cumsum()).max() > needed else None
