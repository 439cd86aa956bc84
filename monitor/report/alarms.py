"""Alarms in the report, and whether they are watching."""

from collections.abc import Iterable
from dataclasses import astuple
from typing import get_args

from monitor.clock import iso_time
from monitor.domain.cells import FN, TP
from monitor.domain.events import VERSION
from monitor.models.alarm.state import Episode, Kind
from monitor.models.alarm.subjects import FEWEST_IN_A_REFERENCE
from monitor.models.snapshot.types import ModelView
from monitor.report.schema import Alarm, Blame, Moment


def alarm_reports(model: ModelView) -> list[Alarm]:
    """Oldest first. Without times, row numbers stand in their place."""
    view, timed = model.alarm, model.is_timed

    def when(time: int) -> Moment:
        return iso_time(time) if timed else time

    def report(each: Episode) -> Alarm:
        alarm = Alarm(
            kind=each.kind,
            time=iso_time(each.fired) if timed else None,
            row=None if timed else each.fired,
            cleared=None if each.cleared is None else when(each.cleared),
            began=when(each.began),
            segment=segment_name(each.segment) or None,
            value=each.value or None,
            version=each.release or None,
            withdrawn=each.is_withdrawn,
            new_threshold=_new_threshold(model, each),
        )
        if each.kind == "flags":
            alarm.reference_flagged_share, alarm.flagged_share = each.reference_level, each.level
            alarm.flags, alarm.expected_flags = each.errors, each.expected_errors
            alarm.predictions = each.predictions
        elif each.kind == "precision":
            alarm.reference_precision, alarm.precision = each.reference_level, each.level
            alarm.false_positives, alarm.expected_false_positives = (
                each.errors,
                each.expected_errors,
            )
        else:
            alarm.reference_recall, alarm.recall = each.reference_level, each.level
            alarm.misses, alarm.expected_misses = each.errors, each.expected_errors
        if each.kind == "recall" and each.cleared is None:
            alarm.segments = [Blame(*astuple(found)) for found in view.blame]
        return alarm

    return list(map(report, view.episodes))


def segment_name(segment: str) -> str:
    return "version" if segment == VERSION else segment


def _new_threshold(model: ModelView, episode: Episode) -> float | None:
    """The start of a fall is known only roughly: to about as long as it took to see."""
    earliest = episode.began - (episode.fired - episode.began)
    return next((to for at, to in model.thresholds[:0:-1] if earliest <= at <= episode.fired), None)


def leading_alarm(alarms: Iterable[Alarm]) -> Alarm | None:
    """Of those that are firing: the first kind of recall, a segment's, precision and flags."""
    firing = (each for each in alarms if each.cleared is None)
    return min(firing, key=lambda each: get_args(Kind).index(each.kind), default=None)


def is_blind(model: ModelView) -> bool:
    """Whether an unarmed alarm is a fault. A live one that only waits for labels is none."""
    is_young = model.settling.provisional or model.settling.first_due
    return not model.silence or not (model.sees_misses or is_young) or FN in model.stalled


def why_unarmed(model: ModelView) -> str | None:
    """Why a fall in recall would not be seen now."""
    if not model.sees_misses:
        return "no unflagged prediction is labelled, so misses cannot be seen"
    if FN in model.stalled:
        return "some or all labels of misses have stopped coming"
    if not model.alarm.has_reference:
        needs = f"it needs about {FEWEST_IN_A_REFERENCE} labelled positives to compare with"
        if model.silence:
            has = f"and has {model.labels[FN] + model.labels[TP]:,.0f}"
            return f"{needs}, {has}; wait for more, or load some history"
        return f"{needs}, so a fall within this input would not be seen"
    return None if model.alarm.is_armed else "too few positives have been labelled lately"
