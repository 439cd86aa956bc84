"""What each model's windows held at past times, counted with every label in the files."""

from dataclasses import dataclass, replace

from msgspec import structs

from monitor.engine.replay import Replay
from monitor.models.alarm.watch import AlarmView
from monitor.models.model import Model
from monitor.models.viewing import windows_through
from monitor.models.views import ModelView, Snapshot


@dataclass(frozen=True)
class _Past:
    model: Model
    final: ModelView

    def before(self, time: int) -> ModelView | None:
        final, through = self.final, time - 1
        if not self.model.state.first_time <= through <= final.settling.time:
            return None
        cut_short = any(each.cut_short for each in final.windows.values())
        windows = windows_through(self.model, through, cut_short)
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
            alarm=AlarmView(firing, []),
            early=None,
            latest=None,
            active=any(each.counts.rows.any() for each in windows.values()),
        )


class PastWindows:
    def __init__(self, replay: Replay) -> None:
        self.final = replay.latest_windows()
        self._pasts = list(map(_Past, replay.engine.models.configured(), self.final.models))
        self.first_prediction = min(each.model.state.first_time for each in self._pasts)
        self.last_settled = max(each.settling.time for each in self.final.models)

    def before(self, time: int) -> Snapshot:
        """Of the models that had begun by then, and are settled that far."""
        views = [view for each in self._pasts if (view := each.before(time))]
        return replace(self.final, now=time, models=views)
