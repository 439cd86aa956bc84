"""A model's versions and releases in the report."""

from collections.abc import Iterator

import numpy as np

from monitor.clock import iso_time
from monitor.config.values import spell_number
from monitor.models.labels.nowcast import Estimate
from monitor.models.snapshot.types import ModelView
from monitor.models.snapshot.versions import VersionView
from monitor.report.alarms import segment_name
from monitor.report.concerns import DROPS
from monitor.report.schema import Bounds, Difference, Moment, Release, Subject, Version


def version_report(model: ModelView, view: VersionView) -> Version:
    recall, precision = view.estimates
    return Version(
        view.name,
        _when(model, view.first),
        _when(model, view.last),
        view.predictions,
        view.flagged / view.predictions,
        recall.share if recall else None,
        Bounds(*recall.bounds.tolist()) if recall else None,
        precision.share if precision else None,
        Bounds(*precision.bounds.tolist()) if precision else None,
        view.against,
        view.is_beside,
        *map(_difference, view.ours, view.theirs),
    )


def releases_of(model: ModelView) -> Iterator[tuple[int, Release]]:
    """Each new version and each change of the served threshold, with its time. Oldest first."""
    found = [(each.first, "version", each.name) for each in model.versions[1:]]
    found += [(time, "threshold", spell_number(to)) for time, to in model.thresholds[1:]]
    for time, change, to in sorted(found):
        yield time, Release(_when(model, time), change, to)


def withdrawals(model: ModelView) -> dict[Subject, str]:
    latest = {each.subject: each for each in model.alarm.episodes}
    return {
        Subject(DROPS[kind].kind, model.key.class_name, "", segment_name(segment), value): e.release
        for (kind, segment, value), e in latest.items()
        if e.is_withdrawn
    }


def _difference(own: Estimate | None, other: Estimate | None) -> Difference | None:
    """Its bounds are Newcombe's (1998), from those of the two shares."""
    if not own or not other:
        return None
    reach = np.hypot(own.bounds - own.share, other.bounds[::-1] - other.share)
    difference = own.share - other.share
    return Difference(
        difference, Bounds(difference - float(reach[0]), difference + float(reach[1]))
    )


def _when(model: ModelView, time: int) -> Moment:
    return iso_time(time) if model.is_timed else time
