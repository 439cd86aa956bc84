"""Builds the report from a snapshot."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict

from monitor.clock import DAY, SECOND
from monitor.domain.periods import period_length
from monitor.engine.shards import Shards
from monitor.models.snapshot.types import ModelView, Snapshot
from monitor.report import absence, scores
from monitor.report.advice import amount_missed, cost_candidates
from monitor.report.alarms import why_unarmed
from monitor.report.baseline import baseline_report
from monitor.report.breakdowns import history_of
from monitor.report.findings import findings_of
from monitor.report.money import usable_money
from monitor.report.multiclass import multiclass_report
from monitor.report.schema import ModelReport, MulticlassReport, Report
from monitor.report.unmatched import unmatched_findings
from monitor.report.versions import releases_of, version_report
from monitor.report.window import window_reports


def build_report(snapshot: Snapshot, timed: bool = True, curve_at: Sequence[float] = ()) -> Report:
    """From a snapshot of one window. A model that lacks that window is left out."""
    models: dict[str, ModelReport | MulticlassReport] = {}
    shown = (model for model in snapshot.models if model.windows)
    for name, (*views,) in groupby(shown, lambda model: model.key.name):
        reports = {each.key.class_name: _model_report(each, timed, curve_at) for each in views}
        classes = views[0].settings.classes
        windows = {each.key.class_name: own for each in views for own in each.windows.values()}
        models[name] = multiclass_report(reports, classes, windows) if classes else reports[""]
    rejected = sum(n for key, n in snapshot.counts.items() if key.startswith("rejected/"))
    findings, partitions = unmatched_findings(snapshot), snapshot.partitions or UNSET
    return Report(rejected=rejected, findings=findings, partitions=partitions, models=models)


def reports_by_model(
    shards: Shards, window: str | None, only: str | None, curve_at: Sequence[float]
) -> Iterator[Report]:
    """First one with no model, and then one for each, so that the engine can work in between."""
    for name in ("", *([only] if only else shards.model_names())):
        yield build_report(shards.snapshot_with_history(window, name), curve_at=curve_at)


def _model_report(model: ModelView, timed: bool, curve_at: Sequence[float]) -> ModelReport:
    ((name, window),), settings = model.windows.items(), model.settings
    (report,), unarmed = window_reports([model], timed), why_unarmed(model)
    counts = (window.settled or window).counts
    candidates = [] if report.advice.absent else cost_candidates(counts)
    advised = [*candidates, *(point.threshold for point in report.advice.by_goal().values())]
    period_lengths = {str(each): period_length(each) for each in settings.windows}
    wanted = [*settings.exported_thresholds, *(t for t in advised if t is not None), *curve_at]
    curve = scores.curve(counts, wanted, settings.score_range, window.withheld)
    if isinstance(settings.advice.miss_cost, str) and (money := usable_money(window)):
        curve.missed_amount = amount_missed(counts, money, np.array(curve.threshold)).tolist()
    return ModelReport(
        **asdict(report),
        findings=findings_of(model),
        alarm_armed=unarmed is None,
        unarmed_reason=unarmed,
        flags_alarm_armed=model.alarm.watches_flags,
        versions=[version_report(model, each) for each in model.versions],
        releases=[each for _, each in releases_of(model)],
        label_warnings=absence.label_warnings(model),
        windows=list(period_lengths),
        period_seconds=period_lengths.get(name, DAY) // SECOND if timed else None,
        history=history_of(model, window, timed),
        baseline=baseline_report(model, timed),
        estimates=scores.estimates(model),
        curve=curve,
        cost_candidates=candidates,
    )
