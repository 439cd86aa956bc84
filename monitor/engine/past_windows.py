"""What each model's windows held at past times, counted with every label in the files."""

from dataclasses import dataclass, replace

from msgspec import structs

from monitor.engine.replay import Replay
from monitor.models.model import Model
from monitor.models.snapshot.build import windows_through
from monitor.models.snapshot.types import ModelView, Snapshot


@dataclass(frozen=True)
class _Past:
    model: Model
    final: ModelView
    now: int

    def before(self, time: int) -> ModelView | None:
        final, through = self.final, time - 1
        if not self.model.state.first_time <= through <= final.settling.time:
            return None
        windows = windows_through(self.model, final.settling, self.now, through)
        baseline = final.baseline
        firing = [
            structs.replace(each, cleared=None)
            for each in final.alarm.episodes
            if each.fired <= time < (each.cleared or time + 1)
        ]
        return replace(
            final,
            windows=windows,
            settling=replace(final.settling, time=through),
            baseline=replace(baseline, ready=baseline.ready and (baseline.last or 0) <= through),
            alarm=replace(final.alarm, episodes=firing, blame=[]),
            early_recall=None,
            early_precision=None,
            latest=None,
            versions=[],
            thresholds=[],
            active=any(each.counts.rows.any() for each in windows.values()),
        )


class PastWindows:
    def __init__(self, replay: Replay) -> None:
        self.final = replay.latest_windows()
        self._pasts = [
            _Past(*each, self.final.now)
            for each in zip(replay.engine.models.configured(), self.final.models, strict=True)
        ]
        self.first_prediction = min(each.model.state.first_time for each in self._pasts)
        self.last_settled = max(each.settling.time for each in self.final.models)

    def before(self, time: int) -> Snapshot:
        """Of the models that had begun by then, and are settled that far."""
        views = [view for each in self._pasts if (view := each.before(time))]
        return replace(self.final, now=time, models=views)
