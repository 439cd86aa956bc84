"""What each model's windows held at past times, counted with every label in the files."""

from dataclasses import dataclass, replace

from msgspec import structs

from monitor.alarm.watch import AlarmView
from monitor.core.model import Model
from monitor.core.snapshot import ModelView, Snapshot
from monitor.files.history import History


@dataclass(frozen=True)
class _Past:
    model: Model
    final: ModelView

    def before(self, time: int) -> ModelView | None:
        final, through = self.final, time - 1
        if not self.model.state.first_time <= through <= final.settling.time:
            return None
        cut_short = any(each.cut_short for each in final.windows.values())
        windows = self.model.windows_through(through, cut_short)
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


class Hindsight:
    def __init__(self, history: History) -> None:
        self._pasts: list[_Past] = []

        def remember(model: Model, now: int) -> ModelView:
            model.watch.replay(now, None)
            self._pasts.append(_Past(model, model.view(now, None, history=False)))
            return self._pasts[-1].final

        self.final = history.engine.snapshot(remember)
        self.first_prediction = min(each.model.state.first_time for each in self._pasts)
        self.last_settled = max(each.settling.time for each in self.final.models)

    def before(self, time: int) -> Snapshot:
        """Of the models that had begun by then, and are settled that far."""
        views = [view for each in self._pasts if (view := each.before(time))]
        return replace(self.final, now=time, models=views)
