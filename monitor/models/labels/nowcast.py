"""Recall and precision for the latest predictions, from the labels that have come so far.

Each label is scaled up by the share of its cell that is due at its age (Horvitz and Thompson 1952).
The bounds are in log odds, and their variance has three parts:

    chance    that of the scaled counts
    scaling   wide at first, and then as large as the same estimate's past errors
    slower    for labels slower than any that the history could have shown

Lengths are in steps.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, CELLS, FN, LABELLED, NEGATIVE, TP, WAITING
from monitor.domain.ratios import Z_95, Withheld
from monitor.models.history.history import PERIOD, WEIGHTLESS, Entries
from monitor.models.history.triangle import EDGES, Triangle, ages_at
from monitor.models.labels.fairness import unfairness, weightless_side
from monitor.models.labels.labelling import Labelling
from monitor.models.state import FEW_LABELS

T = TypeVar("T")

# Younger predictions have shown too little of their labels, and are left out.
_LEAST_DUE = 0.25
# The span reaches back for so many labels, and within a period for so many of each cell.
_LABELS, _LABELS_OF_EACH = 200, 100
# Before any past error is known: how wrong a scaling may be, for each unit of its logarithm.
_LATER = 0.3
# How many past errors that is worth, and how many are remembered.
_ASSUMED_ERRORS, _PAST_ERRORS = 2, 12
# Likewise for the difference between the two cells' unseen tails.
_SLOWER = 0.8
# Two cells share one delay as far as their scalings differ by under so many standard deviations.
_WAITS_DIFFER = 2.5


@dataclass(frozen=True)
class Estimate:
    """The cases that are expected to be right and wrong in the end, among some predictions."""

    since: int
    through: int
    right: float
    wrong: float
    # Variances of the log odds: by chance, and from what more rows would not settle.
    chance: float
    doubt: float

    @property
    def share(self) -> float:
        return self.right / (self.right + self.wrong)

    @property
    def bounds(self) -> Array:
        reach = Z_95 * np.sqrt(self.chance + self.doubt) * np.array([1, -1])
        return np.asarray(self.right / (self.right + self.wrong * np.exp(reach)))

    def __add__(self, other: "Estimate") -> "Estimate":
        one, two = self.right + self.wrong, other.right + other.wrong
        return Estimate(
            min(self.since, other.since),
            max(self.through, other.through),
            self.right + other.right,
            self.wrong + other.wrong,
            (one**2 * self.chance + two**2 * other.chance) / (one + two) ** 2,
            (one * self.doubt + two * other.doubt) / (one + two),
        )


class Kept:
    """Estimates are kept for their step, or until the hits or errors have grown by a tenth."""

    def __init__(self) -> None:
        self._key: object = None
        self._held: dict[object, Any] = {}

    def get(self, name: object, labelling: Labelling, work: Callable[[], T]) -> T:
        rows = np.log1p(labelling.entries.by_cell.clip(0)) // 0.1
        key = labelling.now // labelling.step, labelling.delivered.min() // 1, *rows.tolist()
        if key != self._key:
            self._key, self._held = key, {}
        if name not in self._held:
            self._held[name] = work()
        found: T = self._held[name]
        return found


def nowcast(labelling: Labelling, error: int, length: int, assumes: bool) -> Estimate | None:
    """The share of hits among hits and an error, over at least `length`.

    With `assumes`, rows that get no label count as negative.
    """
    cells = [TP, error]
    if labelling.triangle.timed[cells].min() < (FEW_LABELS if error == FN else 1):
        return None
    if not (fit := _latest_run(labelling, error, _too_young(labelling, cells))):
        return None
    first, stop = _span(fit, cells, length // labelling.step)
    past = _past_errors(labelling, cells, first, stop)
    return _estimate(labelling, fit.between(first, stop), error, assumes, past)


def estimate_among(
    labelling: Labelling, rows: Entries, error: int, assumes: bool
) -> Estimate | None:
    """For some of a model's predictions, whose labels take as long as all of its do."""
    if is_waiting := rows.unlabelled().any():
        rows = rows.between(0, _too_young(labelling, [TP, error])).without(labelling.unfit(error))
    is_labelled = labelling.entries.total(error) or not is_waiting
    if not is_labelled or rows.total(TP) + rows.total(error) < FEW_LABELS:
        return None
    return _estimate(labelling, rows, error, assumes, (0, 0))


def _too_young(labelling: Labelling, cells: list[int]) -> int:
    """The first cohort that has shown too little. With batches, that is at least one's worth."""
    triangle = labelling.triangle
    youngest = np.array(
        [max(triangle.age_at(c, _LEAST_DUE), triangle.last_jump(c) - 1) for c in cells]
    )
    youngest = np.maximum(youngest - labelling.held[cells], 2 * labelling.held[cells])
    latest = (labelling.delivered[cells] - youngest).min()
    return int(np.ceil(latest - 1 / 2 if youngest.max() > 1 / 2 else latest))


