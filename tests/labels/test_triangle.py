import numpy as np
import pytest
from scipy import stats

from monitor.domain.cells import FN, TP
from monitor.models.history.triangle import triangle_of
from tests.labels.tables import all_delivered, entries_of


def test_the_ladder_by_hand():
    """Of each cohort's 100 misses, 50 take under a step, 30 take ten and 20 take forty."""
    rows = [
        (cohort, FN, wait, count)
        for cohort in range(100)
        for wait, count in ((0.5, 50), (9.5, 30), (39.5, 20))
        if cohort + wait < 100
    ]
    triangle = triangle_of(entries_of(*rows), all_delivered(100), 0)
    assert triangle.due(FN, np.array([0, 5, 20, 50])) == pytest.approx([0, 0.5, 0.8, 1], abs=0.015)
    assert (triangle.due(TP, 0), triangle.timed[TP]) == (1, 0)
    assert triangle.tail(FN, 40) == pytest.approx(-np.log(0.8), abs=0.02)


@pytest.mark.parametrize("growth", [1, 30])
def test_it_recovers_a_law_that_the_waits_seen_so_far_understate(growth):
    random, law = np.random.default_rng(0), stats.lognorm(1, scale=100)
    cohort = np.log1p(random.random(60_000) * growth) / np.log1p(growth) * 1000
    wait = law.rvs(len(cohort), random)
    seen = cohort + wait < 1000
    rows = [(int(c), FN, w, 1) for c, w in zip(cohort[seen], wait[seen], strict=True)]
    triangle, ages = triangle_of(entries_of(*rows), all_delivered(1000), 0), np.array([50, 300])
    assert triangle.due(FN, ages) == pytest.approx(law.cdf(ages) / law.cdf(1000), abs=0.02)
    assert (wait[seen] < 50).mean() > law.cdf(50) + 0.025


def test_labels_that_came_after_the_time_asked_for_teach_nothing():
    rows = [(cohort, FN, 2, 10) for cohort in range(50)]
    late = entries_of(*rows, (40, FN, 500, 400))
    assert triangle_of(late, all_delivered(60), 0).age_at(FN, 0.95) <= 2
