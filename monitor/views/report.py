"""The report: one shape, from which the JSON, the terminal table, the page and the gauges come."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from monitor.clock import DAY, SECOND, iso_time
from monitor.config.schema import split_class
from monitor.core.arrays import Array
from monitor.core.counts import ScoreCounts
from monitor.core.periods import period_length
from monitor.core.ratios import (
    Ratios,
    divide,
    drift_by_prevalence,
    ranking,
    recall_change_by_mix,
    wilson,
)
from monitor.core.snapshot import ModelView, Snapshot, WindowView
from monitor.core.words import WAITING
from monitor.views import Json, absence, scores
from monitor.views.advice import GOALS, advise, at_prevalence
from monitor.views.alarms import alarm_reports
from monitor.views.multiclass import multiclass_report
from monitor.views.tables import bounds, confusions, plain, points


def build_report(snapshot: Snapshot, timed: bool = True, curve_at: Sequence[float] = ()) -> Json:
    """From a snapshot of one window. A model that lacks that window is left out."""

    def describe(model: ModelView) -> Json:
        ((name, window),), settings = model.windows.items(), model.settings
        report = model_report(model, name, timed)
        advised = [point["threshold"] for goal in GOALS if (point := report["advice"][goal])]
        period_lengths = {str(each): period_length(each) for each in settings.windows}
        return report | {
            "windows": list(period_lengths),
            "period_seconds": period_lengths.get(name, DAY) // SECOND if timed else None,
            "baseline": baseline_report(model, timed),
            "estimates": scores.estimates(model, timed),
            "curve": scores.curve(
                window.counts,
                [*settings.exported_thresholds, *advised, *curve_at],
                settings.score_range,
                absence.why_withheld(model, window) is not None,
            ),
        }

    views = [model for model in snapshot.models if model.windows]
    models = by_model(views, describe)
    for view in views:
        name = split_class(view.name)[0]
        if view.settings.classes and "macro" not in models[name]:
            models[name] = multiclass_report(models[name]["classes"], view.settings.classes)
    report = {
        "rejected": sum(n for key, n in snapshot.counts.items() if key.startswith("rejected/"))
    }
    partitions = {"partitions": snapshot.partitions} if snapshot.partitions else {}
    return report | partitions | {"models": models}


def by_model(views: Sequence[ModelView], describe: Callable[[ModelView], Json]) -> Json:
    """Each model's description, or for a multiclass model each class's under `classes`."""
    models: Json = {}
    for view in views:
        name, class_name = split_class(view.name)
        if class_name:
            models.setdefault(name, {"classes": {}})["classes"][class_name] = describe(view)
        else:
            models[name] = describe(view)
    return models


def model_report(model: ModelView, name: str, timed: bool = True) -> Json:
    """The part of a model's report that depends on the window."""
    window, settling, settings = model.windows[name], model.settling, model.settings
    counts, threshold = window.counts, settings.operating_threshold
    rows, unlabelled = int(counts.rows.sum()), int(counts.rows[:, WAITING].sum())
    why_withheld = absence.why_withheld(model, window)
    withheld, weighted = why_withheld is not None, counts.weighted_rows > 0
    ratios = Ratios(counts.cells_at([threshold])[0], withheld)
    baseline = (
        Ratios(model.baseline.counts.cells_at([threshold])[0]) if model.baseline.ready else None
    )
    numbers = _operating_point(ratios, counts) | {"ppv_drift": _drift(ratios, baseline)}
    reasons = absence.reasons(ratios, rows, why_withheld, model.baseline)
    provisional = absence.why_provisional(model, window)
    by_side = counts.rows.sum(axis=1)
    unflagged, flagged = plain(divide(by_side - counts.rows[:, WAITING], by_side))
    settled = window.settled_counts
    alarms = alarm_reports(model.alarm, timed)
    delay = {
        "seconds": settling.delay / SECOND,
        "source": settling.delay_source,
        "description": absence.describe_delay(model),
    }
    return {
        "alarm": alarms[-1] if model.alarm.firing else None,
        "window": name,
        "predictions": rows,
        "labelled": rows - unlabelled,
        "threshold": threshold,
        "confusion": confusions(ratios)[0],
        **numbers,
        **{key: found for key, (found,) in bounds(ratios, weighted).items()},
        "recall_floor": _floor(model, ratios, counts),
        "ppv_drift_parts": _drift_parts(ratios, baseline),
        "recall_change_parts": _recall_parts(model, window, ratios, baseline),
        "settled": iso_time(settling.time) if timed else None,
        "settled_only": settled and points(Ratios(settled.cells_at([threshold])))[0],
        "label_delay": delay if timed else None,
        "provisional": provisional is not None,
        "provisional_reason": provisional,
        "absent": {key: reasons[key] for key, value in numbers.items() if value is None},
        "coverage": {"flagged": flagged, "unflagged": unflagged},
        "advice": advise(counts, ratios, settings.advice),
        "at_prevalence": at_prevalence(ratios, settings.advice.prevalence),
        **scores.calibration(counts, ratios),
        "thresholds": _thresholds(model, counts, withheld),
        "segments": {
            field: dict(sorted(zip(cells, _with_bounds(cells, withheld, weighted), strict=True)))
            for field, cells in window.segments.items()
        },
        "periods": _periods(model, window, withheld, baseline),
        "alarms": alarms,
    }


