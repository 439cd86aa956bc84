"""The numbers of one model in one window."""

import numpy as np
from msgspec.structs import asdict

from monitor.clock import LONG_AGO, SECOND, iso_time
from monitor.domain.arrays import Array
from monitor.domain.cells import WAITING
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import (
    Ratios,
    divide,
    drift_by_prevalence,
    ranking,
    recall_change_by_mix,
    wilson,
)
from monitor.models.counts import ScoreCounts
from monitor.models.views import ModelView, WindowView
from monitor.report import absence, schema, scores
from monitor.report.advice import advise, at_prevalence
from monitor.report.alarms import alarm_reports, leading_alarm
from monitor.report.comparison import compare
from monitor.report.money import money_report, usable_money
from monitor.report.tables import bounded_points, point_columns, ratio, ratio_list


def window_report(model: ModelView, name: str, timed: bool = True) -> schema.WindowReport:
    window, settling, settings = model.windows[name], model.settling, model.settings
    basis, every_row = window.settled or window, window.counts.rows
    counts, shown = basis.counts, Ratios(window.counts.operating_cells)
    rows, unlabelled = int(every_row.sum()), int(every_row[:, WAITING].sum())
    ratios = Ratios(counts.operating_cells, window.withheld)
    baseline = _baseline(model)
    (point,), (auc, average_precision) = (
        bounded_points(ratios, basis, shown),
        ranking(counts.ranked_bins),
    )
    provisional, alarms = absence.why_provisional(model, name), alarm_reports(model.alarm, timed)
    by_side = every_row.sum(axis=1)
    unflagged, flagged = ratio_list(divide(by_side - every_row[:, WAITING], by_side))
    delay = schema.LabelDelay(
        settling.delay / SECOND, settling.delay_source, absence.describe_settling(model, window)
    )
    versus = versus_of(model)
    brier_score, calibration_error, calibration = scores.calibration(counts, ratios)
    report = schema.WindowReport(
        alarm=leading_alarm(alarms),
        window=name,
        covers=_covers(window) if model.arrivals else None,
        predictions=rows,
        labelled=rows - unlabelled,
        threshold=settings.operating_threshold,
        positive_scores=settings.positive_scores,
        confusion=point.confusion,
        recall=point.recall,
        precision=point.precision,
        specificity=ratio(ratios.specificity),
        npv=ratio(ratios.npv),
        accuracy=ratio(ratios.accuracy),
        f1=ratio(ratios.f_score(1)),
        f2=ratio(ratios.f_score(2)),
        f0_5=ratio(ratios.f_score(0.5)),
        mcc=ratio(ratios.mcc),
        prevalence=ratio(ratios.prevalence),
        roc_auc=ratio(ratios.unless_skewed(auc)),
        average_precision=ratio(ratios.unless_skewed(average_precision)),
        ranking_warning=scores.ranking_warning(counts, ratio(ratios.unless_skewed(auc))),
        ppv_drift=ratio(_drift(ratios, baseline)),
        recall_bounds=point.recall_bounds,
        precision_bounds=point.precision_bounds,
        misses_to_come=basis.late_share * float(ratios.fn) / UNIT_WEIGHT,
        recall_floor=floor_of(model, ratios, counts),
        ppv_drift_parts=drift_parts(ratios, baseline),
        recall_change_parts=_recall_parts(model, basis, ratios, baseline),
        settled=iso_time(settling.time) if timed else None,
        settled_only=_point(counts) if window.settled else None,
        label_delay=delay if timed else None,
        provisional=provisional is not None,
        provisional_reason=provisional,
        absent={},
        coverage=schema.Coverage(flagged, unflagged),
        advice=advise(counts, ratios, settings.advice, usable_money(window)),
        at_prevalence=at_prevalence(ratios, settings.advice.prevalence),
        brier_score=brier_score,
        calibration_error=calibration_error,
        calibration=calibration,
        thresholds=_thresholds(model, window),
        segments={field: _segment(window, field) for field in window.segments},
        periods=_periods(model, window, window.periods, baseline),
        alarms=alarms,
        comparison=compare(window, versus) if versus else None,
        amount=money_report(window, ratios),
    )
    reasons = absence.reasons(ratios, rows, window.doubt, model.baseline)
    numbers = asdict(report).items()
    report.absent = {
        key: reasons[key] for key, value in numbers if value is None and key in reasons
    }
    return report


def versus_of(model: ModelView) -> str | None:
    """A `compare_to` for every model names one of them too."""
    return None if model.settings.compare_to == model.key.name else model.settings.compare_to


