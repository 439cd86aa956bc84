"""Whether each kind of label is still coming. Misses, hits and false positives can each stop alone.

All lengths are in steps, which are hours by default.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELLS, FP, STATES, TP, WAITING
from monitor.models.history.history import AGES, PERIOD, STEPS_A_DAY, UNTIMED, Entries
from monitor.models.labels.delay import steady_start
from monitor.models.state import FEW_LABELS

# A silence is unusual past this many labels' usual time, and twice the longest in a period.
_LABELS_MISSED = 15
# Until a feed has shown a whole week, it may take a long weekend off.
_A_WEEK_SHOWN, LONG_WEEKEND = 8 * STEPS_A_DAY, 4 * STEPS_A_DAY
_SHORTEST_RECORD = 2 * STEPS_A_DAY
_STEPS_IN_A_BATCH = 3
# The last few labels are overdue once this many more should have come in their time.
_MORE_EXPECTED = 8
_FEW_TO_TELL = 30
# A feed that began late can be judged by its counts once it has run for one part in this many.
SUDDEN = 10
# Minus the logarithm of the chance that no label came earlier.
_SURELY = 8


@dataclass(frozen=True)
class Silence:
    """From one step with labels to the next, or to now."""

    start: int
    end: int
    # How many labels that long usually brings.
    usual: float


def unusual_silences(arrivals: Entries, cell: int, now: int) -> list[Silence]:
    """Oldest first. The last ends at `now` if it still goes on."""
    own = arrivals.take(arrivals.cell == cell)
    steps, so_far = own.cohort, own.rows.cumsum()
    if not len(steps):
        return []
    gaps, earliest = np.diff(steps, append=max(now, steps[-1])), steps.searchsorted(steps - PERIOD)
    watched = np.minimum(steps - steps[0], PERIOD)
    # A young feed is still growing, so its last week may tell its rate better than the period.
    starts = np.array([earliest, steps.searchsorted(steps - _A_WEEK_SHOWN)])
    usual = gaps * ((so_far - so_far[starts]) / np.maximum(steps - steps[starts], 1)).max(axis=0)
    is_long = np.where(watched < _A_WEEK_SHOWN, gaps > LONG_WEEKEND, gaps > 3)
    found, as_they_were = [], gaps.copy()
    for n in np.flatnonzero(is_long & (usual >= _LABELS_MISSED)).tolist():
        # Gaps in which few labels were due came by chance, and show no habit of the feed.
        before = slice(earliest[n], n)
        longest = gaps[before].max(initial=0, where=usual[before] >= _LABELS_MISSED / 2)
        if own.rows[n] >= FEW_LABELS:
            # One batch between two long gaps is a habit, such as a weekly one.
            longest = as_they_were[max(n - _STEPS_IN_A_BATCH, 0) : n].max(initial=longest)
        if gaps[n] >= 2 * longest:
            found.append(Silence(int(steps[n]), int(steps[n] + gaps[n]), float(usual[n])))
            gaps[n] = 0
    return found


def _labels_in(arrivals: Entries, cell: int, first: int, stop: int) -> int:
    return arrivals.between(first, stop).total(cell)


def is_stalled(received: Entries, cell: int, now: int) -> bool:
    """A label or two, posted by hand, do not end a stall."""
    silences = unusual_silences(received, cell, now)
    return bool(silences) and _labels_in(received, cell, silences[-1].end, now + 1) < FEW_LABELS


def past_silences(known: Entries, cell: int, now: int) -> Iterator[tuple[Silence, bool]]:
    """Those that are over, latest first, and whether their labels were lost or came late."""
    later: tuple[Silence, bool] | None = None
    for each in reversed(unusual_silences(known, cell, now)):
        length = each.end - each.start
        after = min(length, STEPS_A_DAY)
        came = _labels_in(known, cell, each.end, each.end + after)
        if later and later[0].start < each.end + after:
            # A stray label cuts a silence in two, and both parts then share one fate.
            yield (later := (each, later[1]))
        elif came >= FEW_LABELS:
            yield (later := (each, came < each.usual * (1 + after / length) / 2))


def is_overdue(entries: Entries, cell: int, last_few_from: int) -> bool:
    """Whether the predictions made since a cell's last few labels should have brought many more."""
    side, state = divmod(cell, STATES)
    earlier = entries.between(last_few_from - 2 * PERIOD, last_few_from)
    if not len(earlier.cohort) or last_few_from - earlier.cohort[0] < _SHORTEST_RECORD:
        return False
    since = entries.between(last_few_from, 1 << 50)
    usual: Array = earlier.by_cell.reshape(CELLS)[side]
    expected = since.by_cell.reshape(CELLS)[side, WAITING] * usual[state] / max(usual[WAITING], 1)
    return bool(
        usual[state] >= _LABELS_MISSED
        and expected >= FEW_LABELS + _MORE_EXPECTED
        and since.unlabelled()[side] >= _MORE_EXPECTED
    )


