"""Recall and precision for the latest predictions, from the labels that have come so far.

Each cell is scaled up by the share of its labels that is due. The bounds are sized by how far the
same estimate was out at earlier steps, once their labels were in, as epidemic nowcasts do it.
"""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import CELLS, FN, FP, STATES, TP, WAITING
from monitor.domain.ratios import Z_95
from monitor.models.alarm.comparison import ErrorTally, angle
from monitor.models.history.history import AGES, PERIOD, UNTIMED, Entries
from monitor.models.history.triangle import Blocks, Triangle

_LABELS_FOR_AN_ESTIMATE = 50
# Before any labels are all in, it is the only recall there is, so it rests on more.
_LABELS_WITH_NO_DELAY = 400
_PAST_ESTIMATES_EVERY = 5
# How many past errors the allowance below is worth, and that allowance as a multiple of chance.
_ASSUMED_ERRORS, _ASSUMED_VARIANCE = 3, 2
# Hits and misses share one delay unless their waits differ by this many standard deviations.
_WAITS_DIFFER = 2.5


@dataclass(frozen=True)
class Estimate:
    """The cases that are expected to be right and wrong in the end."""

    right: float
    wrong: float
    # Of the share's angle, and widened for how few past errors it rests on.
    variance: float

    @property
    def share(self) -> float:
        return self.right / (self.right + self.wrong)

    @property
    def bounds(self) -> Array:
        ends = angle(np.array(self.share)) + Z_95 * np.sqrt(self.variance) * np.array([-1, 1])
        return np.asarray(np.sin(ends.clip(0, np.pi) / 2) ** 2)

    def __add__(self, other: "Estimate") -> "Estimate":
        one, two = self.right + self.wrong, other.right + other.wrong
        variance = (one**2 * self.variance + two**2 * other.variance) / (one + two) ** 2
        return Estimate(self.right + other.right, self.wrong + other.wrong, variance)


@dataclass(frozen=True)
class Early:
    since: int
    recall: Estimate | None
    precision: Estimate | None


def early_estimates(
    entries: Entries, step: int, last: int, length: int, delay: int | None
) -> Early | None:
    """As of the step `last`, over at least `length`. With no `delay`, slow labels are unseen."""
    if not len(entries.cohort) or entries.cohort[0] > last:
        return None
    settled = last - (delay or 0) // step - 1
    past = np.arange(
        settled,
        max(settled - 3 * PERIOD, int(entries.cohort[0]) + (delay or 0) // step),
        -_PAST_ESTIMATES_EVERY,
    )
    steps = np.append(past[::-1] if delay is not None else past[:0], last)
    triangle = Triangle(entries, int(steps[0]), last)
    blocks = triangle.at(steps)
    seen = blocks.seen.cumsum(axis=1)
    wanted = _LABELS_WITH_NO_DELAY if delay is None else _LABELS_FOR_AN_ESTIMATE
    is_enough = (seen[[FN, TP], :, -1] >= wanted).all(axis=0)
    span = int(np.append(is_enough & (triangle.spans * step >= length), True).argmax())
    span = min(
        span,
        len(triangle.spans) - 1,
        int(triangle.spans.searchsorted(last - entries.cohort[0] + 1)),
    )
    width = int(triangle.spans[span])
    by_side = seen[:, span, -1].reshape(CELLS)
    if ((by_side[:, WAITING] > 0) & ~by_side[:, :WAITING].any(axis=1)).any():
        return None
    weights = entries.between(last + 1 - width, last + 1).usual_weights()

    def estimate(wrong: int) -> Estimate | None:
        if delay is None and not _share_one_delay(entries, wrong):
            return None
        cells = [wrong, TP]
        found = seen[cells, span] / _due(blocks, span)[cells if delay is not None else [TP, TP]]
        if not found[:, -1].any() or (wrong == FP and not entries.total(FP)):
            return None
        final = _final(entries, cells, steps[:-1], width) / _matured(
            blocks, triangle, cells, last - steps[:-1]
        )
        return _with_errors(
            seen[cells, span], found * weights[cells, None], final * weights[cells, None], width
        )

    recall, precision = estimate(FN), estimate(FP)
    since = max(last + 1 - width, int(entries.cohort[0])) * step
    return Early(since, recall, precision) if recall or precision else None


def _due(blocks: Blocks, span: int) -> Array:
    """By [cell, step], the share due over a span's predictions."""
    made = blocks.seen[WAITING::STATES, : span + 1].sum(axis=0) + 1e-9
    return np.asarray((blocks.due[:, : span + 1] * made).sum(axis=1) / made.sum(axis=0))


def _final(entries: Entries, cells: list[int], ends: Array, width: int) -> Array:
    """By [cell, end], the labels that the span ending there has by now."""
    stop, start = (entries.cohort.searchsorted(each, "right") for each in (ends, ends - width))
    so_far = np.array(
        [np.append(0, (entries.rows * (entries.cell == cell)).cumsum()) for cell in cells]
    )
    return np.asarray(so_far[:, stop] - so_far[:, start])


def _matured(blocks: Blocks, triangle: Triangle, cells: list[int], ages: Array) -> Array:
    return np.array(
        [np.interp(ages, triangle.spans, blocks.due_at_end[cell, :, -1]) for cell in cells]
    )


def _with_errors(seen: Array, found: Array, final: Array, width: int) -> Estimate:
    """Each has wrong and then right cases, by step. The last step is now, and has no final."""
    wrong = ErrorTally(*(found * seen.sum(axis=0) / np.maximum(found.sum(axis=0), 1e-9))).share
    # By the delta method, from the Poisson noise of the two counts.
    chance = wrong * (1 - wrong) * (1 / (seen + 1 / 2)).sum(axis=0)
    usable = final.sum(axis=0) > 0
    errors = angle(wrong[:-1][usable]) - angle(final[0, usable] / final[:, usable].sum(axis=0))
    separate = len(errors) * _PAST_ESTIMATES_EVERY / max(width, 24)
    past = separate * (np.mean(errors**2) if len(errors) else 0)
    freedom = separate + _ASSUMED_ERRORS
    variance = max((past + _ASSUMED_ERRORS * _ASSUMED_VARIANCE * chance[-1]) / freedom, chance[-1])
    # Student's t is about this much wider at 95%.
    return Estimate(
        float(found[1, -1]), float(found[0, -1]), float(variance * (1 + 2.6 / (freedom + 3)))
    )


def _share_one_delay(entries: Entries, wrong: int) -> bool:
    """Whether that cell's waits and the hits' look alike, by the mean of their logarithms."""
    means, variances = [], []
    for cell in (wrong, TP):
        own = entries.take((entries.cell == cell) & (entries.rows > 0) & (entries.bucket < UNTIMED))
        if own.rows.sum() < _LABELS_FOR_AN_ESTIMATE or not AGES.take(own.bucket).any():
            return False
        waits = np.log1p(AGES.take(own.bucket))
        means.append(np.average(waits, weights=own.rows))
        variances.append(np.average((waits - means[-1]) ** 2, weights=own.rows) / own.rows.sum())
    return bool(abs(means[0] - means[1]) <= max(_WAITS_DIFFER * np.sqrt(sum(variances)), 0.02))
