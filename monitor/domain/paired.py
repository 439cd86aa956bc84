"""The difference between two models' ratios on the same cases."""

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.ratios import Z_95


def paired_bounds(
    weights: Array, squares: Array, tops: Array, bottoms: Array
) -> tuple[float, float]:
    """95% bounds on the first model's ratio less the second's.

    `weights` and `squares` are Σw and Σw² for each group of cases. `tops` and `bottoms` say, for
    each model and group, whether its cases count in that model's numerator and denominator.

    It is a Wald interval by the delta method. For a ratio r = T / B, a case's influence is
    (top - r * bottom) / B, and the variance is Σ w² (first influence - second influence)². Half a
    case is added to each group, as Agresti and Min 2005 do for matched proportions.
    """
    usual = np.full(len(weights), squares.sum() / weights.sum())
    np.divide(squares, weights, out=usual, where=weights > 0)
    weights, squares = weights + usual / 2, squares + usual**2 / 2
    totals = bottoms @ weights
    ratios = tops @ weights / totals
    influence = (tops - ratios[:, None] * bottoms) / totals[:, None]
    reach = Z_95 * np.sqrt(squares @ (influence[0] - influence[1]) ** 2)
    centre = ratios[0] - ratios[1]
    return max(float(centre - reach), -1.0), min(float(centre + reach), 1.0)