def ends_early(entries: Entries, cell: int) -> bool:
    """For labels that show no times: whether a cell's last one is long before the last row."""
    if not len(cohorts := entries.cohort[(entries.cell == cell) & (entries.rows > 0)]):
        return False
    side, stop = cell // STATES, int(cohorts[-1]) + 1
    before, since = entries.between(0, stop), entries.between(stop, 1 << 50)
    made, made_since = (each.total(side * STATES + WAITING) for each in (before, since))
    missing = min(before.total(cell) * made_since / max(made, 1), since.unlabelled()[side])
    return bool(missing >= max(_FEW_TO_TELL, before.total(cell) / 10))


def first_review(entries: Entries) -> int:
    """The earliest cohort that has a label on its flagged side, or 0 if none has."""
    reviewed = entries.cohort[(entries.cell == TP) | (entries.cell == FP)]
    return int(reviewed[0]) if len(reviewed) else 0


def labelling_began(entries: Entries, known: Entries) -> int:
    """Earlier cohorts came before any label did, and have at most their slowest ones."""
    return int(known.cohort.min(initial=first_review(entries)))


def late_start(entries: Entries, known: Entries, cell: int, now: int) -> int | None:
    """The step of a feed's first label, if it has left out the ones that were due before that."""
    steps = known.cohort[known.cell == cell]
    # Before the first label of any kind, all feeds lose alike.
    if not len(steps) or not len(entries.cohort) or steps[0] - known.cohort[0] <= STEPS_A_DAY:
        return None
    first, side = int(steps[0]), cell // STATES
    began = max(steady_start(entries), int(known.cohort[0]))
    own, length = entries.take((entries.cell == cell) & (entries.rows > 0)), first - began
    unlabelled = entries.between(began, first).unlabelled()[side]
    # An old history has dropped its first arrivals, and loaded labels never had any.
    came_earlier = (own.cohort + AGES[own.bucket] + 1 < first) | (own.bucket == UNTIMED)
    if length <= STEPS_A_DAY or unlabelled < _LABELS_MISSED or came_earlier.any():
        return None
    # Too soon to count them. A backlog would be spread over the whole wait, and these are prompt.
    is_prompt = 2 * own.rows[4 * AGES[own.bucket] < length].sum() > own.rows.sum()
    if is_prompt and length > SUDDEN * (now + 1 - first):
        return first
    # Each label since the first delivery had only so many predictions to come from, at its wait.
    since = own.take(own.cohort + AGES[np.maximum(own.bucket - 1, 0)] > first + 2)
    made = entries.take((entries.cell == side * STATES + WAITING) & (entries.cohort >= began))
    so_far, wait = np.append(0, made.rows.cumsum()), AGES[since.bucket]
    at_first, at_now = (so_far[made.cohort.searchsorted(step - wait)] for step in (first, now + 2))
    odds = at_first / np.maximum(at_now - at_first, 1)
    came = _labels_in(known, cell, first, first + 3)
    is_lost = 2 * came < since.rows @ odds < 2 * unlabelled
    return first if is_lost and since.rows @ np.log1p(odds) > _SURELY else None
