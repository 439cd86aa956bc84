"""The figures that go with an alarm, for a person to check by hand."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import FN, FP, STATES, TP, WAITING
from monitor.models.alarm.comparison import PRECISION, RECALL, LabelCounts, Spans
from monitor.models.alarm.series import Series
from monitor.models.alarm.state import Episode
from monitor.models.history.history import Entries
from monitor.models.history.recording import SEGMENT_STRIDE

_BLAMED = 5
# The chance that any value of a segment is blamed for a fall that they all share.
_WRONG_BLAME = 0.002
_MISSES_BORROWED = 2


@dataclass(frozen=True)
class Blame:
    segment: str
    value: str
    misses: int
    expected_misses: float


def note_levels(episode: Episode, kept: Series, series: Series, last: int, step: int) -> None:
    """Labels that are still to come are allowed for in the levels, and never in the counts.

    `kept` is the series without its earlier falls.
    """
    signal, stride = series.signal, series.stride
    look = series.look(np.array([(last + 1) // stride * stride - 1]))
    before = kept.entries.between(episode.reference_start // step, episode.reference_end // step)
    since = series.entries.between(episode.began // step, episode.end // step)
    earlier, later = (look.back_from(each, series.stride, -1)[1:] for each in (before, since))
    if not earlier[0].size or not later[0].size:
        return
    reference = Spans.of(signal, *earlier).labels.take(-1)
    usual, tally = reference.tally, Spans.of(signal, *later).tally(reference)[np.array(-1)]
    episode.errors = since.total(signal.error)
    # Of the errors seen, the share that the reference accounts for.
    usual_share = float(usual.errors / max(float(usual.rows), 1e-9))
    episode.expected_errors = (
        usual_share * float(tally.rows) * max(episode.errors, 1) / max(float(tally.errors), 1)
    )
    was, now = (Spans.of(RECALL, *each).labels.take(-1) for each in (earlier, later))
    weights = before.usual_weights(), since.usual_weights()
    if signal is PRECISION:
        episode.reference_level, episode.level = map(_precision, (was, now), weights)
    elif was.seen[1]:
        episode.reference_level = _share(
            was.rates[1] * weights[0][TP], was.rates[0] * weights[0][FN]
        )
        hits = tally.successes * was.rates[1] / was.success_rate
        episode.level = _share(hits * weights[1][TP], tally.errors * weights[1][FN])


def blame(
    episode: Episode, segment: str, names: list[str], entries: Entries, step: int
) -> list[Blame]:
    """The values with more of the misses than the others, among predictions of the same hours.

    Each is allowed its rate in the reference. The test is the log-rank test (Mantel 1966).
    """
    before = entries.between(episode.reference_start // step, episode.reference_end // step)
    since = entries.between(episode.began // step // SEGMENT_STRIDE * SEGMENT_STRIDE, 1 << 50)
    since = since.take((since.cell != FN) | (since.cohort >= episode.began // step))

    def by_value(found: Entries, rows: Array) -> Array:
        return np.bincount(found.value, rows, len(names))

    made, missed = (
        before.rows * (before.cell % STATES == WAITING),
        before.rows * (before.cell == FN),
    )
    if not len(since.rows) or not made.any():
        return []
    # A value that is new, or small, leans to the rate of them all.
    overall = (missed.sum() + 1 / 2) / made.sum()
    usual = by_value(before, missed) + _MISSES_BORROWED
    rate = usual / (by_value(before, made) + _MISSES_BORROWED / overall)
    hours = since.cohort // SEGMENT_STRIDE - since.cohort[0] // SEGMENT_STRIDE
    due = since.rows * (since.cell % STATES == WAITING) * rate[since.value]
    missed = since.rows * (since.cell == FN)
    each_hours = np.bincount(hours, missed)[hours]
    of_hour = np.maximum(np.bincount(hours, due)[hours], 1e-9)
    shared, misses = by_value(since, each_hours * due / of_hour), by_value(since, missed)
    rest = np.maximum(misses.sum() - shared, 0) / max(misses.sum(), 1)
    variance = shared * rest + (shared * rest) ** 2 * (1 / usual + 1 / (usual.sum() - usual + 1))
    needed = -NormalDist().inv_cdf(_WRONG_BLAME / max(int(np.count_nonzero(shared)), 1))
    stands_out = misses - shared > needed * np.sqrt(variance + 1)
    expected = shared * episode.expected_errors / max(misses.sum(), 1)
    return [
        Blame(segment, names[code], int(misses[code]), float(expected[code]))
        for code in np.argsort(expected - misses).tolist()
        if stands_out[code] and names[code]
    ][:_BLAMED]


def _precision(labels: LabelCounts, weights: Array) -> float | None:
    _, hits, false_positives, _ = labels.rates
    return _share(hits * weights[TP], false_positives * weights[FP])


def _share(right: Array, wrong: Array) -> float | None:
    return float(right / (right + wrong)) if right + wrong > 0 else None
