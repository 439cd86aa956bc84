"""Compares the predictions since some time with those before it, at the same ages.

A day-old prediction has shown only the labels that take under a day, so it is set against what
earlier predictions had shown after a day. That needs no model of the delay, and the share of
misses among the positives seen depends on neither traffic nor prevalence.
"""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.events import UNIT_WEIGHT
from monitor.models.alarm.cohorts import FN, FP, TN, TP, Cohorts

# The factors by which the odds of a miss might have changed, and the belief in each.
_FACTORS = np.array([1, 1.15, 1.5, 2.25, 4, 8])[:, None]
_BELIEF = np.array([0.04, 0.36, 0.24, 0.18, 0.18])
# Recall wobbles from hour to hour, so even heavy traffic is only so much evidence.
_MOST_POSITIVES_PER_STEP = 50
_LABELS_FOR_AN_ESTIMATE = 50
_STEPS_BETWEEN_LOOKS = 12
_MOST_LOOKS = 8
_PRIOR = 0.5
_TINY = 1e-9


@dataclass(frozen=True)
class Comparison:
    """Each field has one value for each time tried."""

    misses: Array
    hits: Array
    reference_recall: Array
    # The share of misses that the reference showed at the same ages, and the rows behind that.
    usual_share: Array
    reference_rows: Array
    # Hits that should have been labelled by now, going by how much was flagged.
    hits_overdue: Array
    # How many unflagged rows are labelled, as a multiple of the usual; 1 if within chance.
    audit_change: Array
    most_rows: Array

    @property
    def expected_misses(self) -> Array:
        return np.asarray(self.usual_share * (self.misses + self.hits))

    def tolerated_share(self, tolerance: float, audit_change: Array) -> Array:
        """The share of misses to expect if recall were lower than the reference by `tolerance`."""
        lowest = np.maximum(self.reference_recall - tolerance, _TINY)
        odds = _odds(self.usual_share) * _odds(self.reference_recall) / _odds(lowest) * audit_change
        return np.asarray(np.clip(odds / (1 + odds), _TINY, 1 - _TINY))

    def evidence_of_fall(self, tolerance: float) -> Array:
        """The log likelihood ratio. Doubt about the labels counts against a fall."""
        share = self.tolerated_share(tolerance, np.maximum(self.audit_change, 1))
        return self.evidence(share, self.hits + self.hits_overdue, _FACTORS)

    def evidence_of_rise(self) -> Array:
        return self.evidence(
            self.tolerated_share(0, np.minimum(self.audit_change, 1)), self.hits, 1 / _FACTORS
        )

    def is_within(self, tolerance: float, odds_needed: float) -> Array:
        """Doubt about the labels counts against a recovery."""
        share = self.tolerated_share(tolerance, np.minimum(self.audit_change, 1))
        is_sure = self.evidence(share, self.hits, _FACTORS) <= -np.log(odds_needed)
        return np.asarray(is_sure & (self.misses <= share * (self.misses + self.hits)))

    def evidence(self, share: Array, hits: Array, factor: Array) -> Array:
        """The reference's true share is unknown too, so each factor is given its best fit."""
        kept = np.minimum(1, self.most_rows / np.maximum(self.misses + hits, _TINY))
        misses, hits = self.misses * kept, hits * kept
        rows, before = np.maximum(misses + hits, _TINY), self.reference_rows
        misses_before = share * before
        total = misses + misses_before
        # With the table's margins and odds ratio fixed, its first cell is a quadratic's root.
        linear, constant = before - total + factor * (rows + total), factor * rows * total
        root = np.sqrt(np.maximum(linear**2 + 4 * (1 - factor) * constant, 0))
        fitted = 2 * constant / (linear + root)
        since = np.clip(fitted / rows, _TINY, 1 - _TINY)
        until = np.clip((total - fitted) / before, _TINY, 1 - _TINY)
        fit = misses * np.log(since) + hits * np.log1p(-since)
        fit += misses_before * np.log(until) + (before - misses_before) * np.log1p(-until)
        return np.asarray(np.logaddexp.reduce(fit[1:] - fit[0] + np.log(_BELIEF)[:, None]))


