"""How far a model's error share moves by itself, and how unusual a given rise is.

For each length of span, a rise is the span's angle less that of the predictions before it. Past
rises vary by chance and by the model's own wobble. Their variance is taken as the largest of:

    mean(r²)                 the usual estimate
    mean(2 max(r, 0)²)       the upper semivariance, since bad spells have the longer tail
    √(mean(2 max(r, 0)⁴)/3)  which is the same for a normal law, and more for a heavy tail

A new rise is then Student's t, with a degree of freedom for each separate span in memory.
"""

import numpy as np

from monitor.domain.arrays import Array
from monitor.models.history.history import STEPS_A_DAY

# Half a year, in steps.
MEMORY = 4368
_WEEK = 7 * STEPS_A_DAY
# A fall must not be learned as wobble while it is still being detected.
_NOT_YET_LEARNED = 4 * STEPS_A_DAY
# Few long spans fit in memory. Each borrows from the next shorter, which can only wobble more.
_BORROWED_FREEDOM = 6
# A new model is taken to wobble by this much in log odds. Its square is halved after 16 steps.
_YOUNG_WOBBLE, _YOUNG_STEPS = 0.7, 16
# In standard deviations. Late labels look like a good spell, so those are capped sooner.
_LARGEST_RISE, _LARGEST_DIP = 8, 3


class Wobble:
    """Arrays go by [span, step]."""

    def __init__(
        self,
        steps: Array,
        lengths: Array,
        rise: Array,
        chance: Array,
        learned: Array,
        apart: int,
        share: Array,
        wanted: slice,
    ) -> None:
        """Learns from the rises marked `learned`, which lie `apart` steps from one another.

        Its results are for the `wanted` steps.
        """
        forgotten = steps.searchsorted(steps - MEMORY, "right")

        def remembered(values: Array) -> Array:
            sums = np.zeros((len(lengths), len(steps) + 1))
            np.cumsum(values * learned, axis=1, out=sums[:, 1:])
            return np.asarray(np.maximum(sums[:, 1:] - sums.take(forgotten, axis=1), 0))

        samples = remembered(np.ones(1))

        def mean(values: Array) -> Array:
            return np.asarray(remembered(values) / np.maximum(samples, 1))

        typical = np.maximum(np.pi / 2 * mean(np.abs(rise)) ** 2, chance)
        upper = np.minimum(np.maximum(rise, 0) ** 2, _LARGEST_RISE**2 * typical)
        by_chance = mean(chance)
        semivariance = np.maximum(mean(2 * upper), by_chance)
        lower = np.minimum(np.minimum(rise, 0) ** 2, _LARGEST_DIP**2 * semivariance)
        excess = np.maximum(
            np.maximum(semivariance, mean(upper + lower)) - by_chance,
            np.sqrt(mean(2 * upper**2) / 3) - np.sqrt(mean(chance**2)),
        )
        # Spans within a day share that day's luck, so a day is one degree of freedom at most.
        freedom = samples * apart / np.maximum(lengths, STEPS_A_DAY)[:, None] + _BORROWED_FREEDOM
        pooled = np.zeros(len(steps))
        for span, own in enumerate(excess):
            excess[span] = own + (pooled - own) * _BORROWED_FREEDOM / freedom[span]
            # Where labels take weeks, even a week has so few that its excess is mostly chance.
            unsure = 2 * by_chance[span] * np.sqrt(2 / freedom[span]) * (lengths[span] >= _WEEK)
            pooled = (excess[span] - unsure).clip(0)
        watched = samples.max(axis=0) * apart
        young = _YOUNG_WOBBLE**2 * share * (1 - share) / (1 + watched / _YOUNG_STEPS)
        # Days share only some of their luck, so it partly averages out over a longer span.
        excess += young / np.sqrt(np.maximum(lengths / STEPS_A_DAY, 1))[:, None]
        lag = np.maximum(lengths[:, None], np.minimum(_NOT_YET_LEARNED, watched / 4))
        then = np.maximum(steps.searchsorted(steps - lag, "right") - 1, 0)[:, wanted]
        self.variance = np.take_along_axis(excess, then, 1)
        self._freedom = np.take_along_axis(freedom, then, 1)

    def sigmas(self, rise: Array, chance: Array) -> Array:
        """The normal deviate that is as rare as each rise, by Wallace's (1959) approximation:

        z = √((f - 1/2) ln(1 + t² / f)), for f degrees of freedom
        """
        variance = self.variance + chance
        # Satterthwaite's (1946) rule, with half of the chance part taken as known.
        freedom = self._freedom * (variance / (variance - chance / 2)) ** 2
        deviate = np.sqrt((freedom - 1 / 2) * np.log1p(rise**2 / variance / freedom))
        return np.asarray(np.sign(rise) * deviate)
