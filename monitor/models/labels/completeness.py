"""Which cohorts lack labels that they should have. Windows, baseline, alarms and estimates ask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, FN, FP, STATES, TP, WAITING
from monitor.domain.ratios import SLIGHT
from monitor.models.history.history import PERIOD, STEPS_A_DAY, Entries
from monitor.models.history.triangle import EDGES, Triangle
from monitor.models.labels.gaps import EVIDENCE, Arrivals, Shortfall
from monitor.models.labels.silence import longest_usual, silences
from monitor.models.state import FEW_LABELS

# Labels of true negatives play no part in recall or precision.
FEEDS = (FN, TP, FP)
# Until a feed has shown a whole week, it may take a long weekend off.
_A_WEEK_SHOWN, _LONG_WEEKEND = 8 * STEPS_A_DAY, 4 * STEPS_A_DAY
_SHORTEST_STALL = 3

# Of cohorts, in steps.
Ranges = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Gap(Shortfall):
    cell: int
    # Longer than the feed's habit. Otherwise it is a night, a weekend or the wait for a batch.
    is_unusual: bool = True
    # From before the feed's first label.
    is_leading: bool = False


def ended_early(entries: Entries) -> bool:
    """For labels that show no times: whether the misses stop well before the predictions do."""
    if not len(missed := entries.cohort[(entries.cell == FN) & (entries.rows > 0)]):
        return False
    before, since = entries.between(0, missed[-1] + 1), entries.between(missed[-1] + 1, 1 << 50)
    due = before.total(FN) * since.total(_side_of(FN)) / max(before.total(_side_of(FN)), 1)
    return bool(min(due, since.unlabelled()[0]) > max(2 * EVIDENCE, SLIGHT * before.total(FN)))


def leading_gaps(entries: Entries, known: Entries, began: int, now: float) -> Iterator[Gap]:
    """Of the feeds that were connected late, and left out the labels that were due by then."""
    for cell in FEEDS:
        came = known.take(known.cell == cell)
        if not len(came.rows) or (first := int(came.cohort[0])) - began <= STEPS_A_DAY:
            continue
        # As long again after the first label is enough to tell.
        end = min(int(now) + 1, 2 * first - began)
        own = entries.between(began, end)
        made, own = own.by_step(_side_of(cell), began, end), own.take(own.cell == cell)
        own = own.take(own.cohort + EDGES.take(own.bucket, mode="clip") < end)
        # The longest in its bucket, or a fixed wait would seem to have been due earlier.
        wait = EDGES.take(own.bucket + 1, mode="clip")
        # Each label's wait was reached by so many predictions before the first label, and since.
        so_far = np.append(0, made.cumsum())
        before, by_now = (
            np.interp(each - began - wait, np.arange(len(so_far)), so_far) for each in (first, end)
        )
        odds = before / np.maximum(by_now - before, 1)
        # A backlog comes all at once, with waits of every length. Later labels are no part of it.
        delivery = came.between(first, first + _SHORTEST_STALL).rows.sum()
        later = came.between(first + _SHORTEST_STALL, end).rows.sum()
        is_prompt = 2 * own.rows[4 * wait < first - began].sum() > own.rows.sum()
        count = later + delivery * is_prompt
        due, surprise = count * np.array([odds, np.log1p(odds)]) @ own.rows / max(own.rows.sum(), 1)
        unlabelled = entries.between(began, first).unlabelled()[cell // STATES]
        if surprise > EVIDENCE and 2 * delivery < due and unlabelled > due / 4:
            yield Gap(int(entries.cohort[0]), first + 1, 1, True, cell, is_leading=True)


def gaps_in(
    entries: Entries, known: Entries, received: Entries, began: int, triangle: Triangle, now: float
) -> Iterator[Gap]:
    """`known` counts the labels by the step in which they became known, and `received` likewise."""
    for cell in FEEDS:
        own, side = known.take(known.cell == cell), cell // STATES
        on_side = entries.take(entries.cell // STATES == side)
        # A weight is how many rows go unlabelled for one, so the rate of labels changed with it.
        weighted = on_side.cohort[on_side.weight != on_side.rows]
        if not len(own.rows) or not on_side.unlabelled()[side]:
            continue
        first = int(weighted.min(initial=int(now)) if len(weighted) else 0)
        first = min(max(first, int(own.cohort[0]) + 1), int(now))
        arrivals = _arrivals(on_side, known, triangle, cell, first, now)
        found = [*arrivals.stops(), *(() if len(weighted) else arrivals.losses())]
        yield from _against_habit(found, cell, received.take(received.cell == cell), began, now)


def _against_habit(
    found: list[Shortfall], cell: int, received: Entries, began: int, now: float
) -> Iterator[Gap]:
    """Those that are over and were no more than the feed's habit are left out."""
    if not found:
        return
    over = np.array([(g.stop, g.stop - g.first) for g in found if g.stop and g.is_total])
    lengths = over.reshape(-1, 2)[:, 1]
    # Labels that carry their times show their batches only in when they were received.
    batches = np.array(silences(np.append(began, received.cohort).clip(began)))
    batches = batches[:, received.rows >= FEW_LABELS]
    habit = max(
        longest_usual(e[0], e[1], began, int(now)) for e in (over.reshape(-1, 2).T, batches)
    )
    # A gap that lost labels is no habit until there have been three.
    repeated = np.sort(np.append([0, 0, 0], lengths))[-3]
    for each in found:
        is_young = not each.stop and each.first - began < _A_WEEK_SHOWN
        least = _LONG_WEEKEND if is_young else _SHORTEST_STALL
        usual = repeated if each.stop and each.lost else habit
        is_unusual = (each.stop or now) - each.first > max(2 * usual, least)
        if is_unusual or not each.stop:
            yield Gap(each.first, each.stop, each.lost, each.is_total, cell, bool(is_unusual))


