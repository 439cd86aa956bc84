"""What a model's history shows of how it is labelled: its triangle, and the gaps in its feeds."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, FN, FP, POSITIVE, STATES, WAITING
from monitor.domain.ratios import SLIGHT
from monitor.models.alarm.wobble import MEMORY
from monitor.models.history.history import (
    KNOWN,
    PERIOD,
    RECEIVED,
    STEPS_A_DAY,
    UNTIMED,
    WEIGHTLESS,
    Entries,
)
from monitor.models.history.triangle import ages_at, triangle_of
from monitor.models.labels.completeness import (
    FEEDS,
    Completeness,
    Gap,
    Ranges,
    gaps_in,
    leading_gaps,
)
from monitor.models.state import FEW_LABELS, ModelState

# So few of the earliest predictions may be strays.
_STRAY_ROWS, _STRAY_SHARE = 10, 0.01


class Labelling:
    def __init__(self, state: ModelState, now: int, expired_through: int, live: bool) -> None:
        history, step = state.history, state.history.step
        # Older cohorts may have been merged.
        self.entries = entries = history.entries(max(expired_through // step - MEMORY, 0))
        self.step, self.now = step, now
        loaded = int(entries.cohort[entries.bucket == UNTIMED].max(initial=-1)) + 1
        # The end of any history whose labels have no times.
        self.loaded_through = loaded * step if loaded else LONG_AGO
        start = _steady_start(entries)
        # Loaded labels do not show when the feeds delivered, and a reset accepts them as they are.
        since = max(start, loaded, state.baseline.reset_at // step)
        known = history.entries(since, KNOWN)
        self.gaps = list(leading_gaps(entries, known, since, now / step)) if since == start else []
        start = max([start, *(each.stop or 0 for each in self.gaps)])
        # When steady traffic and its feeds had begun.
        self.began = max(start * step, state.first_time)
        # Between two batches no label could have come.
        latest = np.full(CELL_COUNT, float(loaded))
        np.maximum.at(latest, known.cell, np.minimum(known.cohort + 1, now / step))
        self._latest, self.held = latest, _mean_hold(known)
        # Files are received all at once.
        received = history.entries(since, RECEIVED) if live else known
        # The cohorts that teach the waits.
        self.taught, leading = entries.between(start, 1 << 50), self.gaps
        self.taught_since, self.taught_through = self.began, min(state.latest_label, now)
        for is_last in (False, True):
            self.triangle = triangle_of(self.taught, latest, loaded)
            found = list(gaps_in(entries, known, received, start, self.triangle, now / step))
            self.gaps, mishaps = leading + found, [each for each in found if each.is_unusual]
            if is_last or not mishaps:
                break
            # The cohorts that they touched would teach the wrong waits.
            held_up = self.completeness_of([replace(each, lost=1) for each in mishaps if each.stop])
            for cell in FEEDS:
                self.taught = self.taught.without(touched := held_up.touched(cell), cell)
                if touched and touched[0][0] <= start + STEPS_A_DAY:
                    self.taught_since = max(self.taught_since, touched[0][1] * step)
            latest = latest.copy()
            for each in (each for each in mishaps if not each.stop):
                latest[each.cell] = min(latest[each.cell], each.first)
                self.taught_through = min(self.taught_through, each.first * step)
        # In steps, the longest wait that could have been seen.
        self.watched = (now - max(self.taught_since, expired_through)) / step

    @cached_property
    def delivered(self) -> Array:
        """By cell, the step up to which its labels have come."""
        steps = np.where(self.held >= 1, self._latest, self._latest.max())
        for gap in self._pauses:
            steps[gap.cell] = gap.first
        return steps

    @property
    def paused_since(self) -> int:
        return min((each.first * self.step for each in self._pauses), default=FAR_AHEAD)

    @cached_property
    def stalled(self) -> frozenset[int]:
        """The cells whose labels have stopped coming, wholly or in part."""
        now = self.entries.between(self.now // self.step - 24, 1 << 50)
        bent = {found[0] for error in (FN, FP) if (found := self.completeness.lacks(now, error))}
        going_on = (each for each in self.gaps if each.is_unusual and not each.stop)
        return frozenset(each.cell for each in going_on if each.is_total or each.cell in bent)

    @cached_property
    def completeness(self) -> Completeness:
        """The wait for a batch takes nothing from a cohort."""
        return self.completeness_of([each for each in self.gaps if each.stop or each.is_unusual])

    @cached_property
    def past_losses(self) -> Completeness:
        return self.completeness_of([each for each in self.gaps if each.stop])

    def lacks(self, entries: Entries, error: int) -> int | None:
        """A label can be missing only from a row that has none, and is not about to get one."""
        if not (found := self.completeness.lacks(entries, error)):
            return None
        cell, share = found
        side, to_come = cell // STATES, 0.0
        for each in (side * STATES, side * STATES + POSITIVE):
            own = entries.take(entries.cell == each)
            due = self.triangle.due(each, ages_at(self.now / self.step, own.cohort))
            to_come += own.rows @ (1 / due.clip(1 / 2) - 1)
        enough_to_matter = entries.total(cell) * min(share / 2, 2 * SLIGHT)
        return cell if entries.unlabelled()[side] - to_come > enough_to_matter else None

    def unfit(self, error: int) -> Ranges:
        """The cohorts that cannot be scaled up by what is due. Those in a pause are only young."""
        losses = [
            each for each in self.gaps if each.stop or (each.is_unusual and not each.is_total)
        ]
        paused = {each.cell for each in self._pauses}
        return self.completeness_of([e for e in losses if e.stop or e.cell not in paused]).bent(
            error
        )

    @cached_property
    def timed_misses(self) -> int:
        return self.entries.take(self.entries.bucket != UNTIMED).total(FN)

    @cached_property
    def has_weightless(self) -> bool:
        return bool((self.entries.bucket == WEIGHTLESS).any())

    @property
    def _pauses(self) -> list[Gap]:
        return [each for each in self.gaps if each.is_total and not each.stop]

    def completeness_of(self, gaps: list[Gap]) -> Completeness:
        first = int(self.entries.cohort[0]) if gaps else 0
        lost = [each for each in gaps if each.lost]
        return Completeness(lost, self.triangle, first, self.now // self.step + 1)


def _mean_hold(known: Entries) -> Array:
    """By cell, how long a label has typically been kept back for its batch."""
    held = np.zeros(CELL_COUNT)
    for cell in FEEDS:
        own = known.take(
            (known.cell == cell) & (known.cohort > known.cohort.max(initial=0) - 2 * PERIOD)
        )
        if len(own.rows) > 1:
            silence, rows = np.diff(own.cohort) - 1, own.rows[1:]
            # The median, so that one backlog is no habit.
            held[cell] = (
                np.median(silence[rows >= FEW_LABELS]) / 2 if rows.max() >= FEW_LABELS else 0
            )
            held[cell] *= rows[rows >= FEW_LABELS].sum() / rows.sum()
    return held


def _steady_start(entries: Entries) -> int:
    """The cohort at which traffic really began, whatever strays came before it."""
    made = entries.take(entries.cell % STATES == WAITING)
    if not len(so_far := made.rows.cumsum()):
        return 0
    few = max(_STRAY_ROWS, _STRAY_SHARE * so_far[-1])
    past_few, past_many = made.cohort.take(so_far.searchsorted([few, 10 * few]), mode="clip")
    # Back from the first few rows, by as long as the next many took.
    return int(made.cohort[made.cohort.searchsorted(2 * past_few - past_many)])
