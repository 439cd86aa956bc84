import math

import numpy as np
import pytest

from monitor.domain.grid import score_grid


@pytest.mark.parametrize("score_range", [(0, 1), (0, 100), (-math.inf, math.inf)])
def test_a_scores_bin_is_the_number_of_edges_at_or_below_it(score_range):
    grid, random = score_grid(score_range, (0.123456789,)), np.random.default_rng(0)
    beside = [np.nextafter(grid.edges, way) for way in (-np.inf, np.inf)]
    spread = random.choice([-1, 1], 20_000) * 10 ** random.uniform(-30, 30, 20_000)
    scores = np.concatenate([grid.edges, *beside, spread, random.random(20_000), [-0.0]])
    assert (grid.bins(scores) == grid.edges.searchsorted(scores, "right")).all()
