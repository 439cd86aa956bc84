"""Finds the step at which the share of predictions that is flagged has fallen. It needs no labels.

Each span is set against the same clock hours of the weeks before it, in log odds: near 0, angles
would make even no flags at all seem only a few wobbles away. The difference is explained partly by
chance, which is binomial, and partly by the model's own wobble, which is Student's t. Its surprise
is minus the log likelihood of the likeliest such explanation. Lengths are in steps.
"""

from functools import cached_property

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import STATES, WAITING, WAITING_FLAGGED
from monitor.models.alarm.detector import Fall, FiringRules
from monitor.models.alarm.series import Series
from monitor.models.alarm.state import Episode
from monitor.models.alarm.wobble import MEMORY
from monitor.models.history.history import PERIOD, STEPS_A_DAY, Entries

_SPANS = np.array([1, 2, 4, 8, 16, 24, 48, 96])
_DAYS, _WEEK = PERIOD // STEPS_A_DAY, 7
# A smaller change of the odds is not worth a page.
_LEAST = np.log(2)
# A new model is taken to wobble by this much, which is worth so many days of its own history.
_YOUNG_WOBBLE, _YOUNG_DAYS = 0.5, 3
_FREEDOM = 24
_LEARNED_EVERY = 5
# The log likelihood ratio for the usual odds, against half of them, that ends a fall.
_BACK = 5
# How many flags the whole reference's share is worth, beside an hour's or a weekday's own.
_FLAGS_FOR_A_RHYTHM = 20


