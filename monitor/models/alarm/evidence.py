"""The figures that go with an alarm, for a person to check by hand."""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import FN, FP, TP
from monitor.models.alarm.comparison import PRECISION, RECALL, LabelCounts, Spans
from monitor.models.alarm.series import Look, Series
from monitor.models.alarm.state import Episode
from monitor.models.history.history import Entries

_BLAMED = 5
_STANDS_OUT = 3
# Should the reference have no misses at all, they are expected where its hits were.
_WORTH_OF_A_HIT = 1e-3


@dataclass(frozen=True)
class Blame:
    segment: str
    value: str
    misses: int
    expected_misses: float


def cohorts_of(episode: Episode, entries: Entries, step: int) -> tuple[Entries, Entries]:
    """Its reference, and the predictions since it began."""
    end = (
        episode.recovered
        if episode.recovered and episode.recovered > episode.began
        else episode.cleared
    )
    return (
        entries.between(episode.reference_start // step, episode.reference_end // step),
        entries.between(episode.began // step, (end or 1 << 50) // step),
    )


def note_levels(
    episode: Episode, series: Series, look: Look, before: Entries, since: Entries
) -> None:
    """Labels that are still to come are allowed for in the levels, and never in the counts."""
    signal = series.signal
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
    """The values whose share of the misses has grown beyond chance. Worst first."""
    before, since = cohorts_of(episode, entries, step)

    def by_value(found: Entries, cell: int) -> Array:
        return np.bincount(found.value, found.rows * (found.cell == cell), len(names))

    usual, misses = (
        by_value(before, FN) + _WORTH_OF_A_HIT * by_value(before, TP),
        by_value(since, FN),
    )
    if usual.sum() <= 0 or misses.sum() <= 0:
        return []
    pooled = (usual + misses) / (usual.sum() + misses.sum())
    chance = np.sqrt(pooled * (1 - pooled) * (1 / misses.sum() + 1 / usual.sum()))
    usual /= usual.sum()
    expected = usual * episode.expected_errors
    stands_out = misses / misses.sum() - usual > _STANDS_OUT * chance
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
