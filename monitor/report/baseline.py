"""A model's baseline in the report, and every model's for `/v1/baseline`."""

from collections.abc import Iterable
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict

from monitor.clock import iso_time
from monitor.models.snapshot.types import ModelView
from monitor.report.absence import baseline_progress
from monitor.report.schema import Baseline, BaselinePoint, PendingBaseline, ReadyBaseline
from monitor.report.tables import point_columns, ratio_list


def baseline_report(model: ModelView, timed: bool = True) -> PendingBaseline | ReadyBaseline:
    view, thresholds = model.baseline, model.settings.exported_points
    start, end = (
        iso_time(at) if timed and at is not None else UNSET for at in (view.first, view.last)
    )
    origin = Baseline(
        ready=view.ready, source="file" if view.from_file else "learned", start=start, end=end
    )
    if not view.ready:
        return PendingBaseline(
            **asdict(origin), progress=baseline_progress(view, model.settling.time, timed)
        )
    ratios = view.counts.ratios_at(thresholds, view.withheld)
    points = list(
        map(BaselinePoint, *point_columns(ratios), thresholds, ratio_list(ratios.prevalence))
    )
    operating = points[thresholds.index(model.settings.operating_threshold)]
    return ReadyBaseline(**asdict(origin), **asdict(operating), thresholds=points)


def baselines_by_model(models: Iterable[ModelView]) -> dict[str, Any]:
    """A multiclass model has each class's under `classes`."""
    found: dict[str, Any] = {}
    for model in models:
        name, class_name = model.key
        if class_name:
            found.setdefault(name, {"classes": {}})["classes"][class_name] = baseline_report(model)
        else:
            found[name] = baseline_report(model)
    return found