class FlagDetector:
    """Judges each step from `first` to `last` by the predictions made up to its end."""

    def __init__(
        self, series: Series, rules: FiringRules, first: int, last: int, fall: Fall | None
    ) -> None:
        self.fall, self._series = fall, series
        self._steps = np.arange(first, last + 1, series.stride)
        self._needed = np.log(rules.false_alarm_every)
        self._lengths = np.unique(-(-_SPANS // series.stride) * series.stride)[:, None]
        self._origin, self._stop = first - MEMORY - 2 * PERIOD, last + 1
        self._own = self._so_far(series.entries)

    @property
    def is_armed(self) -> bool:
        """Whether no flags at all would be seen, at the last step."""
        _, made, usual, _ = self._compared(self._steps[-1:])
        return bool((_deviance(0 * made, made, usual - _LEAST) > self._needed).any())

    @property
    def is_flooded(self) -> bool:
        return bool((self._surprise(self._steps[-1:], 1) > self._needed).any())

    def find_fall(self) -> Fall | None:
        surprise = self._surprise(self._steps, -1)
        if not (fired := (surprise > self._needed).any(axis=0)).any():
            return None
        at = int(fired.argmax())
        step, length = int(self._steps[at]), int(self._lengths[surprise[:, at].argmax(), 0])
        earliest = step + 1 - 2 * length
        # The change point whose flags since have the highest likelihood ratio.
        flags, made, expected = _against(self._series, (earliest - PERIOD, earliest), step + 1)
        flags, made, expected = (each[::-1].cumsum() for each in (flags, made, expected))
        ratio = _deviance(flags, made, _log_odds(expected, made)) * (flags < expected)
        began = (step - int(ratio.argmax())) // self._series.stride * self._series.stride
        return Fall(step, began, (began - PERIOD, began))

    def find_recovery(self, fall: Fall) -> tuple[int, int] | None:
        """By Page's (1954) CUSUM. Returns the step, and the first cohort that was good again."""
        flags, made, expected = _against(self._series, fall.reference, self._stop)
        share = expected / np.maximum(made, 1)
        so_far = np.append(0, (flags * _LEAST + made * np.log1p(-share / 2)).cumsum())
        steps = self._steps[self._steps > fall.fired]
        lowest = np.minimum.accumulate(so_far[fall.fired + 1 - fall.reference[1] :])
        back = so_far[steps + 1 - fall.reference[1]] - lowest[steps - fall.fired] > _BACK
        if not back.any():
            return None
        step = int(steps[back.argmax()])
        return step, step + 1 - int(so_far[step + 1 - fall.reference[1] :: -1].argmin())

    @staticmethod
    def note_evidence(episode: Episode, kept: Series, series: Series, last: int, step: int) -> None:
        reference = episode.reference_start // step, episode.began // step
        flags, made, expected = (
            float(each.sum())
            for each in _against(series, reference, min(episode.end // step, last + 1), kept)
        )
        episode.errors, episode.expected_errors = int(flags), expected
        episode.predictions = int(made)
        episode.reference_level, episode.level = expected / max(made, 1), flags / max(made, 1)

    def _surprise(self, steps: Array, sign: int) -> Array:
        """By [span, step], for a change in one direction."""
        flags, made, usual, unsure = self._compared(steps, sign)
        change, surprise = sign * (_log_odds(flags, made) - usual), np.zeros(made.shape)
        # Wobble can only make a change less surprising than chance alone does.
        at = (change > _LEAST) & (_deviance(flags, made, usual + sign * _LEAST) > self._needed)
        if at.any():
            wobble = (self._wobble(steps) + unsure)[at, None]
            shift = np.linspace(_LEAST, change[at], 25, axis=1)
            by_chance = _deviance(flags[at, None], made[at, None], usual[at, None] + sign * shift)
            by_wobble = (_FREEDOM + 1) / 2 * np.log1p((shift - _LEAST) ** 2 / wobble / _FREEDOM)
            surprise[at] = (by_chance + by_wobble).min(axis=1)
        return surprise

    def _compared(self, steps: Array, sign: int = -1) -> tuple[Array, Array, Array, Array]:
        """By [span, step]: flags, predictions, the usual log odds, and the variance of those.

        A span that cannot be compared has no predictions.
        """
        flags, made = self._between(self._own, steps)
        teacher = self._others if self._series.is_release else self._own
        usual, unsure = self._usual(teacher, steps, sign)
        if self._series.whole:
            # What the other values did at the same time is the model's change, and not this one's.
            their_flags, their_made = self._between(self._others, steps)
            theirs = _log_odds(their_flags, their_made) - self._usual(self._others, steps, sign)[0]
            usual, made = usual + sign * (sign * theirs).clip(0), made * (their_made > 0)
        is_known = np.isfinite(unsure) & (made > 0)
        return flags * is_known, made * is_known, usual, unsure

    def _usual(self, so_far: Array, steps: Array, sign: int) -> tuple[Array, Array]:
        """Over the same hours of every day, or of the same weekday if that is nearer the change."""
        back = np.arange(_DAYS)[:, None, None] - (-self._lengths // STEPS_A_DAY)
        past = self._between(so_far, steps - STEPS_A_DAY * back)
        daily, weekly = past.sum(axis=1), (past * (back % _WEEK == 0)).sum(axis=1)
        # The weekday is taken at two standard deviations towards the other days.
        of_weekday = _log_odds(*weekly) - sign * 2 * np.sqrt(_chance(*weekly))
        usual = _log_odds(*daily)
        usual += sign * (sign * (of_weekday - usual)).clip(0) * (weekly[1] > 0)
        return usual, np.where((past[1] > 0).sum(axis=0) >= 2, _chance(*daily), np.inf)

    def _wobble(self, steps: Array) -> Array:
        """How far earlier spans moved beyond chance. Precise ones count most."""
        apart = _LEARNED_EVERY if self._series.stride == 1 else self._series.stride
        past = np.arange((steps[0] - MEMORY) // apart * apart + apart - 1, steps[-1], apart)
        flags, made, usual, _ = self._compared(past := past[past > self._origin + PERIOD])
        chance = _chance(flags, made)
        weight = apart * ((made > 0) & (chance < 1)) / (chance + _YOUNG_WOBBLE**2) ** 2
        moved = (_log_odds(flags, made) - usual) ** 2 - chance
        sums = np.pad(np.array([weight * moved, weight]).cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        new, old = (past.searchsorted(steps - each, "right") for each in (self._lengths, MEMORY))
        moved, weight = np.take_along_axis(sums, new[None], 2) - sums[..., old]
        young = STEPS_A_DAY * _YOUNG_DAYS / _YOUNG_WOBBLE**4
        return np.asarray(((moved + young * _YOUNG_WOBBLE**2) / (weight + young)).clip(0))

    @cached_property
    def _others(self) -> Array:
        assert self._series.whole
        return np.asarray((self._so_far(self._series.whole.entries) - self._own).clip(0))

    def _so_far(self, entries: Entries) -> Array:
        return np.pad(_by_step(entries, self._origin, self._stop).cumsum(axis=1), ((0, 0), (1, 0)))

    def _between(self, so_far: Array, ends: Array) -> Array:
        """The flags and the predictions in each span that ends at some steps."""
        start, stop = np.broadcast_arrays(
            ends + 1 - self._origin - self._lengths, ends + 1 - self._origin
        )
        return np.asarray(so_far.take(stop, 1, mode="clip") - so_far.take(start, 1, mode="clip"))


def _against(
    series: Series, reference: tuple[int, int], stop: int, kept: Series | None = None
) -> tuple[Array, Array, Array]:
    """By step after a reference: flags, predictions, and the flags that its rhythm would give."""
    teacher = (kept or series).entries
    if series.is_release and series.whole:
        teacher = series.whole.entries
    flags, made = _by_step(teacher, *reference)
    share = (flags.sum() + 1 / 2) / (made.sum() + 1)
    hours, expected = np.arange(reference[0], max(stop, reference[1])), share
    for group in (hours % STEPS_A_DAY, hours // STEPS_A_DAY % _WEEK):
        seen, usual = (
            np.bincount(group[: len(made)], each, STEPS_A_DAY) + _FLAGS_FOR_A_RHYTHM
            for each in (flags, made * share)
        )
        expected = expected * (seen / usual)[group[len(made) :]]
    flags, made = _by_step(series.entries, reference[1], max(stop, reference[1]))
    return flags, made, made * np.minimum(expected, (1 + share) / 2)


def _by_step(entries: Entries, first: int, stop: int) -> Array:
    """Flags and predictions, those of weight 0 too."""
    own = entries.between(first, stop)
    wanted = own.cell == WAITING_FLAGGED, own.cell % STATES == WAITING
    return np.array([np.bincount(own.cohort - first, own.rows * w, stop - first) for w in wanted])


def _log_odds(flags: Array, made: Array) -> Array:
    return np.asarray(np.log((flags + 1 / 2) / (made - flags + 1 / 2)))


def _chance(flags: Array, made: Array) -> Array:
    """The variance of the log odds."""
    return np.asarray(1 / (flags + 1 / 2) + 1 / (made - flags + 1 / 2))


def _deviance(flags: Array, made: Array, log_odds: Array) -> Array:
    """The binomial log likelihood ratio of the share that was seen, against some odds."""
    seen = (flags / np.maximum(made, 1)).clip(1e-12, 1 - 1e-12)
    best = flags * np.log(seen) + (made - flags) * np.log1p(-seen)
    return np.asarray(best - flags * log_odds + made * np.logaddexp(0, log_odds))