def baseline_report(model: ModelView, timed: bool = True) -> Json:
    baseline = model.baseline
    report: Json = {"ready": baseline.ready, "source": "file" if baseline.from_file else "learned"}
    if timed and baseline.first is not None and baseline.last is not None:
        report |= {"start": iso_time(baseline.first), "end": iso_time(baseline.last)}
    if not baseline.ready:
        return report | {"progress": absence.baseline_progress(baseline, timed)}
    thresholds, operating = model.settings.exported_thresholds, model.settings.operating_threshold
    ratios = Ratios.across(baseline.counts, thresholds)
    found = points(ratios, threshold=list(thresholds), prevalence=plain(ratios.prevalence))
    return report | found[thresholds.index(operating)] | {"thresholds": found}


def _with_bounds(
    cells: dict[Any, Array], withheld: bool, weighted: bool, **more: list[Any]
) -> list[Json]:
    if not cells:
        return []
    ratios = Ratios(np.stack(list(cells.values())), withheld)
    return points(ratios, **more, **bounds(ratios, weighted))


def _operating_point(ratios: Ratios, counts: ScoreCounts) -> Json:
    auc, average_precision = ranking(counts)
    numbers = {
        "recall": ratios.recall,
        "precision": ratios.precision,
        "specificity": ratios.specificity,
        "npv": ratios.npv,
        "accuracy": ratios.accuracy,
        "f1": ratios.f_score(1),
        "f2": ratios.f_score(2),
        "f0_5": ratios.f_score(0.5),
        "mcc": ratios.mcc,
        "prevalence": ratios.prevalence,
        "roc_auc": ratios.unless_skewed(auc),
        "average_precision": ratios.unless_skewed(average_precision),
    }
    return {name: plain(value) for name, value in numbers.items()}


def _floor(model: ModelView, ratios: Ratios, counts: ScoreCounts) -> Json | None:
    if (floor := model.settings.alerts.recall_floor) is None:
        return None
    _, upper = wilson(ratios.recall, counts.effective_positives)
    return {"floor": floor, "breached": bool(upper < floor)}


def _drift(ratios: Ratios, baseline: Ratios | None) -> Any:
    return plain(ratios.precision - (baseline.precision if baseline else np.nan))


def _drift_parts(ratios: Ratios, baseline: Ratios | None) -> Json | None:
    if not baseline:
        return None
    prevalence = drift_by_prevalence(ratios, baseline)
    classifier = ratios.precision - baseline.precision - prevalence
    if np.isnan(classifier):
        return None
    return {"prevalence": plain(prevalence), "classifier": plain(classifier)}


def _recall_parts(
    model: ModelView, window: WindowView, ratios: Ratios, baseline: Ratios | None
) -> Json:
    """For each segment field, the change in recall from the baseline's, split in two."""
    parts: Json = {}
    if baseline and not np.isnan(change := float(ratios.recall - baseline.recall)):
        for field, cells in window.segments.items():
            mix = recall_change_by_mix(
                cells, ratios, model.baseline.segments.get(field, {}), baseline
            )
            if mix is not None:
                parts[field] = {"mix": mix, "within": change - mix}
    return parts


def _thresholds(model: ModelView, counts: ScoreCounts, withheld: bool) -> list[Json]:
    thresholds, baseline = model.settings.exported_thresholds, model.baseline
    ratios = Ratios.across(counts, thresholds, withheld)
    return points(
        ratios,
        threshold=list(thresholds),
        specificity=plain(ratios.specificity),
        ppv_drift=_drift(
            ratios, Ratios.across(baseline.counts, thresholds) if baseline.ready else None
        ),
    )


def _periods(
    model: ModelView, window: WindowView, withheld: bool, baseline: Ratios | None
) -> list[Json]:
    if not window.periods:
        return []
    ratios = Ratios(np.stack(list(window.periods.values())), withheld)
    starts = list(window.periods)
    last_settled = np.searchsorted(starts, model.settling.time, "right") - 1
    late = (np.arange(len(starts)) >= last_settled) & window.holds_unsettled
    return _with_bounds(
        window.periods,
        withheld,
        window.counts.weighted_rows > 0,
        start=list(map(iso_time, starts)),
        settled=(~(late & ratios.cells[..., WAITING].any(axis=1))).tolist(),
        ppv_drift=_drift(ratios, baseline),
    )
