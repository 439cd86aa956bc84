"""A model's alarms. Their verdicts depend on its histories alone, not on how events were sent."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from monitor.clock import FAR_AHEAD
from monitor.config import ModelSettings
from monitor.domain.events import VERSION
from monitor.domain.ratios import Withheld
from monitor.ledger.ledger import Ledger
from monitor.models.alarm.blocks import REACH
from monitor.models.alarm.comparison import PRECISION, RECALL
from monitor.models.alarm.detector import Detector
from monitor.models.alarm.evidence import Blame, blame
from monitor.models.alarm.flags import FlagDetector
from monitor.models.alarm.releases import Releases
from monitor.models.alarm.state import Episode, Kind
from monitor.models.alarm.subjects import Field, Ranges, Subjects
from monitor.models.alarm.watcher import Watcher
from monitor.models.alarm.wobble import MEMORY
from monitor.models.history.history import KNOWN, PERIOD
from monitor.models.history.recording import SEGMENT_STRIDE
from monitor.models.state import ModelState

_EPISODES_KEPT = 200


@dataclass(frozen=True)
class AlarmView:
    episodes: list[Episode]
    # For the recall alarm, while it fires.
    blame: list[Blame]
    has_reference: bool
    is_armed: bool
    # Whether a fall in flags would be seen, and whether they have risen as far.
    watches_flags: bool
    is_flooded: bool

    def firing(self, kind: Kind | None = None) -> list[Episode]:
        return [
            each for each in self.episodes if each.cleared is None and kind in (None, each.kind)
        ]


class Alarms:
    def __init__(
        self,
        model: ModelState,
        settings: ModelSettings,
        ledger: Ledger,
        false_alarm_every: int,
        is_timed: bool,
    ) -> None:
        self._model, self._state, self._settings = model, model.alarms, settings
        self._ledger, self.false_alarm_every = ledger, false_alarm_every
        self._is_timed = is_timed
        self._has_reference = self._is_armed = self._watches_flags = self._is_flooded = False
        self._has_judged = False

    def stand_in_for(self, earlier: "Alarms") -> None:
        """Until it is first judged, it is as armed as the one that it replaces."""
        self._has_reference, self._is_armed = earlier._has_reference, earlier._is_armed
        self._watches_flags, self._is_flooded = earlier._watches_flags, earlier._is_flooded

    def has_new_step(self, now: int) -> bool:
        step = self._model.history.step
        return not self._has_judged or now // step != self._state.judged_through // step

    @property
    def has_old_news(self) -> bool:
        return self._state.news_from < self._state.judged_through

    def judge(self, now: int, lost: Ranges, catching_up: Ranges) -> None:
        """Every whole step that is new, or has had news.

        The `lost` cohorts lack their misses. Labels that come while `catching_up` clear nothing.
        """
        state, step = self._state, self._model.history.step
        last, horizon = now // step - 1, self._settings.labels.shortest_horizon
        # The last step is judged again too, since settings may have changed.
        first = min(min(state.news_from, state.judged_through) // step, last)
        first = max(first, state.final_through // step)
        state.rewind(first * step)
        self._has_reference = self._is_armed = self._watches_flags = self._is_flooded = False
        # Segments are judged once in a stride. In between, only their episodes need them.
        with_segments = first // SEGMENT_STRIDE < (last + 1) // SEGMENT_STRIDE or any(
            each.segment and (each.cleared or now) > min(now - horizon, first * step)
            for each in state.episodes
        )
        watchers = self._watchers(lost, catching_up, with_segments, first - PERIOD)
        # Precision's goes by what the others have found.
        for watcher in sorted(watchers, key=lambda each: each.subject[0] == "precision"):
            match watcher.subject, watcher.judge(first, last):
                case ("recall", _, _), Detector() as found:
                    self._has_reference, self._is_armed = found.has_reference, found.is_armed
                case ("flags", "", _), FlagDetector() as flags:
                    self._watches_flags, self._is_flooded = flags.is_armed, flags.is_flooded
            watcher.note_evidence(last, min(now - horizon, first * step))
        subjects = {each.subject for each in watchers}
        for episode in state.firing:
            # Its segment was taken out of the configuration, or its value has left the ledger.
            if episode.subject not in subjects:
                episode.cleared = episode.recovered = now
        state.episodes.sort(key=lambda each: each.fired)
        del state.episodes[: _first_kept(state.episodes)]
        state.judged_through, state.news_from = (last + 1) * step, FAR_AHEAD
        self._has_judged = True

    def compact(self, expired_through: int) -> None:
        """Merge the cohorts that no verdict can look at again into whole periods."""
        model, step = self._model, self._model.history.step
        cohort = (expired_through // step - MEMORY - REACH) // PERIOD * PERIOD
        edges = [
            time // step
            for each in self._state.episodes
            for time in (each.reference_start, each.reference_end, each.began, each.recovered or 0)
        ]
        for history in (model.history, *model.segment_histories.values()):
            oldest = history.entries().cohort[:1]
            if len(oldest) and oldest[0] < cohort:
                periods = np.arange(oldest[0] // PERIOD * PERIOD, cohort, PERIOD)
                starts = np.append(periods, [*edges, self._first_cohort])
                history.merge_before(cohort, np.unique(starts))

    def view(self, withheld: Withheld) -> AlarmView:
        """An unfair sample can show that a ratio fell, but not from what or to what."""
        episodes, blamed = list(map(replace, self._state.episodes)), []
        for each in episodes:
            ratio = Withheld.PRECISION if each.kind == "precision" else Withheld.RECALL
            if each.kind != "flags" and ratio in withheld:
                each.reference_level = each.level = None
        for episode in (each for each in episodes if each.cleared is None and each.kind != "flags"):
            self._count_latest_errors(episode)
            if episode.kind == "recall":
                for name, names, entries in self._fields(self._settings.segments):
                    blamed += blame(episode, name, names, entries, self._model.history.step)
        blamed.sort(key=lambda each: each.expected_misses - each.misses)
        return AlarmView(
            episodes,
            blamed,
            self._has_reference,
            self._is_armed,
            self._watches_flags,
            self._is_flooded,
        )

    @property
    def _first_cohort(self) -> int:
        return max(-(-self._state.starts_at // self._model.history.step), 0)

    def _count_latest_errors(self, episode: Episode) -> None:
        """Labels have come since the last step was judged, and a hand count would find them."""
        model, step = self._model, self._model.history.step
        history = model.segment_histories.get(episode.segment, model.history)
        since = history.entries(episode.began // step)
        if episode.segment:
            names = self._ledger.value_names(episode.segment)
            since = since.take(np.array(names, object)[since.value] == episode.value)
        errors = since.total((PRECISION if episode.kind == "precision" else RECALL).error)
        episode.expected_errors *= max(errors, 1) / max(episode.errors, 1)
        episode.errors = errors

    def _fields(self, names: Iterable[str]) -> list[Field]:
        histories = self._model.segment_histories
        return [
            (name, self._ledger.value_names(name), histories[name].entries(self._first_cohort))
            for name in names
            if name in histories
        ]

    def _watchers(
        self, lost: Ranges, catching_up: Ranges, with_segments: bool, since: int
    ) -> list[Watcher]:
        history, first = self._model.history, self._first_cohort
        subjects = Subjects(
            history.entries(first),
            history.entries(first, KNOWN),
            catching_up,
            self._settings.alerts.tolerance,
            self.false_alarm_every / history.step,
        )
        segments = self._fields(self._settings.segments if with_segments else ())
        versions = self._fields([VERSION])
        releases = next((Releases(entries, names) for _, names, entries in versions), None)
        watched = [*subjects.by_labels(segments, lost)]
        # Rows without times may be in any order, such as by score.
        watched += subjects.by_flags(segments + versions, since) if self._is_timed else ()
        return [Watcher(*each, self._state, history.step, releases) for each in watched]


def _first_kept(episodes: list[Episode]) -> int:
    firing = (n for n, each in enumerate(episodes) if each.cleared is None)
    return min(max(len(episodes) - _EPISODES_KEPT, 0), next(firing, len(episodes)))
