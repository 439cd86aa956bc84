"""Combines the snapshots of engines that each saw a share of the traffic."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from monitor.domain.model_key import ModelKey
from monitor.models.alarm.comparison import Early
from monitor.models.alarm.watch import AlarmView
from monitor.models.baseline import BaselineView
from monitor.models.counts import ScoreCounts
from monitor.models.segments import sum_segments, sum_tables
from monitor.models.views import ModelView, Snapshot, WindowView


def merge_snapshots(snapshots: Sequence[Snapshot], tracked: int) -> Snapshot:
    by_key = defaultdict[ModelKey, list[ModelView]](list)
    counts = Counter[str]()
    for snapshot in snapshots:
        counts.update(snapshot.counts)
        for model in snapshot.models:
            by_key[model.key].append(model)
    models = [_model(views) if views[1:] else views[0] for _, views in sorted(by_key.items())]
    return replace(snapshots[0], models=models, counts=dict(counts), tracked=tracked)


def _model(views: Sequence[ModelView]) -> ModelView:
    unflagged, flagged = map(sum, zip(*(each.predictions for each in views), strict=True))
    # The evidence shown is that of the alarm that has been firing longest.
    alarms = sorted((each.alarm for each in views), key=_firing_since, reverse=True)
    episodes = [each for alarm in alarms for each in alarm.episodes]
    latest = [each.latest for each in views if each.latest]
    return replace(
        views[0],
        predictions=(unflagged, flagged),
        latest_label=max((each.latest_label or 0 for each in views), default=0) or None,
        settling=min((each.settling for each in views), key=lambda settling: settling.time),
        baseline=_baseline([each.baseline for each in views]),
        windows={
            name: _window([each.windows[name] for each in views]) for name in views[0].windows
        },
        alarm=AlarmView(
            sorted((each for each in episodes if each.cleared), key=lambda each: each.fired)
            + [each for each in episodes if not each.cleared][-1:],
            alarms[-1].blame,
        ),
        early=_early([each.early for each in views if each.early]),
        latest=reduce(ScoreCounts.plus, latest) if latest else None,
        active=any(each.active for each in views),
    )


def _early(parts: Sequence[Early]) -> Early | None:
    if not parts:
        return None
    hits, misses = sum(each.hits for each in parts), sum(each.misses for each in parts)
    return Early(min(each.since for each in parts), hits, misses)


def _firing_since(alarm: AlarmView) -> float:
    return alarm.episodes[-1].fired if alarm.firing else float("inf")


def _baseline(views: Sequence[BaselineView]) -> BaselineView:
    if all(each.from_file for each in views):
        return views[0]
    learned = [each for each in views if not each.from_file]
    return BaselineView(
        reduce(ScoreCounts.plus, (each.counts for each in learned)),
        ready=all(each.ready for each in learned),
        first=min((each.first for each in learned if each.first), default=None),
        last=max((each.last for each in learned if each.last), default=None),
        segments=sum_segments([each.segments for each in learned]),
    )


def _window(views: Sequence[WindowView]) -> WindowView:
    return replace(
        views[0],
        counts=reduce(ScoreCounts.plus, (each.counts for each in views)),
        segments=sum_segments([each.segments for each in views]),
        periods=sum_tables(each.periods for each in views),
        cut_short=any(each.cut_short for each in views),
        may_omit_flags=any(each.may_omit_flags for each in views),
    )
