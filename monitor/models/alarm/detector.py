"""Finds the step at which a series' error share has risen, and the step at which it is back."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from monitor.domain.arrays import Array
from monitor.models.alarm.blocks import Blocks
from monitor.models.alarm.comparison import RECALL, ErrorTally, LabelCounts, Spans, angle
from monitor.models.alarm.series import Series, tolerated
from monitor.models.alarm.speed import are_only_sooner
from monitor.models.alarm.wobble import MEMORY, Wobble
from monitor.models.history.history import PERIOD, STEPS_A_DAY

_FEWEST_IN_A_SPAN = 10
# Past rises are learned from every fifth step, which in time visits each hour of the day and week.
_LEARNED_EVERY = 5
# The spans overlap, and are looked at each step. That comes to about this many separate tests.
_TESTS_IN_A_SPAN = 10
# In standard deviations.
_LATER_PART, _EARLIER_PART, _STANDS_OUT, _SURE, _HAS_RISEN = 2, 1.5, 2.5, 3, 3.5
# When every value's odds of an error rise this much, some value always seems the worst.
_SHARED_RISE, _STANDS_OUT_THEN = 1.5, 4.5
# No wobble excuses a span this far down: in angle, as from 0.9 to 0.36.
_COLLAPSE = 1.2
# An alarm that soon cleared was likely false, so each one in memory asks this much more.
_FOR_A_BRIEF_ALARM, _MOST_BRIEF_ALARMS = 0.3, 5
_SHARE_OF_THE_FALL = 1 / 6
# The longer it has been down, the longer it must be back.
_HELD_FOR_ONE_IN = 5
_BATCHES_TO_LEARN = 5
_NEARLY_ALL_LABELLED = 0.01


@dataclass(frozen=True)
class FiringRules:
    tolerance: float
    # The mean number of steps between this series' false alarms.
    false_alarm_every: float
    # How many errors and successes a reference needs.
    fewest: float
    # By cell, the usual weight of a row.
    weights: Array
    # The steps in which any error became known, and those in which the feed was also up to date.
    error_steps: Array
    caught_up_steps: Array
    # The steps in which its brief alarms cleared.
    brief_alarms: tuple[int, ...] = ()


@dataclass(frozen=True)
class Fall:
    """In steps. The reference runs from its first up to its second."""

    fired: int
    began: int
    reference: tuple[int, int]


class _Spans:
    """Each tested span at each of some steps, beside the cohorts just before it."""

    def __init__(self, series: Series, steps: Array, fewest: float) -> None:
        self.look, self._fewest = series.look(steps), fewest
        self.spans, self.before = self.look.spans_and_references()
        self.sudden = self.tally(self.before)
        self.usable = self.has_enough(self.sudden, self.before.tally)

    def tally(self, reference: LabelCounts) -> ErrorTally:
        """More errors are to be expected when more of their side is labelled."""
        tally = self.spans.tally(reference)
        more = np.maximum(self.spans.review_change(reference)[0], 1)
        return ErrorTally(tally.errors / more, tally.successes)

    def has_enough(self, tally: ErrorTally, usual: ErrorTally) -> Array:
        return np.asarray((tally.rows >= _FEWEST_IN_A_SPAN) & (usual.rows >= self._fewest))


class Detector:
    """Judges each step from `first` to `last` by what was known at its end."""

    def __init__(
        self, series: Series, rules: FiringRules, first: int, last: int, fall: Fall | None
    ) -> None:
        """`fall` is the one that is firing, which must not be learned as wobble."""
        self.fall, self._series, self._rules = fall, series, rules
        self._steps = np.arange(first, last + 1, series.stride)
        self._judged = judged = _Spans(series, self._steps, rules.fewest)
        self._look, self._before = judged.look, judged.before
        self._lengths = self._look.lengths[self._look.tested]
        # At the last step.
        self.has_reference = bool((self._before.tally.rows[:, -1] >= rules.fewest).any())
        self.is_armed = bool(judged.usable[:, -1].any())

    @cached_property
    def _wobble(self) -> Wobble:
        """Most of the work, and most steps have no rise to need it for."""
        series, stride, first = self._series, self._series.stride, int(self._steps[0])
        earliest = max(first - MEMORY, int(series.entries.cohort.min(initial=first)))
        past = np.arange(earliest // stride * stride + stride - 1, first, stride)
        apart = _LEARNED_EVERY if stride == 1 else stride
        steps = np.append(past := past[(past + 1) % apart == 0], self._steps)
        seen = _Spans(series, steps, self._rules.fewest) if len(past) else self._judged
        tally, usual = seen.sudden, seen.before.tally
        is_learned = seen.usable & ((steps + 1) % apart == 0)
        return Wobble(
            steps,
            self._lengths,
            angle(tally.share) - angle(usual.share),
            tally.variance + usual.variance,
            is_learned & (steps < self.fall.began) if self.fall else is_learned,
            apart,
            usual.share,
            slice(len(past), None),
        )

    def find_fall(self) -> Fall | None:
        """A sudden one is against the cohorts just before, and a slow one against the best ever."""
        look = self._look
        best, best_start = look.best_period(self._series.entries, self._rules.fewest)
        sudden = self._evidence(self._before, self._judged.sudden, self._lengths > 0)
        slow = np.full_like(sudden, -np.inf)
        if best.seen.any():
            slow = self._evidence(best, self._judged.tally(best), self._lengths >= PERIOD // 2)
        if not (np.maximum(sudden, slow) > 0).any():
            return None
        sudden[self._holds_early_batch()] = -np.inf
        if whole := self._series.whole:
            others, before = look.of_other_values()
            their_best, _ = look.best_period(
                whole.other_than(self._series.entries), self._rules.fewest
            )
            sudden[~self._stands_out(self._before, others, before)] = -np.inf
            slow[~self._stands_out(best, others, their_best)] = -np.inf
        for at in np.flatnonzero((np.maximum(sudden, slow) > 0).any(axis=0)).tolist():
            if sudden[:, at].max() <= 0:
                return self._slow_fall(best, best_start, at)
            fall = self._sudden_fall(int(sudden[:, at].argmax()), at)
            is_of_misses = self._series.signal is RECALL and not whole
            if not (
                is_of_misses
                and are_only_sooner(self._series.entries, fall.reference, fall.began, fall.fired)
            ):
                return fall
        return None

    def _sudden_fall(self, span: int, at: int) -> Fall:
        look, step, length = self._look, int(self._steps[at]), int(self._lengths[span])
        start = step + 1 - int(look.lengths[look.reference_ends[span]])
        # The start that is found must leave a reference, also to a young model.
        born = max(start, int(self._series.entries.cohort[0]))
        earliest = max(step + 1 - max(2 * length, STEPS_A_DAY), (born + step + 1 - length) // 2 + 1)
        began = self._likeliest_start(self._before.take(span, at), earliest, at)
        return Fall(step, began, (start, began))

    def _slow_fall(self, best: LabelCounts, best_start: Array, at: int) -> Fall:
        step = int(self._steps[at])
        start = int(best_start[at])
        began = self._likeliest_start(best.take(0, at), start + PERIOD, at)
        return Fall(step, began, (start, start + PERIOD))

    def find_recovery(self, fall: Fall) -> tuple[int, int] | None:
        """The step at which it is back, and the first cohort that was good again."""
        series, rules, look, steps = self._series, self._rules, self._look, self._steps
        reference = look.fixed(series.entries.between(*fall.reference))
        seen = series.without([(0, fall.began)]).look(steps).blocks.seen
        spans, fallen = look.spans_and_references(
            Blocks(seen, look.blocks.due, look.blocks.due_at_end)
        )
        tally = spans.tally(reference)
        tally = ErrorTally(
            tally.errors, tally.successes * np.minimum(spans.review_change(reference)[1], 1)
        )
        limit = tolerated(series.signal, reference, rules.weights, rules.tolerance)
        level, usual = fallen.tally, reference.tally.share
        has_risen = (
            -tally.sigmas_over(level.share, self._wobble.variance + level.variance) > _HAS_RISEN
        )
        # To be sure of "within the tolerance" would take for ever, so a little short of it will do.
        leeway = angle(limit) - angle(usual) + np.sqrt(self._wobble.variance)
        leeway += _SHARE_OF_THE_FALL * np.maximum(angle(level.share) - angle(usual), 0)
        is_near = angle(tally.share) + _SURE * np.sqrt(tally.variance) < angle(limit) + leeway
        lasted = steps - fall.began
        has_held = self._lengths[:, None] >= np.minimum(lasted / _HELD_FOR_ONE_IN, PERIOD)
        # Later labels can also show that there never was a fall.
        covers_it = self._lengths[:, None] >= np.minimum(lasted + 1, PERIOD)
        back = (tally.share <= limit) & (covers_it | (has_risen & is_near & has_held))
        # A lack of errors may be a late batch or a broken feed, unless too few rows could hide any.
        made = seen[series.signal.error_side].cumsum(axis=0)[look.tested]
        hidden = made - spans.labels.seen[0] - spans.labels.seen[3]
        arrives = np.isin(steps // series.stride, rules.caught_up_steps // series.stride)
        back &= arrives | (hidden <= _NEARLY_ALL_LABELLED * tally.successes)
        back &= tally.rows >= _FEWEST_IN_A_SPAN
        if not back.any():
            return None
        at = int(back.any(axis=0).argmax())
        step, span = int(steps[at]), np.flatnonzero(back[:, at])[-1]
        return step, max(step + 1 - int(self._lengths[span]), fall.began)

    def _evidence(self, reference: LabelCounts, tally: ErrorTally, tested: Array) -> Array:
        """By how many standard deviations each span is past what would fire, where any is."""
        rules, usual = self._rules, reference.tally
        limit = tolerated(self._series.signal, reference, rules.weights, rules.tolerance)
        counts = tested[:, None] & self._judged.has_enough(tally, usual) & self._lasts(tally, limit)
        if not counts.any():
            return np.full(counts.shape, -np.inf)
        chance = self._judged.spans.chance_of_rise(tally, limit) + usual.variance
        rise = angle(tally.share) - angle(limit)
        allowed = np.minimum(self._lengths / rules.false_alarm_every / _TESTS_IN_A_SPAN, 0.01)
        needed = -np.array([NormalDist().inv_cdf(each) for each in allowed])[:, None]
        # Wobble can only make a rise less unusual than chance alone does.
        if not (counts := counts & (rise / np.sqrt(chance) > needed)).any():
            return np.full(counts.shape, -np.inf)
        collapse = (rise - _COLLAPSE) / np.sqrt(chance)
        sigmas = np.maximum(self._wobble.sigmas(rise, chance), collapse)
        ago = self._steps - np.array(rules.brief_alarms)[:, None]
        brief = np.minimum(((ago > 0) & (ago < MEMORY)).sum(axis=0), _MOST_BRIEF_ALARMS)
        return np.where(counts, sigmas - needed - _FOR_A_BRIEF_ALARM * brief, -np.inf)

    def _holds_early_batch(self) -> Array:
        """Whether each span holds one of the first few batches of errors, and little else.

        A batch makes young cohorts look too complete. In time that is learned as wobble.
        """
        born = int(self._series.entries.cohort[0])
        came = self._rules.error_steps[self._rules.error_steps >= born]
        silences, lengths = np.diff(came, prepend=born), self._lengths[:, None]
        holds = np.zeros((len(lengths), len(self._steps)), bool)
        for n in np.flatnonzero(silences * _BATCHES_TO_LEARN > came - born + _BATCHES_TO_LEARN):
            age = self._steps - came[n]
            holds |= (age >= 0) & (age < lengths) & (lengths < 2 * silences[n])
        return holds

    def _lasts(self, tally: ErrorTally, limit: Array) -> Array:
        """Whether the rise shows in both parts of each span, and so is no single burst."""
        later = tally[np.maximum(self._lengths.searchsorted(self._lengths * 0.67, "right") - 1, 0)]
        lasts = later.sigmas_over(limit) > _LATER_PART
        lasts[1:] &= (tally - later).sigmas_over(limit)[1:] > _EARLIER_PART
        return np.asarray(lasts)

    def _stands_out(self, reference: LabelCounts, others: Spans, theirs: LabelCounts) -> Array:
        """Whether a segment value's odds of an error rose by more than the other values' did."""
        now = others.tally(theirs)
        rise = np.where(now.rows >= _FEWEST_IN_A_SPAN, now.odds / theirs.tally.odds, 1)
        odds = reference.tally.odds * np.maximum(rise, 1)
        tally = self._judged.tally(reference)
        sigmas = tally.sigmas_over(odds / (1 + odds), self._wobble.variance)
        return np.asarray(sigmas > np.where(rise > _SHARED_RISE, _STANDS_OUT_THEN, _STANDS_OUT))

    def _likeliest_start(self, reference: LabelCounts, earliest: int, at: int) -> int:
        """The change point whose errors since have the highest binomial likelihood ratio."""
        series = self._series
        entries = series.entries.between(earliest, int(self._steps[at]) + 1)
        starts, seen, due = self._look.back_from(entries, series.stride, at)
        tally, usual = Spans.of(series.signal, seen, due).tally(reference), reference.tally.share
        ratio = tally.errors * np.log(tally.share / usual)
        ratio += tally.successes * np.log((1 - tally.share) / (1 - usual))
        return int(starts[np.where(tally.share > usual, ratio, -np.inf).argmax()])
