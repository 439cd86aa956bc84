"""Forty days of 100 unflagged predictions an hour, of which 10 are misses, all labelled at once."""

import numpy as np
import pytest

from monitor.domain.cells import FN, TP, WAITING_FLAGGED, WAITING_UNFLAGGED
from monitor.models.history.triangle import triangle_of
from monitor.models.labels.completeness import Completeness, Gap
from monitor.models.labels.gaps import Arrivals
from monitor.models.labels.silence import longest_usual
from tests.labels.tables import all_delivered, entries_of

HOURS, TROUBLE = 960, slice(480, 720)


def usual():
    misses = np.random.default_rng(0).binomial(100, 0.1, HOURS)
    return np.array([misses, 100 - misses], float)


def gaps(seen, other_shows=1):
    arrivals = Arrivals(np.arange(HOURS + 1), seen, np.full(seen.shape, 100.0), other_shows, 1)
    found = [*arrivals.stops(), *arrivals.losses()]
    return [(each.first, each.stop, each.lost, each.is_total) for each in found]


def near(*values):
    return [(*(each and pytest.approx(each, rel=0.1) for each in values[:3]), values[3])]


def test_a_steady_feed_has_none():
    assert gaps(usual()) == []


def test_a_stop_is_lost_until_its_labels_come():
    seen = usual()
    held, seen[0, TROUBLE] = seen[0, TROUBLE].sum(), 0
    assert gaps(seen.copy()) == near(480, 720, 1, True)
    seen[0, 720] += held
    assert gaps(seen) == near(480, 720, 0, True)


def test_one_label_does_not_end_a_stop():
    seen = usual()
    seen[0, 480:], seen[0, 900] = 0, 1
    assert gaps(seen) == near(480, None, 1, True)


def test_a_partial_loss_leaves_rows_unlabelled():
    seen = usual()
    seen[0, TROUBLE] = np.random.default_rng(1).binomial(seen[0, TROUBLE].astype(int), 0.5)
    assert gaps(seen) == near(480, 720, 0.5, False)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_better_model_gives_those_rows_the_other_label(share):
    seen = usual()
    seen[0, TROUBLE] = (seen[0, TROUBLE] * share).round()
    seen[1] = 100 - seen[0]
    assert gaps(seen) == []


def test_without_the_other_label_only_a_stop_can_be_told():
    seen = usual() * [[1], [0]]
    seen[0, TROUBLE] //= 2
    assert gaps(seen, other_shows=0) == []


def test_lost_true_negatives_are_no_lost_misses():
    seen = usual()
    seen[1, TROUBLE] //= 2
    assert gaps(seen) == []


def test_a_gap_takes_from_each_cohort_what_was_due_in_it():
    """Half of the misses take an hour, and half 80 hours."""
    made = [(c, side, 0, 10) for c in range(500) for side in (WAITING_FLAGGED, WAITING_UNFLAGGED)]
    labels = [(c, FN, wait, 5) for c in range(400) for wait in (0.5, 79)]
    entries = entries_of(*made, *labels, *((c, TP, 0.5, 5) for c in range(400)))
    triangle = triangle_of(entries, all_delivered(500), 0)
    lost = Completeness([Gap(200, 220, 1, True, FN)], triangle, 0, 500)
    assert np.ravel(lost.bent(FN)) == pytest.approx([121, 155, 200, 220], abs=3)
    found = [lost.lacks(entries.between(first, first + 20), FN) for first in (130, 170, 200)]
    assert [each and each[0] for each in found] == [FN, None, FN]
    alike = [Gap(100, 400, 0.5, False, cell) for cell in (FN, TP)]
    assert Completeness(alike, triangle, 0, 500).lacks(entries.between(220, 260), FN) is None


@pytest.mark.parametrize(("every", "habit"), [(168, 60), (1500, 0)])
def test_a_pause_is_a_habit_if_it_keeps_coming(every, habit):
    ends = np.arange(every, 3100, every)
    assert longest_usual(ends, np.full(len(ends), 60), 0, 3100) == habit