def _arrivals(
    side: Entries, known: Entries, triangle: Triangle, cell: int, first: int, now: float
) -> Arrivals:
    origin, end = min(int(side.cohort[0]), first), int(now) + 1
    cells = cell, _side_of(cell) - 1 - cell % STATES
    made = side.by_step(_side_of(cell), origin, end)
    due = np.array([triangle.due(each, np.arange(end - origin) + 1 / 2) for each in cells])
    shares, size = np.diff(due, prepend=0), 2 << (end - origin).bit_length()
    exposure = np.fft.irfft(np.fft.rfft(made, size) * np.fft.rfft(shares, size))[:, : len(made)]
    exposure[:, -1] *= now % 1
    seen = np.array([known.by_step(each, origin, end) for each in cells])
    own, other = side.by_cell[list(cells)] / np.maximum(exposure.sum(axis=1), 1)
    other_shows = min(other / max(1 - own, 1e-3), 1) * shares[0] @ np.append(due[1, 1:], 1)
    # Hours matter only lately, and days keep a long history quick.
    recent = max((end - PERIOD) // STEPS_A_DAY * STEPS_A_DAY, first)
    edges = np.append(np.arange(recent - STEPS_A_DAY, first, -STEPS_A_DAY), first)[::-1]
    edges = np.union1d(edges, np.arange(recent, end + 1))
    seen, exposure = np.add.reduceat([seen, exposure.clip(0)], edges[:-1] - origin, axis=2)
    return Arrivals(edges, seen, exposure, other_shows, triangle.age_at(cell, 1 - SLIGHT))


def _side_of(cell: int) -> int:
    """The cell that counts the predictions on its side."""
    return cell // STATES * STATES + WAITING


class Completeness:
    """The share of each cell's labels that gaps have taken from each cohort."""

    def __init__(self, gaps: Sequence[Gap], triangle: Triangle, first: int, stop: int) -> None:
        self._first = first
        cohort = np.arange(first, stop if gaps else first) + 1 / 2
        lacking = np.zeros((CELL_COUNT, len(cohort)))
        for gap in gaps:
            before, through = (
                triangle.due(gap.cell, each - cohort) for each in (gap.first, gap.stop or np.inf)
            )
            lacking[gap.cell] += gap.lost * (through - before)
            if gap.is_leading and gap.stop:
                lacking[gap.cell, cohort < gap.stop] = 1
        self._lacking = lacking.clip(0, 1)

    def lacks(self, entries: Entries, error: int) -> tuple[int, float] | None:
        """Of hits and an error, the cell whose lost share would bend their ratio in some rows."""
        made = entries.take((entries.cell % STATES == WAITING) & (entries.rows > 0))
        if not self._lacking.size or not len(made.rows):
            return None
        lacking = self._lacking.take(made.cohort - self._first, 1, mode="clip")
        lacking = np.average(lacking, 1, made.rows)
        cell = error if lacking[error] >= lacking[TP] else TP
        return (cell, float(lacking[cell])) if _bends(lacking, error) else None

    def bent(self, error: int) -> Ranges:
        """The cohorts in which the ratio of hits to an error is bent."""
        return self._ranges(_bends(self._lacking, error))

    def touched(self, cell: int) -> Ranges:
        return self._ranges(self._lacking[cell] > SLIGHT)

    def _ranges(self, mask: Array) -> Ranges:
        edges = self._first + np.flatnonzero(np.diff(mask, prepend=False, append=False))
        return [(first, stop) for first, stop in edges.reshape(-1, 2).tolist()]


def _bends(lacking: Array, error: int) -> Array:
    """What both cells lose alike bends nothing, unless it is nearly everything."""
    less, more = np.minimum(lacking[error], lacking[TP]), np.maximum(lacking[error], lacking[TP])
    return np.asarray((more - less > (SLIGHT + less / 2) * (1 - less)) | (more > 0.8))
