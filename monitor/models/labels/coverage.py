"""Tells lost labels from a better model, on a side of the threshold that is labelled in full.

Fewer misses can mean either. But lost labels leave their rows unlabelled, and a better model's rows
get the other label. All lengths are in steps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.domain.arrays import Array, run_starts
from monitor.domain.cells import CELL_COUNT, CELLS, STATES, WAITING
from monitor.models.history.history import STEPS_A_DAY, UNTIMED, WAIT_EDGES, WEIGHTLESS, Entries
from monitor.models.labels.delay import SHARE_WITHIN_DELAY
from monitor.models.state import FEW_LABELS

_DAYS_IN_A_WEEK = 7
# A day is labelled in full if its side lacks at most this share of the rarer label's number.
_LEFT_OVER = 0.1
# One such day may be chance.
_DAYS_RUNNING = 5
_FEWEST_LABELS = 30
# Less than this share of a cell moves no ratio by much over a point.
SLIGHT = 0.05
# A fall that is no chance and no ordinary good day: in standard deviations, and as a share.
_SURELY, _LARGE = 4, 0.3
# Chance alone can give a dispersion of this much.
_STEADY = 2


@dataclass(frozen=True)
class Shortfall:
    """Cohorts that lack some of one cell's labels."""

    cell: int
    first: int
    stop: int
    # How many each cohort lacks.
    labels: float
    # No later cohort is old enough to tell, so those are taken to lack as many.
    is_latest: bool

    def within(self, first: int, stop: int) -> float:
        stop = stop if self.is_latest else min(stop, self.stop)
        return self.labels * max(stop - max(first, self.first), 0)


@dataclass(frozen=True)
class _Habit:
    """By [side, label, bucket]: the labels that a prediction has brought by each wait."""

    due: Array
    # By then nearly all of both labels have come, on the side that it was learned for.
    delay: int
    # By label, on that side: how many times a day's count varies more than chance makes it.
    dispersion: Array

    def expected(self, tables: Array, ages: Array) -> Array:
        """By [table, side, label], from tables of cells whose rows have those ages."""
        shares = [np.interp(ages, WAIT_EDGES, each) for each in self.due.reshape(4, -1)]
        return np.asarray(tables[..., WAITING, None] * np.array(shares).T.reshape(-1, 2, 2))