def _covers(window: WindowView) -> schema.Covers:
    after, through = window.covers
    return schema.Covers(iso_time(after) if after > LONG_AGO else None, iso_time(through))


def history_of(model: ModelView, window: WindowView, timed: bool) -> schema.History | None:
    if not (chart := window.chart):
        return None
    periods = _periods(model, window, chart.cells, _baseline(model), timed)
    return schema.History(chart.length // SECOND if timed else chart.length, periods)


def _baseline(model: ModelView) -> Ratios | None:
    return Ratios(model.baseline.counts.operating_cells) if model.baseline.ready else None


def _point(counts: ScoreCounts) -> schema.Point:
    return next(map(schema.Point, *point_columns(Ratios(counts.operating_cells))))


def _segment(window: WindowView, field: str) -> dict[str, schema.SegmentPoint]:
    if not (cells := window.segments[field]):
        return {}
    basis = window.settled or window
    own = [basis.segments[field].get(value, 0 * each) for value, each in cells.items()]
    ratios, shown = Ratios(np.stack(own), window.withheld), Ratios(np.stack([*cells.values()]))
    rates = np.where(np.isnan(ratios.specificity), np.nan, divide(ratios.fp, ratios.fp + ratios.tn))
    points = zip(cells, bounded_points(ratios, basis, shown), ratio_list(rates), strict=True)
    return {
        value: schema.SegmentPoint(**asdict(point), false_positive_rate=rate)
        for value, point, rate in points
    }


def floor_of(model: ModelView, ratios: Ratios, counts: ScoreCounts) -> schema.Floor | None:
    if (floor := model.settings.alerts.recall_floor) is None:
        return None
    _, upper = wilson(ratios.recall, counts.effective_positives)
    return schema.Floor(floor, bool(upper < floor))


def _drift(ratios: Ratios, baseline: Ratios | None) -> Array:
    return np.asarray(ratios.precision - (baseline.precision if baseline else np.nan))


def drift_parts(ratios: Ratios, baseline: Ratios | None) -> schema.DriftParts | None:
    if not baseline:
        return None
    prevalence = drift_by_prevalence(ratios, baseline)
    classifier = ratios.precision - baseline.precision - prevalence
    return None if np.isnan(classifier) else schema.DriftParts(float(prevalence), float(classifier))


def _recall_parts(
    model: ModelView, window: WindowView, ratios: Ratios, baseline: Ratios | None
) -> dict[str, schema.RecallChangeParts]:
    """For each segment field, the change in recall from the baseline's, split in two."""
    parts = {}
    if baseline and not np.isnan(change := float(ratios.recall - baseline.recall)):
        for field, cells in window.segments.items():
            mix = recall_change_by_mix(
                cells, ratios, model.baseline.segments.get(field, {}), baseline
            )
            if mix is not None:
                parts[field] = schema.RecallChangeParts(mix, change - mix)
    return parts


def _thresholds(model: ModelView, window: WindowView) -> list[schema.ThresholdPoint]:
    points, baseline = model.settings.exported_points, model.baseline
    ratios = (window.settled or window).counts.ratios_at(points, window.withheld)
    shown = window.counts.ratios_at(points) if window.settled else None
    drift = _drift(ratios, baseline.counts.ratios_at(points) if baseline.ready else None)
    more = points, ratio_list(ratios.specificity), ratio_list(drift)
    return list(map(schema.ThresholdPoint, *point_columns(ratios, shown), *more))


def _periods(
    model: ModelView,
    window: WindowView,
    cells: dict[int, Array],
    baseline: Ratios | None,
    timed: bool = True,
) -> list[schema.Period]:
    if not cells:
        return []
    ratios, starts = Ratios(np.stack(list(cells.values())), window.withheld), list(cells)
    last_settled = np.searchsorted(starts, model.settling.time, "right") - 1
    late = (np.arange(len(starts)) >= last_settled) & window.holds_unsettled
    settled = ~(late & ratios.cells[..., WAITING].any(axis=1))
    points = bounded_points(ratios, window)
    for late_one in np.flatnonzero(~settled):
        # Bounds know nothing of the labels that a period still lacks.
        points[late_one].recall_bounds = points[late_one].precision_bounds = None
    drifts = ratio_list(_drift(ratios, baseline))
    return [
        schema.Period(
            **asdict(point),
            start=iso_time(start) if timed else start,
            settled=is_settled,
            ppv_drift=drift,
        )
        for point, start, is_settled, drift in zip(
            points, starts, settled.tolist(), drifts, strict=True
        )
    ]