def _estimate(
    labelling: Labelling, span: Entries, error: int, assumes: bool, errors: tuple[int, float]
) -> Estimate | None:
    """`errors` is how many past ones are known, and their variance."""
    triangle, step, cells = labelling.triangle, labelling.step, [TP, error]
    tails = np.array([triangle.tail(cell, labelling.watched) for cell in range(CELL_COUNT)])
    age = _ages(span, labelling)
    due = _due(triangle, span, age)
    if not span.unlabelled().any():
        due, tails = np.ones_like(due), np.zeros_like(tails)
    if _is_unfair(span, due, tails, error, assumes):
        return None

    def total(values: Array) -> Array:
        return np.bincount(span.cell, values, CELL_COUNT)[cells].clip(0)

    # Half a label more of each keeps the odds finite.
    each_row = span.weight / np.maximum(span.rows, 1)
    half = span.usual_weights()[cells] / 2
    seen, found = total(span.weight) + half, total(span.weight / due) + half
    chance = ((total(span.weight * each_row / due**2) + 2 * half**2) / found**2).sum()
    scaling, typical = np.log(found / seen), float(np.median(age))
    noise = sum(float(triangle.variance(cell, typical)) for cell in cells)
    tail = tails[cells]
    # A tail that is still steep has far more to come than one that is flattening.
    unseen = tail / 2 + tail**2 / 4
    # Positive-part James-Stein: what could be chance in the two cells' waits is left out.
    apart = np.diff(scaling + unseen)[0]
    shared = min(_WAITS_DIFFER**2 * noise / max(apart**2, 1e-12), 1)
    right = seen[0] * np.exp(scaling[0] + unseen[0])
    wrong = seen[1] * right / seen[0] * np.exp(apart * (1 - shared))
    count, past = errors
    assumed = _LATER**2 * (scaling @ scaling)
    later = (_ASSUMED_ERRORS * assumed + count * past) / (_ASSUMED_ERRORS + count)
    slower = (_LATER * tail.min()) ** 2 + (_SLOWER * (tail[0] - tail[1])) ** 2
    since = max(int(span.cohort[0]) * step, labelling.began)
    through = min((int(span.cohort[-1]) + 1) * step, labelling.now)
    return Estimate(since, through, float(right), float(wrong), chance, later + slower)


def _latest_run(labelling: Labelling, error: int, stop: int) -> Entries | None:
    """The latest cohorts before one that have lost no labels, and have a few."""
    start = labelling.began // labelling.step
    for lost_from, lost_until in reversed([(0, start), *labelling.unfit(error)]):
        run = labelling.entries.between(max(lost_until, start), stop)
        if run.total(TP) + run.total(error) >= FEW_LABELS:
            return run
        stop = min(stop, lost_from)
    return None


def _span(entries: Entries, cells: list[int], length: int) -> tuple[int, int]:
    stop, back = int(entries.cohort[-1]) + 1, entries.take(slice(None, None, -1))
    so_far = np.array([(back.rows * (back.cell == cell)).cumsum() for cell in cells])
    in_all, of_each = (
        int(back.cohort[np.append(enough[:-1], True).argmax()])
        for enough in (so_far.sum(axis=0) >= _LABELS, so_far.min(axis=0) >= _LABELS_OF_EACH)
    )
    first = min(stop - length, in_all, max(of_each, stop - PERIOD))
    return max(first, int(entries.cohort[0])), stop


def _ages(entries: Entries, labelling: Labelling) -> Array:
    """The waits that were learned include that for a batch, and at a delivery none is left."""
    return ages_at((labelling.delivered + labelling.held)[entries.cell], entries.cohort)


def _due(triangle: Triangle, entries: Entries, age: Array) -> Array:
    due = np.ones(len(age))
    for cell in LABELLED:
        own = entries.cell == cell
        due[own] = triangle.due(cell, age[own])
    return due.clip(_LEAST_DUE / 2)


def _is_unfair(span: Entries, due: Array, tails: Array, error: int, assumes: bool) -> bool:
    """By the labels that the span will have in the end, however long either side's tail is."""
    ratio = Withheld.RECALL if error == FN else Withheld.PRECISION
    rows, excess = (
        np.bincount(span.cell, each, CELL_COUNT).reshape(CELLS)
        for each in (span.rows / due * (span.bucket != WEIGHTLESS), span.weight - span.rows)
    )
    if (side := weightless_side(span, excess)) and ratio in side.withheld:
        return True

    def holds(longer: Array) -> bool:
        labels = rows[:, :WAITING] * np.exp(2 * tails.reshape(CELLS).max(axis=1) * longer)[:, None]
        final = np.column_stack([labels, (rows[:, WAITING] - labels.sum(axis=1)).clip(0)])
        if assumes:
            # Most false positives may then get no label.
            return bool(error != FN and final[1, WAITING] > final[1, NEGATIVE] / 10)
        unfair = unfairness(final, bool(excess.any()))
        return bool(unfair and ratio in unfair.withheld)

    return all(map(holds, np.eye(2)))


def _past_errors(
    labelling: Labelling, cells: list[int], first: int, stop: int
) -> tuple[int, float]:
    """How many earlier spans show an error at this span's ages, and its variance beyond chance."""
    width = stop - first
    past = labelling.taught.between(
        max(first - _PAST_ERRORS * width, labelling.loaded_through // labelling.step), first
    )
    past = past.take(np.isin(past.cell, cells))
    back, age = (stop - 1 - past.cohort) // width, _ages(past, labelling)
    then = age - back * width
    due_then, due_now = (_due(labelling.triangle, past, each) for each in (then, age))
    had_come = (np.interp(then, EDGES, np.arange(len(EDGES))) - past.bucket).clip(0, 1)
    place, size = 2 * (back - 1) + (past.cell != TP), 2 * int(back.max(initial=0))
    early, final, noise, known = (
        np.bincount(place, past.rows * each, size).reshape(-1, 2).clip(0) + 1 / 2
        for each in (had_come / due_then, 1 / due_now, (1 / due_then - 1 / due_now) / due_now, 1)
    )
    # A span whose labels are still mostly to come has not shown its error.
    if not (shown := (known / final).min(axis=1) > 0.75).any():
        return 0, 0
    squares = np.diff(np.log(early / final))[shown] ** 2
    chance = ((noise - 1 / 2) / final**2).sum(axis=1)[shown]
    # From the upper quartile, so that one bad week is not remembered for months.
    return len(squares), max(float(np.quantile(squares, 0.75) / 1.32 - np.median(chance)), 0)
