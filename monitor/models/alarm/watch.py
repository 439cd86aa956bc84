"""One model's alarm: feeds the detector from the ledger, and describes what it found."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from monitor.config.schema import Alerts
from monitor.domain.cells import POSITIVE
from monitor.ledger import outcomes
from monitor.ledger.delta import Changes
from monitor.ledger.row_set import RowSet
from monitor.models.alarm.blame import Blame, blame
from monitor.models.alarm.cohorts import Labelled
from monitor.models.alarm.comparison import Early, early_estimate
from monitor.models.alarm.detector import AlarmState, Detector, Episode
from monitor.models.alarm.replay import Recording
from monitor.models.segments import Segments

# The chance that a file without times raises a false alarm.
_CHANCE_PER_FILE = 0.05

# Cells by segment value for a range of time, which is known again by its name.
CountSegments = Callable[[str, int, int], Segments]


@dataclass(frozen=True)
class AlarmView:
    episodes: list[Episode]
    blame: list[Blame]

    @property
    def firing(self) -> bool:
        return any(each.cleared is None for each in self.episodes)


class Watch:
    def __init__(self, state: AlarmState, alerts: Alerts, live: bool, alarms: int) -> None:
        """`alarms` is how many of them share the false alarms that the settings allow."""
        self._alerts, self._alarms = alerts, alarms
        self.detector = Detector(state, alerts.tolerance, int(alerts.false_alarm_every), alarms)
        self._recording = None if live else Recording()

    def note_predictions(self, rows: RowSet, threshold: float, now: int) -> None:
        target = self._recording or self.detector
        target.note_predictions(rows.time, rows.flagged_at(threshold), now)

    def note_labels(self, rows: RowSet, changes: Changes, threshold: float, now: int) -> None:
        target = self._recording or self.detector
        side = 2 * rows.flagged_at(threshold).astype(np.uint8)
        known = np.maximum(outcomes.time_of(changes.outcome), rows.time)
        given = Labelled(rows.time, known, changes.wait, side + rows.state, rows.weight)
        target.note_labels(given, now)
        if len(undone := (changes.before <= POSITIVE).nonzero()[0]):
            target.note_labels(
                replace(given, cell=side + changes.before, sign=-1).take(undone), now
            )

    def replay(self, now: int, rows: int | None) -> None:
        """Raise the alarms that the recording would have. `rows` is for a file without times."""
        if self._recording:
            if rows is not None:
                every = round(rows / _CHANCE_PER_FILE)
                self.detector = Detector(
                    self.detector.state, self._alerts.tolerance, every, self._alarms
                )
            self._recording.replay(self.detector, rows is None, now)

    def early(self, now: int, length: int, delay: int) -> Early | None:
        if not (cohorts := self.detector.state.cohorts):
            return None
        return early_estimate(cohorts, now, self.detector.step, length, delay)

    def view(self, count: CountSegments | None, reach: int, now: int) -> AlarmView:
        """Segments are compared with at most `reach` of the reference, which may be very long."""
        state, found = self.detector.state, []
        if count and (episode := state.firing):
            start = max(episode.reference_start, episode.began - reach)
            before = count("before the fall", start - 1, episode.began - 1)
            found = blame(episode, before, count("since the fall", episode.began - 1, now))
        return AlarmView([replace(each) for each in state.episodes], found)
