"""A model's alarms. Their verdicts depend on its histories alone, not on how events were sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from msgspec.structs import replace

from monitor.clock import FAR_AHEAD
from monitor.config import ModelSettings
from monitor.domain.arrays import NONE, Array, split_by
from monitor.domain.cells import FN, FP, TP, WAITING_FLAGGED
from monitor.domain.ratios import Withheld
from monitor.ledger.ledger import Ledger
from monitor.models.alarm.blocks import REACH
from monitor.models.alarm.comparison import PRECISION, RECALL
from monitor.models.alarm.detector import FiringRules
from monitor.models.alarm.evidence import Blame, blame
from monitor.models.alarm.series import Series, WholeSegment
from monitor.models.alarm.state import Episode, Kind
from monitor.models.alarm.watcher import Watcher
from monitor.models.alarm.wobble import MEMORY
from monitor.models.history.history import KNOWN, PERIOD, Entries
from monitor.models.history.recording import SEGMENT_STRIDE
from monitor.models.state import ModelState

FEWEST_IN_A_REFERENCE = 200
_FEWEST_FOR_A_VALUE = 50
# Each kind's share of the false alarms. False positives are many, so a real flood needs little.
_BUDGET: dict[Kind, float] = {"recall": 0.5, "segment_recall": 0.475, "precision": 0.025}
_EPISODES_KEPT = 200

# In steps.
Ranges = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class AlarmView:
    episodes: list[Episode]
    # For the recall alarm, while it fires.
    blame: list[Blame]
    has_reference: bool
    is_armed: bool

    def firing(self, kind: Kind | None = None) -> list[Episode]:
        return [
            each for each in self.episodes if each.cleared is None and kind in (None, each.kind)
        ]


class Alarms:
    def __init__(
        self, model: ModelState, settings: ModelSettings, ledger: Ledger, false_alarm_every: int
    ) -> None:
        self._model, self._state, self._settings = model, model.alarms, settings
        self._ledger, self.false_alarm_every = ledger, false_alarm_every
        self._has_reference = self._is_armed = False
        self._has_judged = False

    def stand_in_for(self, earlier: "Alarms") -> None:
        """Until it is first judged, it is as armed as the one that it replaces."""
        self._has_reference, self._is_armed = earlier._has_reference, earlier._is_armed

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
        self._has_reference = self._is_armed = False
        # Segments are judged once in a stride. In between, only their episodes need them.
        with_segments = first // SEGMENT_STRIDE < (last + 1) // SEGMENT_STRIDE or any(
            each.segment and (each.cleared or now) > min(now - horizon, first * step)
            for each in state.episodes
        )
        watchers = list(self._watchers(lost, catching_up, with_segments))
        for watcher in watchers:
            if (detector := watcher.judge(first, last)) and watcher.subject[0] == "recall":
                self._has_reference, self._is_armed = detector.has_reference, detector.is_armed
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
            if (Withheld.PRECISION if each.kind == "precision" else Withheld.RECALL) in withheld:
                each.reference_level = each.level = None
        for episode in (each for each in episodes if each.cleared is None):
            self._count_latest_errors(episode)
            if episode.kind == "recall":
                for name, names, entries in self._segments():
                    blamed += blame(episode, name, names, entries, self._model.history.step)
        blamed.sort(key=lambda each: each.expected_misses - each.misses)
        return AlarmView(episodes, blamed, self._has_reference, self._is_armed)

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

    def _segments(self) -> Iterator[tuple[str, list[str], Entries]]:
        for name in self._settings.segments:
            if history := self._model.segment_histories.get(name):
                yield name, self._ledger.value_names(name), history.entries(self._first_cohort)

    def _watchers(
        self, lost: Ranges, catching_up: Ranges, with_segments: bool
    ) -> Iterator[Watcher]:
        history, state = self._model.history, self._state
        entries = history.entries(self._first_cohort)
        known = history.entries(self._first_cohort, KNOWN)
        weights = entries.usual_weights()
        # Predictions from before labelling began would seem to have had no errors.
        reviewed = entries.cohort[(entries.cell == TP) | (entries.cell == FP)]
        first_review = int(reviewed[0]) if len(reviewed) else 0
        lost = [*lost, (0, int(known.cohort.min(initial=first_review)))]

        @cache
        def error_steps(cell: int) -> tuple[Array, Array]:
            errors = known.take(known.cell == cell)
            return errors.cohort, errors.without(catching_up).cohort

        def watcher(
            subject: tuple[Kind, str, str], series: Series, fewest: int, alike: int
        ) -> Watcher:
            every = self.false_alarm_every / history.step * alike / _BUDGET[subject[0]]
            steps = error_steps(series.signal.error)
            rules = FiringRules(self._settings.alerts.tolerance, every, fewest, weights, *steps)
            return Watcher(subject, series, rules, state, history.step)

        yield watcher(
            ("recall", "", ""), Series(RECALL, entries).without(lost), FEWEST_IN_A_REFERENCE, 1
        )
        flags = Series(PRECISION, entries).without([(0, first_review)])
        yield watcher(("precision", "", ""), flags, FEWEST_IN_A_REFERENCE, 1)
        values, hit = [], TP if entries.total(TP) else WAITING_FLAGGED
        for name, names, found in self._segments() if with_segments else ():
            counted = np.bincount(
                found.value, found.rows * ((found.cell == FN) | (found.cell == hit))
            )
            whole = WholeSegment(found.without(lost))
            own = dict(split_by(whole.entries.value.astype(np.uint16)))
            # A value that is alone is the whole model, which has its own alarm.
            if len(found.value) and found.value.min() < found.value.max():
                large = np.flatnonzero(counted >= _FEWEST_FOR_A_VALUE).tolist()
                values += [(name, names[c], whole, own.get(c, NONE)) for c in large if names[c]]
        for name, value, whole, rows in values:
            series = Series(RECALL, whole.entries.take(rows), SEGMENT_STRIDE, whole)
            yield watcher(("segment_recall", name, value), series, _FEWEST_FOR_A_VALUE, len(values))


def _first_kept(episodes: list[Episode]) -> int:
    firing = (n for n, each in enumerate(episodes) if each.cleared is None)
    return min(max(len(episodes) - _EPISODES_KEPT, 0), next(firing, len(episodes)))
