"""What is stored for a model, beside its rows."""

from msgspec import Struct, field

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.models.alarm.state import AlarmState
from monitor.models.history.history import History
from monitor.models.snapshot.misses import LatestMisses
from monitor.models.windows.baseline import BaselineState

FEW_LABELS = 5
_THRESHOLDS_KEPT = 50


class ModelState(Struct):
    history: History
    segment_histories: dict[str, History] = field(default_factory=dict)
    # Unflagged and flagged, as they were served.
    predictions: list[int] = field(default_factory=lambda: [0, 0])
    # Likewise, those that `sample` left out.
    left_out: list[int] = field(default_factory=lambda: [0, 0])
    score_range: tuple[float, ...] = ()
    first_time: int = FAR_AHEAD
    latest_arrival: int = LONG_AGO
    latest_label: int = LONG_AGO
    longest_wait: int = 0
    # Outlives the setting, which applies to the predictions that came while it was in force.
    assume_after: int | None = None
    assumed_through: int = LONG_AGO
    baseline: BaselineState = field(default_factory=BaselineState)
    alarms: AlarmState = field(default_factory=AlarmState)
    latest_misses: LatestMisses = field(default_factory=LatestMisses)
    # Each threshold that it was served with, and since when.
    thresholds: list[tuple[int, float]] = field(default_factory=list)

    def note_threshold(self, time: int, threshold: float) -> None:
        """One that stood for under a step is dropped, so that several in use at once leave none."""
        held = self.thresholds
        if held and (time < held[-1][0] or threshold == held[-1][1]):
            return
        if len(held) > 1 and time - held[-1][0] < self.history.step:
            held.pop()
        if not held or held[-1][1] != threshold:
            self.thresholds = [*held, (time, threshold)][-_THRESHOLDS_KEPT:]
