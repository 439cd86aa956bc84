"""The report: one shape, from which the JSON, the terminal table and the gauges are all drawn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from monitor.clock import SECOND, iso_time
from monitor.config.schema import split_class
from monitor.core.arrays import Array
from monitor.core.counts import ScoreCounts
from monitor.core.events import UNIT_WEIGHT
from monitor.core.ratios import Ratios, divide, drift_by_prevalence, ranking, wilson
from monitor.core.snapshot import ModelView, Snapshot, WindowView
from monitor.core.words import POSITIVE, WAITING
from monitor.views import Json, absence
from monitor.views.alarms import alarm_reports
from monitor.views.multiclass import multiclass_report

CELL_NAMES = ("tp", "fp", "fn", "tn")


def build_report(snapshot: Snapshot, timed: bool = True) -> Json:
    """From a snapshot of one window. A model that lacks that window is left out."""
    views = [model for model in snapshot.models if model.windows]
    models = by_model(views, lambda model: model_report(model, next(iter(model.windows)), timed))
    for name, model in models.items():
        if "classes" in model:
            order = next(
                view.settings.classes for view in views if split_class(view.name)[0] == name
            )
            models[name] = multiclass_report(model["classes"], order or ())
    rejected = sum(n for key, n in snapshot.counts.items() if key.startswith("rejected/"))
    return {"rejected": rejected, "models": models}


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
    window, settling, threshold = (
        model.windows[name],
        model.settling,
        model.settings.operating_threshold,
    )
    counts = window.counts
    rows, unlabelled = int(counts.rows.sum()), int(counts.rows[:, WAITING].sum())
    why_withheld = absence.why_withheld(model, window)
    withheld = why_withheld is not None
    ratios = Ratios(counts.cells_at([threshold])[0], withheld)
    baseline = _baseline_at(model, threshold)
    numbers = _operating_point(ratios, counts) | {"ppv_drift": _drift(ratios, baseline)}
    reasons = absence.reasons(ratios, rows, why_withheld, model.baseline)
    provisional = absence.why_provisional(model, window)
    by_side = counts.rows.sum(axis=1)
    unflagged, flagged = plain(divide(by_side - counts.rows[:, WAITING], by_side))
    alarms = alarm_reports(model.alarm, timed)
    return {
        "alarm": alarms[-1] if model.alarm.firing else None,
        "window": name,
        "predictions": rows,
        "labelled": rows - unlabelled,
        "threshold": threshold,
        "confusion": _confusions(ratios)[0],
        **numbers,
        **_bounds(ratios, weighted=counts.weighted_rows > 0),
        "recall_floor": _floor(model, ratios, counts),
        "ppv_drift_parts": _drift_parts(ratios, baseline),
        "settled": iso_time(settling.time) if timed else None,
        "label_delay": {
            "seconds": settling.delay / SECOND,
            "source": settling.delay_source,
            "description": absence.describe_delay(model),
        }
        if timed
        else None,
        "provisional": provisional is not None,
        "provisional_reason": provisional,
        "absent": {key: reasons[key] for key, value in numbers.items() if value is None},
        "coverage": {"flagged": flagged, "unflagged": unflagged},
        "baseline": baseline_report(model, timed),
        "thresholds": _thresholds(model, counts, withheld or bool(ratios.one_sided)),
        "segments": {
            field: dict(sorted(zip(cells, _points(cells, withheld), strict=True)))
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
    ratios = Ratios(baseline.counts.cells_at(thresholds))
    points = _table(ratios, threshold=list(thresholds), prevalence=plain(ratios.prevalence))
    return report | points[thresholds.index(operating)] | {"thresholds": points}


def plain(numbers: Array) -> Any:
    """As Python numbers, with None for absent."""
    return np.where(np.isnan(numbers), None, numbers).tolist()  # type: ignore[call-overload]


def _cases(weight: Array) -> list[float]:
    cases = (np.ravel(weight) / UNIT_WEIGHT).tolist()
    return [int(each) if each.is_integer() else each for each in cases]


def _confusions(ratios: Ratios) -> list[Json]:
    cells = (_cases(getattr(ratios, name)) for name in CELL_NAMES)
    return [dict(zip(CELL_NAMES, each, strict=True)) for each in zip(*cells, strict=True)]


def _table(ratios: Ratios, **more: list[Any]) -> list[Json]:
    columns = more | {
        "confusion": _confusions(ratios),
        "recall": plain(ratios.recall),
        "precision": plain(ratios.precision),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _points(cells: dict[Any, Array], withheld: bool) -> list[Json]:
    return _table(Ratios(np.stack(list(cells.values())), withheld)) if cells else []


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


def _bounds(ratios: Ratios, weighted: bool) -> Json:
    bounds: Json = {}
    for name, total in (("recall", ratios.tp + ratios.fn), ("precision", ratios.tp + ratios.fp)):
        lower, upper = map(plain, wilson(getattr(ratios, name), total / UNIT_WEIGHT))
        known = not weighted and lower is not None
        bounds[f"{name}_bounds"] = {"lower": lower, "upper": upper} if known else None
    return bounds


def _floor(model: ModelView, ratios: Ratios, counts: ScoreCounts) -> Json | None:
    if (floor := model.settings.alerts.recall_floor) is None:
        return None
    _, upper = wilson(ratios.recall, counts.rows[:, POSITIVE].sum())
    return {"floor": floor, "breached": bool(upper < floor)}


def _baseline_at(model: ModelView, thresholds: Any) -> Ratios | None:
    if not model.baseline.ready:
        return None
    cells = model.baseline.counts.cells_at(np.atleast_1d(thresholds))
    return Ratios(cells if np.ndim(thresholds) else cells[0])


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


def _thresholds(model: ModelView, counts: ScoreCounts, withheld: bool) -> list[Json]:
    thresholds = model.settings.exported_thresholds
    ratios = Ratios(counts.cells_at(thresholds), withheld)
    return _table(
        ratios,
        threshold=list(thresholds),
        specificity=plain(ratios.specificity),
        ppv_drift=_drift(ratios, _baseline_at(model, thresholds)),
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
    return _table(
        ratios,
        start=list(map(iso_time, starts)),
        settled=(~(late & ratios.cells[..., WAITING].any(axis=1))).tolist(),
        ppv_drift=_drift(ratios, baseline),
    )