@dataclass(frozen=True)
class Early:
    """The hits and misses that the latest predictions should come to once all labels are in."""

    since: int
    hits: float
    misses: float


class History:
    """The cohorts that hold anything, each at its age when the labels' clock read `clock`."""

    def __init__(self, cohorts: Cohorts, clock: int, step: int, head_start: int = 0) -> None:
        """With a `head_start`, each is set against what others had shown that much younger."""
        self._step = step
        end = np.append(cohorts.start[1:], cohorts.end)
        held = np.flatnonzero(cohorts.predictions.any(axis=1) & (end <= clock + step))
        self.start, self.end = cohorts.start[held], end[held]
        self._predictions = cohorts.predictions[held]
        by_age = np.maximum(cohorts.labels[held].cumsum(axis=1), 0)
        # The last bucket of waits that all of a cohort's rows have lived through.
        lived, self._age = (
            np.clip(cohorts.wait_bucket(time - self.end) - 1, 0, by_age.shape[1] - 1)
            for time in (clock, clock - head_start)
        )
        self._seen = by_age[np.arange(len(held)), lived]
        self._labels_before = _before(by_age)
        self._predictions_before = _before(self._predictions)
        self._weight_before = _before(np.maximum(cohorts.weight[held], 0) / UNIT_WEIGHT)
        # Predictions, each counted by the share of its hits' or misses' labels that are due by now.
        made = self._predictions.sum(axis=1, keepdims=True)
        self._made_before = _before(made)
        self._due_before = _before(made * _share_due(by_age, lived)[lived])
        self.positives_before = self._labels_before[:, -1, FN] + self._labels_before[:, -1, TP]
        self.has_positives = self._seen[:, FN] + self._seen[:, TP] > 0

    def early(self, length: int, delay: int) -> Early | None:
        """At least the last `length` of predictions, and enough more to hold a fair few labels."""
        seen, labels = _after(self._seen), self._labels_before[-1, -1]
        if not len(seen) or not seen[0, FN] + seen[0, TP]:
            return None
        if self.end[-1] - self.end[0] < delay:
            # No cohort is old enough to show how many misses come late.
            return None
        since, every = np.arange(len(seen)), np.full(len(seen), len(seen))
        due = self._due(since, every)
        expected = labels * (self._due_before[-1] - self._due_before[:-1]) / self._due_before[-1]
        enough = (expected[:, [FN, TP]] >= _LABELS_FOR_AN_ESTIMATE).all(axis=1)
        first = max(np.flatnonzero(enough & (self.start <= self.end[-1] - length)), default=0)
        by_side = seen[first].reshape(2, 2).sum(axis=1)
        if (self._predictions[first:].any(axis=0) & (by_side == 0)).any():
            return None
        final = seen[first] / due[first] * self._weight_before[-1] / np.maximum(labels, 1)
        found = Early(int(self.start[first]), float(final[TP]), float(final[FN]))
        return found if found.hits + found.misses else None

    def _due(self, first: Array, until: Array) -> Array:
        """By cell, the share of a range of cohorts' labels that should have come."""
        made = self._made_before[until] - self._made_before[first]
        return np.asarray(
            np.maximum((self._due_before[until] - self._due_before[first]) / made, _TINY)
        )

    def compare(self, first: Array, until: Array, since: Array) -> Comparison:
        """Cohorts from `since` on against those from `first` up to `until`, for many such."""
        seen = _after(self._seen)[since]
        reference = self._labels_before[until] - self._labels_before[first]
        predicted = self._predictions_before[until] - self._predictions_before[first]
        # Positives seen, then unflagged and flagged predictions, by the age that they have reached.
        by_age = np.zeros((len(self._age), reference.shape[1], 3))
        by_age[np.arange(len(self._age)), self._age] = np.column_stack(
            [self._seen[:, FN] + self._seen[:, TP] + _TINY, self._predictions]
        )
        positives, unflagged, flagged = np.moveaxis(_after(by_age)[since], 2, 0)
        mix = positives / positives.sum(axis=1, keepdims=True)
        rows = reference[..., FN] + reference[..., TP] + 2 * _PRIOR

        def usual(cell: int, made: Array) -> Array:
            total = (made * reference[..., cell]).sum(axis=1)
            return np.asarray(total / np.maximum(predicted[:, cell // 2], 1))

        usual_hits, usual_flagged = usual(TP, flagged), usual(TP, flagged) + usual(FP, flagged)
        shortfall = -np.minimum(_beyond_chance(seen[:, TP] + seen[:, FP], usual_flagged), 0)
        # A true fall also adds labelled misses, so only a change that negatives share counts.
        usual_negatives = usual(TN, unflagged)
        by_negatives, by_all = (
            _beyond_chance(count, usual_count) / (usual_count + 1)
            for count, usual_count in (
                (seen[:, TN], usual_negatives),
                (seen[:, TN] + seen[:, FN], usual_negatives + usual(FN, unflagged)),
            )
        )
        weight = (self._weight_before[until] - self._weight_before[first]) / self._due(first, until)
        prior = _PRIOR * (weight[:, TP] + weight[:, FN] + _TINY) / rows[:, -1]
        per_ms = _MOST_POSITIVES_PER_STEP / self._step
        return Comparison(
            misses=seen[:, FN],
            hits=seen[:, TP],
            reference_recall=(weight[:, TP] + prior) / (weight[:, TP] + weight[:, FN] + 2 * prior),
            usual_share=(mix * (reference[..., FN] + _PRIOR) / rows).sum(axis=1),
            reference_rows=np.minimum(
                (mix * rows).sum(axis=1),
                np.maximum(self.start[until] - self.start[first], self._step) * per_ms,
            ),
            hits_overdue=shortfall * usual_hits / np.maximum(usual_flagged, _TINY),
            audit_change=1 + np.clip(by_negatives, np.minimum(by_all, 0), np.maximum(by_all, 0)),
            most_rows=(self.end[-1] - self.end[since - 1]) * per_ms,
        )


def early_estimate(cohorts: Cohorts, now: int, step: int, length: int, delay: int) -> Early | None:
    """Averaged over the gap before the latest batch of misses.

    A batched label's wait is kept as if it had been ready when the gap began. So the latest
    cohorts look too complete at one end of the gap, and too empty at the other.
    """
    gap = int(cohorts.latest_silence[FN])
    clock = min(now, cohorts.misses_known_through(step))
    looks = min(gap // (_STEPS_BETWEEN_LOOKS * step) + 1, _MOST_LOOKS)
    clocks = (clock - gap * (2 * n + 1) // (2 * looks) for n in range(looks))
    found = [each for at in clocks if (each := History(cohorts, at, step).early(length, delay))]
    if len(found) < looks:
        return None
    hits, misses = np.mean([(each.hits, each.misses) for each in found], axis=0).tolist()
    return Early(min(each.since for each in found), hits, misses)


def _share_due(by_age: Array, age: Array) -> Array:
    """By age and cell, the share of labels that have come, chained from one age to the next."""
    lived = (age[:, None] > np.arange(by_age.shape[1] - 1))[..., None]
    earlier, later = ((each * lived).sum(axis=0) for each in (by_age[:, :-1], by_age[:, 1:]))
    kept = np.minimum((earlier + _TINY) / (later + _TINY), 1)
    return np.concatenate([kept[::-1].cumprod(axis=0)[::-1], np.ones((1, 4))])


def _odds(share: Array) -> Array:
    return np.asarray(share / np.maximum(1 - share, _TINY))


def _before(table: Array) -> Array:
    """Row n is the sum of the rows before n."""
    return np.concatenate([np.zeros((1, *table.shape[1:])), table.cumsum(axis=0)])


def _after(table: Array) -> Array:
    """Row n is the sum of the rows from n on."""
    return np.asarray(table[::-1].cumsum(axis=0)[::-1])


def _beyond_chance(count: Array, usual: Array) -> Array:
    """The difference, or 0 if it is within three standard deviations."""
    return np.asarray((count - usual) * (np.abs(count - usual) > 3 * np.sqrt(usual + 1)))
