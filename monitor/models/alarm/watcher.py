"""Runs one alarm over a range of steps, firing and clearing it as often as the steps call for."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.clock import FAR_AHEAD
from monitor.models.alarm.detector import Detector, Fall, FiringRules
from monitor.models.alarm.evidence import cohorts_of, note_levels
from monitor.models.alarm.series import Series
from monitor.models.alarm.state import AlarmState, Episode, Kind
from monitor.models.history.history import PERIOD

# Bounds the memory that a long history takes, and the work that an early alarm wastes.
_STEPS_AT_A_TIME = 6 * PERIOD
_BRIEF = 4 * 24


@dataclass(frozen=True)
class Watcher:
    subject: tuple[Kind, str, str]
    series: Series
    rules: FiringRules
    state: AlarmState
    step: int

    def judge(self, first: int, last: int) -> Detector | None:
        """Returns the detector of the last steps, if there were predictions to judge in them."""
        stride, cohorts, detector = self.series.stride, self.series.entries.cohort, None
        while (recent := int(cohorts.searchsorted(first - PERIOD))) < len(cohorts):
            first = max(first, int(cohorts[recent])) // stride * stride + stride - 1
            if first > last:
                return detector
            until = min(first + _STEPS_AT_A_TIME, last)
            rules = replace(self.rules, brief_alarms=self._brief_alarms())
            detector = Detector(self._without_falls(), rules, first, until, self._firing())
            first = self._follow(detector, until) + 1
        return None

    def note_evidence(self, last: int, since: int) -> None:
        """For the alarms that are firing, or cleared after a time."""
        since = max(since, self.state.final_through)
        episodes = [
            each for each in self._episodes() if each.cleared is None or each.cleared > since
        ]
        if episodes and len(self.series.entries.cohort):
            stride, kept = self.series.stride, self._without_falls()
            look = self.series.look(np.array([(last + 1) // stride * stride - 1]))
            for each in episodes:
                before = cohorts_of(each, kept.entries, self.step)[0]
                note_levels(
                    each,
                    self.series,
                    look,
                    before,
                    cohorts_of(each, self.series.entries, self.step)[1],
                )

    def _follow(self, detector: Detector, until: int) -> int:
        """Up to the next firing or clearing. Returns the last step that was judged."""
        step = self.step
        if detector.fall:
            if found := detector.find_recovery(detector.fall):
                episode = self._episodes()[-1]
                episode.cleared, episode.recovered = (found[0] + 1) * step, found[1] * step
                return found[0]
        elif new := detector.find_fall():
            times = (each * step for each in (new.fired + 1, new.began, *new.reference))
            fired, began, start, end = times
            self.state.episodes.append(Episode(*self.subject, fired, began, start, end))
            return new.fired
        return until

    def _firing(self) -> Fall | None:
        step = self.step
        for each in self._episodes():
            if each.cleared is None:
                reference = each.reference_start // step, each.reference_end // step
                return Fall(each.fired // step - 1, each.began // step, reference)
        return None

    def _brief_alarms(self) -> tuple[int, ...]:
        ends = ((each.fired, each.cleared or FAR_AHEAD) for each in self._episodes())
        return tuple(end // self.step for start, end in ends if end - start < _BRIEF * self.step)

    def _episodes(self) -> list[Episode]:
        return [each for each in self.state.episodes if each.subject == self.subject]

    def _without_falls(self) -> Series:
        over = [each for each in self._episodes() if each.recovered]
        return self.series.without(
            [(e.began // self.step, (e.recovered or 0) // self.step) for e in over]
        )
