"""The numbers of a model in a window."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import asdict

from monitor.clock import LONG_AGO, SECOND, iso_time
from monitor.domain.cells import WAITING
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.ratios import (
    Ratios,
    divide,
    drift_by_prevalence,
    ranking,
    recall_change_by_mix,
)
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.models.windows.counts import ScoreCounts
from monitor.report import absence, schema, scores
from monitor.report.advice import advise, at_prevalence
from monitor.report.alarms import alarm_reports, leading_alarm
from monitor.report.breakdowns import by_period, by_segment, by_threshold
from monitor.report.comparison import compare
from monitor.report.money import money_report, usable_money
from monitor.report.stack import Stack
from monitor.report.tables import bounded_points, bounds_of, point_columns, ratio_list


def window_reports(
    models: Sequence[ModelView], timed: bool = True
) -> Iterator[schema.WindowReport]:
    """For each of each model's windows, in order. Many at once are far quicker."""
    if not models:
        return
    stack = Stack(models)
    ratios, every_row = stack.ratios, np.array([each.counts.rows for each in stack.windows])
    shown = Ratios(np.array([each.counts.operating_cells for each in stack.windows]))
    points = bounded_points(ratios, stack.late_share, stack.row_weights, shown)
    specificity, npv, accuracy, mcc, prevalence = map(
        ratio_list, (ratios.specificity, ratios.npv, ratios.accuracy, ratios.mcc, ratios.prevalence)
    )
    f0_5, f1, f2 = (ratio_list(ratios.f_score(beta)) for beta in (0.5, 1, 2))
    rankings = np.array([ranking(each.ranked_bins) for each in stack.counts]).T
    auc, average_precision = map(ratio_list, ratios.unless_skewed(rankings))
    drift = ratio_list(ratios.precision - stack.baseline.precision)
    parts = drift_parts(ratios, stack.baseline)
    made, labelled = every_row.sum(axis=2), every_row[..., :WAITING].sum(axis=2)
    unflagged, flagged = map(ratio_list, divide(labelled, made).T)
    rows, labels = made.sum(axis=1).tolist(), labelled.sum(axis=1).tolist()
    brier_score, calibration_error, calibration = scores.calibration(stack.counts, ratios)
    thresholds, segments = by_threshold(stack), by_segment(stack)

    for n, (model, name) in enumerate(zip(stack.models, stack.names, strict=True)):
        window, basis, counts, own = stack.windows[n], stack.bases[n], stack.counts[n], ratios[n]
        settling, settings, versus = model.settling, model.settings, versus_of(model)
        provisional, alarms = (
            absence.why_provisional(model, name),
            alarm_reports(model),
        )
        description = absence.describe_settling(model, window)
        delay = schema.LabelDelay(settling.delay / SECOND, settling.delay_source, description)
        report = schema.WindowReport(
            alarm=leading_alarm(alarms),
            window=name,
            covers=_covers(window) if model.silence else None,
            predictions=rows[n],
            labelled=labels[n],
            threshold=settings.operating_threshold,
            positive_scores=settings.positive_scores,
            confusion=points[n].confusion,
            recall=points[n].recall,
            precision=points[n].precision,
            specificity=specificity[n],
            npv=npv[n],
            accuracy=accuracy[n],
            f1=f1[n],
            f2=f2[n],
            f0_5=f0_5[n],
            mcc=mcc[n],
            prevalence=prevalence[n],
            roc_auc=auc[n],
            average_precision=average_precision[n],
            ranking_warning=scores.ranking_warning(counts, auc[n]),
            ppv_drift=drift[n],
            recall_bounds=points[n].recall_bounds,
            precision_bounds=points[n].precision_bounds,
            misses_to_come=basis.late_share * float(own.fn) / UNIT_WEIGHT,
            recall_floor=floor_of(model, own, counts),
            ppv_drift_parts=parts[n],
            recall_change_parts=_recall_parts(model, basis, own, stack.baseline[n]),
            settled=iso_time(settling.time) if timed else None,
            settled_only=_point(counts) if window.settled else None,
            label_delay=delay if timed else None,
            provisional=provisional is not None,
            provisional_reason=provisional,
            absent={},
            coverage=schema.Coverage(flagged[n], unflagged[n]),
            advice=advise(counts, own, settings.advice, usable_money(window)),
            at_prevalence=at_prevalence(own, settings.advice.prevalence),
            brier_score=brier_score[n],
            calibration_error=calibration_error[n],
            calibration=calibration[n],
            thresholds=thresholds[n],
            segments=segments[n],
            periods=by_period(model, window, window.periods),
            alarms=alarms,
            comparison=compare(model, window, versus) if versus else None,
            amount=money_report(window, own),
        )
        reasons = absence.reasons(model, window, own)
        numbers = asdict(report).items()
        report.absent = {
            key: reasons[key] for key, value in numbers if value is None and key in reasons
        }
        yield report


def versus_of(model: ModelView) -> str | None:
    """A `compare_to` for every model names one of them too."""
    return None if model.settings.compare_to == model.key.name else model.settings.compare_to


def _covers(window: WindowView) -> schema.Covers:
    after, through = window.covers
    return schema.Covers(iso_time(after) if after > LONG_AGO else None, iso_time(through))


def _point(counts: ScoreCounts) -> schema.Point:
    return next(map(schema.Point, *point_columns(Ratios(counts.operating_cells))))


def floor_of(model: ModelView, ratios: Ratios, counts: ScoreCounts) -> schema.Floor | None:
    if (floor := model.settings.alerts.recall_floor) is None:
        return None
    (_, upper), _ = bounds_of(ratios, counts.row_weights)
    return schema.Floor(floor, bool(upper < floor))


def drift_parts(ratios: Ratios, baseline: Ratios) -> list[schema.DriftParts | None]:
    """For each table."""
    prevalence = drift_by_prevalence(ratios, baseline)
    classifier = ratios.precision - baseline.precision - prevalence
    return [
        None if one is None or other is None else schema.DriftParts(one, other)
        for one, other in zip(ratio_list(prevalence), ratio_list(classifier), strict=True)
    ]


def _recall_parts(
    model: ModelView, window: WindowView, ratios: Ratios, baseline: Ratios
) -> dict[str, schema.RecallChangeParts]:
    """For each segment field, the change in recall from the baseline's, split in two."""
    parts = {}
    if not np.isnan(change := float(ratios.recall - baseline.recall)):
        for field, cells in window.segments.items():
            mix = recall_change_by_mix(
                cells, ratios, model.baseline.segments.get(field, {}), baseline
            )
            if mix is not None:
                parts[field] = schema.RecallChangeParts(mix, change - mix)
    return parts
