"""Combines the snapshots of engines that each saw a share of the traffic."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add, or_
from typing import TypeVar

from monitor.domain.model_key import ModelKey
from monitor.models.alarm.alarms import AlarmView
from monitor.models.snapshot.types import ModelView, Snapshot, WindowView
from monitor.models.snapshot.versions import Estimates, VersionView
from monitor.models.windows.baseline import BaselineView
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.segments import sum_segments, sum_tables

T = TypeVar("T")


def merge_snapshots(snapshots: Sequence[Snapshot], tracked: int) -> Snapshot:
    by_key = defaultdict[ModelKey, list[ModelView]](list)
    counts = Counter[str]()
    for snapshot in snapshots:
        counts.update(snapshot.counts)
        for model in snapshot.models:
            by_key[model.key].append(model)
    models = [_model(views) if views[1:] else views[0] for _, views in sorted(by_key.items())]
    unmatched = _total(each.unmatched for each in snapshots)
    return replace(
        snapshots[0], models=models, counts=dict(counts), tracked=tracked, unmatched=unmatched
    )


def _model(views: Sequence[ModelView]) -> ModelView:
    unflagged, flagged = map(sum, zip(*(each.predictions for each in views), strict=True))
    settlings = [each.settling for each in views]
    return replace(
        views[0],
        predictions=(unflagged, flagged),
        latest_label=max((each.latest_label or 0 for each in views), default=0) or None,
        labels=reduce(add, (each.labels for each in views)),
        settling=replace(
            min(settlings, key=lambda each: each.time),
            outruns_horizon=any(each.outruns_horizon for each in settlings),
        ),
        baseline=_baseline([each.baseline for each in views]),
        windows={
            name: _window([each.windows[name] for each in views]) for name in views[0].windows
        },
        stalled=frozenset[int]().union(*(each.stalled for each in views)),
        sees_misses=any(each.sees_misses for each in views),
        alarm=_alarm([each.alarm for each in views]),
        early_recall=_total(each.early_recall for each in views),
        early_precision=_total(each.early_precision for each in views),
        versions=_versions(each for view in views for each in view.versions),
        scores_shift=next(filter(None, (each.scores_shift for each in views)), None),
        latest=_total((each.latest for each in views), ScoreCounts.plus),
        active=any(each.active for each in views),
        watched={
            name: _window([each.watched[name] for each in views]) for name in views[0].watched
        },
        silence=_total((each.silence for each in views), or_),
    )


def _total(parts: Iterable[T | None], combine: Callable[[T, T], T] = add) -> T | None:
    known = [each for each in parts if each]
    return reduce(combine, known) if known else None


def _versions(views: Iterable[VersionView]) -> list[VersionView]:
    def added(one: Estimates, two: Estimates) -> Estimates:
        return _total([one[0], two[0]]), _total([one[1], two[1]])

    by_name: dict[str, VersionView] = {}
    for each in sorted(views, key=lambda view: view.first):
        if (held := by_name.setdefault(each.name, each)) is not each:
            is_alike = (each.against, each.is_beside) == (held.against, held.is_beside)
            by_name[each.name] = replace(
                held,
                last=max(held.last, each.last),
                predictions=held.predictions + each.predictions,
                flagged=held.flagged + each.flagged,
                estimates=added(held.estimates, each.estimates),
                ours=added(held.ours, each.ours) if is_alike else held.ours,
                theirs=added(held.theirs, each.theirs) if is_alike else held.theirs,
            )
    return list(by_name.values())


def _alarm(views: Sequence[AlarmView]) -> AlarmView:
    """Of the partitions in which one alarm is firing, the first to fire gives the evidence."""
    episodes = sorted(
        (each for view in views for each in view.episodes), key=lambda each: each.fired
    )
    first = {each.subject: each for each in reversed(episodes) if each.cleared is None}
    shown = [each for each in episodes if each.cleared is not None or first[each.subject] is each]
    recall = first.get(("recall", "", ""))
    return AlarmView(
        shown,
        next((view.blame for view in views if recall in view.episodes), []),
        all(view.has_reference for view in views),
        all(view.is_armed for view in views),
        all(view.watches_flags for view in views),
        any(view.is_flooded for view in views),
    )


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
        tallies=sum_tables(each.tallies for each in views),
        periods=sum_tables(each.periods for each in views),
        doubts=[*dict.fromkeys(doubt for each in views for doubt in each.doubts)],
        late_share=max(each.late_share for each in views),
    )
