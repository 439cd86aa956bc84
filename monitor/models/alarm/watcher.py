"""Runs one alarm over a range of steps, firing and clearing it as often as the steps call for."""

from dataclasses import dataclass, replace

from monitor.clock import FAR_AHEAD
from monitor.models.alarm.detector import Detector, Fall, FiringRules
from monitor.models.alarm.evidence import note_levels
from monitor.models.alarm.flags import FlagDetector
from monitor.models.alarm.releases import Releases
from monitor.models.alarm.series import Series
from monitor.models.alarm.state import AlarmState, Episode, Kind
from monitor.models.history.history import PERIOD

# Bounds the memory that a long history takes, and the work that an early alarm wastes.
_STEPS_AT_A_TIME = 6 * PERIOD
_BRIEF = 4 * 24

AnyDetector = Detector | FlagDetector


@dataclass(frozen=True)
class Watcher:
    subject: tuple[Kind, str, str]
    series: Series
    rules: FiringRules
    state: AlarmState
    step: int
    releases: Releases | None

    def judge(self, first: int, last: int) -> AnyDetector | None:
        """Returns the detector of the last steps, if there were predictions to judge in them."""
        stride, cohorts, detector = self.series.stride, self.series.entries.cohort, None
        kind = FlagDetector if self.subject[0] == "flags" else Detector
        while (recent := int(cohorts.searchsorted(first - PERIOD))) < len(cohorts):
            first = max(first, int(cohorts[recent])) // stride * stride + stride - 1
            if first > last:
                return detector
            ends = ((each.cleared or 0) // self.step - 1 for each in self._set_aside(last))
            until = min(first + _STEPS_AT_A_TIME, last, *(end for end in ends if end >= first))
            rules = replace(self.rules, brief_alarms=self._brief_alarms())
            detector = kind(self._without_falls(first), rules, first, until, self._firing())
            first = self._follow(detector, until) + 1
        return None

    def note_evidence(self, last: int, since: int) -> None:
        """For the alarms that are firing, or cleared after a time."""
        since = max(since, self.state.final_through)
        note = FlagDetector.note_evidence if self.subject[0] == "flags" else note_levels
        for each in self._episodes() if len(self.series.entries.cohort) else ():
            if each.cleared is None or each.cleared > since:
                kept = self._without_falls(each.fired // self.step - 1)
                note(each, kept, self.series, last, self.step)

    def _follow(self, detector: AnyDetector, until: int) -> int:
        """Up to the next firing or clearing. Returns the last step that was judged."""
        if not (fall := detector.fall):
            return self._fire(new) if (new := detector.find_fall()) else until
        episode, step = self._episodes()[-1], self.step
        if found := detector.find_recovery(fall):
            until, good_from = found
            episode.cleared, episode.recovered = (until + 1) * step, good_from * step
            if episode.release and self.releases:
                episode.is_withdrawn = self.releases.is_absent(episode.release, until, until + 1)
        return self._end_if_withdrawn(episode, until)

    def _fire(self, fall: Fall) -> int:
        release, first = (self.releases and self.releases.behind(fall)) or ("", fall.began)
        if self.series.is_release:
            release = self.subject[2]
        began, (start, end) = min(fall.began, first), fall.reference
        times = (each * self.step for each in (fall.fired + 1, began, start, min(end, began)))
        fired, began, start, end = times
        self.state.episodes.append(
            Episode(*self.subject, fired, began, start, end, release=release)
        )
        self._end_if_withdrawn(self.state.episodes[-1], fall.fired)
        return fall.fired

    def _end_if_withdrawn(self, episode: Episode, until: int) -> int:
        """Its late misses are then set aside with it. Returns the last step that was judged.

        A version that a newer one replaced before the alarm fired may have passed its fault on.
        """
        step, releases = self.step, episode.release and self.releases
        found = releases and releases.withdrawal(episode.release, episode.began // step, until)
        if not found or not (found.is_rollback or episode.fired <= found.stop * step):
            return until
        episode.cleared = max((found.step + 1) * step, episode.fired)
        episode.recovered, episode.is_withdrawn = found.stop * step, True
        return episode.cleared // step - 1

    def _firing(self) -> Fall | None:
        step = self.step
        for each in self._episodes():
            if each.cleared is None:
                reference = each.reference_start // step, each.reference_end // step
                return Fall(each.fired // step - 1, each.began // step, reference)
        return None

    def _brief_alarms(self) -> tuple[int, ...]:
        own = (each for each in self._episodes() if not each.is_withdrawn)
        ends = ((each.fired, each.cleared or FAR_AHEAD) for each in own)
        return tuple(end // self.step for start, end in ends if end - start < _BRIEF * self.step)

    def _episodes(self) -> list[Episode]:
        return [each for each in self.state.episodes if each.subject == self.subject]

    def _set_aside(self, step: int) -> list[Episode]:
        """Its own falls that are over. For precision, also the times with too few flags.

        Those had few false positives, and their end would look like a fall.
        """
        kinds = ("recall", "flags") if self.subject[0] == "precision" else ()
        theirs = (each for each in self.state.episodes if each.kind in kinds and not each.segment)
        over = [each for each in theirs if (each.cleared or FAR_AHEAD) // self.step <= step]
        return [each for each in self._episodes() if each.recovered] + over

    def _without_falls(self, step: int) -> Series:
        return self.series.without(
            [(e.began // self.step, (e.recovered or 0) // self.step) for e in self._set_aside(step)]
        )
