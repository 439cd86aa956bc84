"""Tells more misses from the same misses labelled sooner, by how long they took.

The waits of the misses since a fall began are fitted to the reference's waits F in three ways, each
by Poisson likelihood: a changed level c F(age), a changed speed F(k age), and both.
"""

import numpy as np

from monitor.domain.cells import CELL_COUNT, FN, STATES, WAITING, WAITING_FLAGGED, WAITING_UNFLAGGED
from monitor.models.alarm.comparison import RECALL
from monitor.models.history.history import AGES, UNTIMED, Entries
from monitor.models.history.triangle import EDGES, triangle_of

_SPEEDS = 2 ** np.linspace(0, 3, 25)
# In log likelihood: by how much the level, or both together, must fit better than the speed.
_LEVEL_WINS, _BOTH_WIN = 3, 8
# In standard deviations.
_SURELY = 3


def are_only_sooner(entries: Entries, reference: tuple[int, int], began: int, step: int) -> bool:
    """As of the end of a step."""
    shown = entries.take(entries.cohort + AGES.take(entries.bucket) <= step)
    before, since = shown.between(*reference), shown.between(began, step + 1)
    misses = since.take((since.cell == RECALL.error) & (since.bucket != UNTIMED))
    triangle = triangle_of(before, np.full(CELL_COUNT, float(began)), began)
    if not triangle.timed[FN] or not len(misses.rows):
        return False
    made, earlier = (each.take(each.cell % STATES == WAITING) for each in (since, before))
    rate = before.total(FN) / (earlier.rows @ triangle.due(FN, step - earlier.cohort) + 1e-9)
    # By bucket, the predictions that are old enough to show it.
    buckets = int(AGES[: len(EDGES) - 1].searchsorted(step - began, "right"))
    lived = np.append(0, made.rows.cumsum())[
        made.cohort.searchsorted(step - AGES[:buckets], "right")
    ]
    due = np.diff(triangle.due(FN, _SPEEDS[:, None] * EDGES[: buckets + 1]))
    expected = rate * lived * due.clip(1e-4)
    seen = np.bincount(misses.bucket, misses.rows, buckets).clip(0)
    speed = np.log(expected + 1e-9) @ seen - expected.sum(axis=1)
    levels = seen.sum() / (expected.sum(axis=1) + 1e-9)
    both = speed + seen.sum() * np.log(levels + 1e-9) + expected.sum(axis=1) * (1 - levels)
    is_speed = both[0] < speed.max() + _LEVEL_WINS and both.max() < speed.max() + _BOTH_WIN
    extra = rate * made.rows.sum() * (levels[0] - 1)
    return bool(is_speed and speed.argmax() and not _flags_fell(before, since, extra))


def _flags_fell(before: Entries, since: Entries, extra_misses: float) -> bool:
    """Hits that turn into misses also go missing from the flags, which no label can change."""
    (had, has), (earlier, later) = (
        np.array([each.total(cell) for each in (before, since)])
        for cell in (WAITING_FLAGGED, WAITING_UNFLAGGED)
    )
    expected = (has + later) * had / max(had + earlier, 1)
    return bool(expected - has > max(extra_misses / 2, _SURELY * np.sqrt(expected)))
