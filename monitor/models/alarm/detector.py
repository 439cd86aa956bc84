"""Decides when recall has fallen, and when it is back.

This is the Shiryaev-Roberts test: the likelihood ratio of a fall is summed over every time at
which it could have begun, and the limit is the wanted time between false alarms. Each such time
has the predictions before it as its reference, so no decline is ever learned as normal.
"""

import math

import numpy as np
from msgspec import Struct, field

from monitor.clock import DAY, LONG_AGO
from monitor.domain.arrays import Array
from monitor.models.alarm.cohorts import FN, Cohorts, Labelled
from monitor.models.alarm.comparison import Comparison, History

# Every length of time is a share of alerts.false_alarm_every. The comments are for 365 days.
_STEPS = 105_120  # five minutes
_REFERENCE_SHARE = 12  # a month, so that an improvement becomes the new reference
_REFERENCE_POSITIVES = 50_000
LEAST_REFERENCE = 200
# No one starting time may bring the sum near its limit without evidence.
_LEAST_ODDS = 200
_RISE_IS_EASIER_BY = 10
_RECOVERY_ODDS = 20
_EPISODES_KEPT = 100
_ROUNDS = 8
# Cohorts that were laid out this far ahead have merged the present into one.
_WRONG_CLOCK = 30 * DAY


class Episode(Struct):
    fired: int
    reference_start: int
    began: int
    reference_recall: float = 0
    misses: float = 0
    expected_misses: float = 0
    cleared: int | None = None
    # Predictions from `began` up to here are set aside, as neither evidence nor reference.
    recovered: int | None = None

    def note_evidence(self, found: Comparison, position: int) -> None:
        self.reference_recall = float(found.reference_recall[position])
        self.misses = float(found.misses[position])
        self.expected_misses = float(found.expected_misses[position])


class AlarmState(Struct):
    cohorts: Cohorts | None = None
    ignores_through: int = LONG_AGO
    episodes: list[Episode] = field(default_factory=list)

    @property
    def firing(self) -> Episode | None:
        return self.episodes[-1] if self.episodes and self.episodes[-1].cleared is None else None

    def restart(self, now: int) -> None:
        """Forget the reference, and take what comes from now on as normal."""
        if episode := self.firing:
            episode.cleared = now
        self.cohorts, self.ignores_through = None, now - 1


class Detector:
    def __init__(
        self, state: AlarmState, tolerance: float, false_alarm_every: int, alarms: int = 1
    ) -> None:
        self.state, self._tolerance, self._every = state, tolerance, false_alarm_every
        self.step = max(false_alarm_every // _STEPS, 1)
        self._limit = false_alarm_every * alarms
        # The log of the sum over its limit, when last judged. The alarm fires at 0.
        self.evidence = -math.inf
        self._judged_at = LONG_AGO
        self._has_news = True

    def note_predictions(self, time: Array, flagged: Array, now: int) -> None:
        if not (wanted := time > self.state.ignores_through).all():
            time, flagged = time[wanted], flagged[wanted]
        if len(time):
            self._cohorts(time, now).add_predictions(time, flagged)

    def note_labels(self, batch: Labelled, now: int) -> None:
        if not (wanted := batch.time > self.state.ignores_through).all():
            batch = batch.take(wanted)
        if len(batch.time):
            self._cohorts(batch.time, now).add_labels(batch, self.step)
            self._has_news = True

    def is_due(self, now: int) -> bool:
        return now // self.step != self._judged_at // self.step

    def judge(self, now: int) -> bool:
        """Fire or clear as the evidence now says. Returns whether anything changed."""
        self._judged_at, state = now, self.state
        if not state.cohorts or not self._has_news:
            return False
        self._has_news, before, changed = False, state.firing, False
        # History that arrives all at once can hold several falls and recoveries.
        for _ in range(_ROUNDS):
            for past in state.episodes:
                if past.recovered is not None:
                    state.cohorts.erase(past.began, past.recovered)
            cohorts = state.cohorts
            episode = state.firing or self._find_fall(
                History(cohorts, min(now, cohorts.latest_known), self.step), now
            )
            if not episode:
                break
            clock = min(now, cohorts.misses_known_through(self.step))
            # Taking silences off the waits flatters young cohorts, which here must be undone.
            history = History(cohorts, clock, self.step, int(cohorts.latest_silence[FN]))
            if not self._has_recovered(history, episode):
                break
            episode.cleared, changed = now, True
        del state.episodes[:-_EPISODES_KEPT]
        return changed or state.firing is not before

    def _cohorts(self, times: Array, now: int) -> Cohorts:
        state = self.state
        if not state.cohorts or state.cohorts.end > now + max(_WRONG_CLOCK, 16 * self.step):
            state.cohorts = Cohorts(self.step)
        keep = [
            time
            for each in state.episodes
            for time in (
                each.began,
                each.reference_start if each.cleared is None else each.recovered,
            )
            if time is not None
        ]
        state.cohorts.cover(int(times.min()), int(times.max(initial=now)), self.step, keep)
        return state.cohorts

    def _find_fall(self, history: History, now: int) -> Episode | None:
        since = np.flatnonzero(
            history.has_positives & (history.positives_before[:-1] >= LEAST_REFERENCE)
        )
        if not len(since):
            self.evidence = -math.inf
            return None
        by_time = history.start.searchsorted(
            history.start[since] - self._every // _REFERENCE_SHARE, "right"
        )
        counted = history.positives_before
        by_size = counted.searchsorted(counted[since] - _REFERENCE_POSITIVES, "right")
        first = np.maximum(np.minimum(by_time, by_size) - 1, 0)
        found = history.compare(first, since, since)
        self.evidence, best = self._sum(history, since, found.evidence_of_fall(self._tolerance))
        if self.evidence < 0:
            return None
        episode = Episode(now, int(history.start[first[best]]), int(history.start[since[best]]))
        episode.note_evidence(found, best)
        self.state.episodes.append(episode)
        return episode

    def _has_recovered(self, history: History, episode: Episode) -> bool:
        """Brings the episode's evidence up to date, and judges the rows since the last rise."""
        first, began = history.start.searchsorted([episode.reference_start, episode.began]).tolist()
        if not first < began < len(history.start):
            return False
        level = began
        while len(since := np.flatnonzero(history.has_positives[level + 1 :]) + level + 1):
            evidence = history.compare(np.full(len(since), level), since, since).evidence_of_rise()
            total, best = self._sum(history, since, evidence)
            if total < -math.log(_RISE_IS_EASIER_BY):
                break
            level = int(since[best])
        found = history.compare(np.full(2, first), np.full(2, began), np.array([began, level]))
        recovered = bool(found.is_within(self._tolerance, _RECOVERY_ODDS)[1])
        if recovered:
            episode.recovered = int(history.start[level])
        else:
            episode.note_evidence(found, 0)
        return recovered

    def _sum(self, history: History, since: Array, evidence: Array) -> tuple[float, int]:
        """The log of the sum over its limit, and the likeliest starting time's position."""
        stands_for = np.diff(history.end[since], prepend=history.start[since[0]])
        terms = evidence + np.log(np.minimum(stands_for, self._every / _LEAST_ODDS) / self._limit)
        return float(np.logaddexp.reduce(terms)), int(evidence.argmax())