class Coverage:
    def __init__(self, entries: Entries) -> None:
        # Loaded labels do not show how long they took.
        loaded = entries.cohort[entries.bucket == UNTIMED].max(initial=-1)
        entries = entries.take((entries.bucket != WEIGHTLESS) & (entries.cohort > loaded))
        # Weighted rows are a sample, of which most are meant to have no label.
        sampled = entries.cohort[entries.weight != entries.rows]
        self._entries = entries = entries.take(~np.isin(entries.cohort, sampled))
        is_first = run_starts(entries.cohort)
        self._cohorts = entries.cohort[is_first]
        place, size = is_first.cumsum() * CELL_COUNT + entries.cell, len(self._cohorts) + 1
        by_cohort = np.bincount(place, entries.rows, size * CELL_COUNT)
        self._so_far = by_cohort.reshape(size, *CELLS).cumsum(axis=0)

    def shortfalls(self, cell: int, delivered: int) -> list[Shortfall]:
        """Day by day, oldest first. `delivered` is the step up to which that feed has sent."""
        side, label = divmod(cell, STATES)
        if not (habit := self._habits[side]):
            return []
        edge = delivered - habit.delay
        days_back = np.unique((edge - 1 - self._cohorts[self._cohorts < edge]) // STEPS_A_DAY)
        stops = edge - STEPS_A_DAY * days_back[::-1]
        tables = self._between(stops - STEPS_A_DAY, stops)
        expected = self._expected(habit, stops - STEPS_A_DAY, stops, delivered)
        theirs = expected[:, 1 - side].sum(axis=1)
        alike = ((theirs - tables[:, 1 - side, :WAITING].sum(axis=1)) / theirs.clip(1)).clip(0)
        usual, seen = expected[:, side, label] * (1 - alike), tables[:, side, label]
        made, labels = tables[:, side, WAITING], tables[:, side, :WAITING]
        due = expected[:, side].sum(axis=1)
        # The habit is that of the fullest days, so an ordinary one may leave twice as many over.
        left_over = made * (1 - habit.due[side, :, -1].sum())
        # A day with more of the slow label than usual also has more of it to come.
        surge = (labels / expected[:, side].clip(1)).max(axis=1, initial=1)
        # What both sides lose alike bends no ratio.
        by_chance = (made - due) * surge + np.maximum(alike * due, left_over * surge)
        extra = made - labels.sum(axis=1) - by_chance
        lacks = _days_that_lack(np.array([usual, seen, extra, by_chance]), habit.dispersion[label])
        return [
            Shortfall(cell, stop - STEPS_A_DAY, stop, lost / STEPS_A_DAY, stop == int(stops[-1]))
            for stop, lost in zip(
                stops[lacks].tolist(), np.minimum(extra, usual)[lacks].tolist(), strict=True
            )
        ]

    def has_other_label(self, cell: int, first: int, stop: int, now: int) -> bool:
        """Whether some cohorts have few of a cell's labels because their rows got the other one."""
        side, label = divmod(cell, STATES)
        if not (habit := self._habits[side]):
            return False
        stop = min(stop, now - habit.delay)
        made, last = self._so_far[:, side, WAITING], int(self._cohorts.searchsorted(stop))
        enough = made[last] - _FEWEST_LABELS / habit.due[side, label, -1]
        first = min(first, int(self._cohorts[max(int(made.searchsorted(enough)) - 1, 0)]))
        edges = np.array(first), np.array(stop)
        expected, table = self._expected(habit, *edges, now)[side], self._between(*edges)[side]
        fewer, unlabelled = expected - table[:WAITING], table[WAITING] - table[:WAITING].sum()
        allowed = max(_LEFT_OVER * fewer[label], 2 * np.sqrt(unlabelled))
        return bool(
            fewer[label] >= max(expected[label] / 2, _SURELY * np.sqrt(expected[label]))
            and fewer.sum() < min(allowed, fewer[label] / 2)
        )

    @cached_property
    def _habits(self) -> tuple[_Habit | None, _Habit | None]:
        days = np.unique(self._cohorts // STEPS_A_DAY) * STEPS_A_DAY
        tables = self._between(days, days + STEPS_A_DAY)
        rarer = tables[..., :WAITING].min(axis=2)
        is_full = tables[..., WAITING] - tables[..., :WAITING].sum(axis=2) <= _LEFT_OVER * rarer
        unflagged, flagged = (
            self._habit(side, days[own]) if rarer[own, side].sum() >= _FEWEST_LABELS else None
            for side, own in enumerate(map(_in_long_runs, is_full.T))
        )
        return unflagged, flagged

    def _habit(self, side: int, days: Array) -> _Habit:
        entries = self._entries
        starts, stops = entries.cohort.searchsorted([days, days + STEPS_A_DAY])
        runs = np.diff(np.concatenate([[0], np.array([starts, stops]).T.ravel()]))
        rows = entries.rows[: stops[-1]] * np.tile([False, True], len(days)).repeat(runs)
        place = (entries.cell * len(WAIT_EDGES) + entries.bucket)[: stops[-1]]
        waits = np.bincount(place, rows, CELL_COUNT * len(WAIT_EDGES)).reshape(*CELLS, -1)
        so_far = waits.cumsum(axis=2)
        due = so_far[:, :WAITING] / np.maximum(so_far[:, WAITING:, -1:], 1)
        slowest = (due[side] < SHARE_WITHIN_DELAY * due[side, :, -1:]).sum(axis=1).max()
        tables = self._between(days, days + STEPS_A_DAY)[:, side]
        usual = tables[:, WAITING:] * due[side, :, -1]
        dispersion = ((tables[:, :WAITING] - usual) ** 2).sum(axis=0) / usual.sum(axis=0).clip(1)
        return _Habit(due, int(np.ceil(WAIT_EDGES[slowest])), dispersion)

    def _expected(self, habit: _Habit, first: Array, stop: Array, now: int) -> Array:
        """By [range of cohorts, side, label]."""
        each = habit.expected(np.diff(self._so_far, axis=0), now - 1 - self._cohorts)
        so_far = np.pad(each.cumsum(axis=0), ((1, 0), (0, 0), (0, 0)))
        return self._added(so_far, first, stop)

    def _between(self, first: Array, stop: Array) -> Array:
        """A table of cells for each range of cohorts."""
        return self._added(self._so_far, first, stop)

    def _added(self, so_far: Array, first: Array, stop: Array) -> Array:
        """What each range of cohorts adds to running totals that start at 0."""
        before, through = (so_far[self._cohorts.searchsorted(each)] for each in (first, stop))
        return np.asarray(through - before)


def _in_long_runs(holds: Array) -> Array:
    run = (~holds).cumsum()
    return np.asarray(holds & (np.bincount(run, holds)[run] >= _DAYS_RUNNING))


def _days_that_lack(daily: Array, dispersion: float) -> Array:
    """From each day's usual labels, those seen, and its unlabelled rows: extra, and by chance."""
    so_far = np.pad(daily.cumsum(axis=1), ((0, 0), (_DAYS_IN_A_WEEK, 0)))
    weekly = so_far[:, _DAYS_IN_A_WEEK:] - so_far[:, :-_DAYS_IN_A_WEEK]
    adds_to_its_week = 2 * _DAYS_IN_A_WEEK * daily[2] > weekly[2]
    by_day, by_week = (_lacks_labels(each, dispersion) for each in (daily, weekly))
    return np.asarray(by_day | (by_week & adds_to_its_week))


def _lacks_labels(counts: Array, dispersion: float) -> Array:
    usual, seen, extra, by_chance = counts.clip(0)
    is_many = extra > np.maximum(_SURELY * np.sqrt(by_chance) + FEW_LABELS, SLIGHT * usual)
    # They are the other label's rows if this one has not fallen, but a busy day can hide a fall.
    hidden = 2 * np.sqrt(max(dispersion - _STEADY, 0) * usual)
    could_be_its = (extra <= 2 * usual) & (usual - seen + hidden >= extra / 2)
    has_fallen = usual - seen >= np.maximum(_SURELY * np.sqrt(usual), _LARGE * usual) + hidden
    return np.asarray(is_many & (could_be_its | has_fallen))
