"""Turns a snapshot into samples: a metric, its label values, and a number."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct
from msgspec.structs import asdict

from monitor import __version__
from monitor.clock import DAY, SECOND
from monitor.config.values import spell_threshold
from monitor.domain.batch import REASONS
from monitor.domain.cells import FN, FP, TP
from monitor.domain.health import Health
from monitor.models.snapshot.types import ModelView, Snapshot, WindowView
from monitor.models.windows.tallies.pairing import PairCounts
from monitor.outputs.prometheus import catalog as m
from monitor.report.alarms import alarm_reports, segment_name, why_unarmed
from monitor.report.baseline import baseline_report
from monitor.report.concerns import CONCERNS, DROPS
from monitor.report.findings import findings_of
from monitor.report.multiclass import top_classes
from monitor.report.schema import ReadyBaseline, WindowReport
from monitor.report.scores import estimates
from monitor.report.silence import has_just_left, silences
from monitor.report.tables import confusions
from monitor.report.versions import releases_of, version_report
from monitor.report.window import window_reports

Sample = tuple[m.Metric, tuple[str, ...], float | None]

_LATEST_VERSIONS = 4
_FATES = {
    "prediction": ("accepted", "duplicate", "conflict", "rejected", "expired", "sampled_out"),
    "label": (
        "accepted",
        "duplicate",
        "conflict",
        "corrected",
        "rejected",
        "unmatched",
        "sampled_out",
    ),
}


def own_samples(snapshot: Snapshot, dropped: int) -> Iterator[Sample]:
    """Those about the monitor itself."""
    yield from _events(Counter(snapshot.counts))
    for number, ready in snapshot.partitions.items():
        yield m.KAFKA_READY, (str(number),), ready
    yield m.DROPPED_SERIES, (), dropped
    yield m.TRACKED, (), snapshot.tracked
    if (found := snapshot.unmatched) and found.is_most:
        yield m.UNMATCHED, (), found.share
    yield m.CAPACITY, (), snapshot.limits.tracked_ids
    yield m.BUILD, (__version__,), 1


def health_samples(health: Health) -> Iterator[Sample]:
    for source in health.sources:
        yield m.SOURCE_UP, (source.name,), source.is_up
        yield m.SOURCE_LAG, (source.name,), source.lag / SECOND
    if kafka := health.kafka:
        yield m.KAFKA_PARTITIONS, (), kafka.partitions
        yield m.KAFKA_MISPLACED, (), kafka.misplaced_keys
        for metric, by_place in ((m.KAFKA_LOST, kafka.lost), (m.KAFKA_LAG, kafka.unread)):
            for (topic, number), messages in by_place.items():
                yield metric, (topic, str(number)), messages


def _events(counts: Counter[str]) -> Iterator[Sample]:
    for kind, fates in _FATES.items():
        for reason in REASONS:
            yield m.REJECTED, (kind, reason), counts[f"rejected/{kind}/{reason}"]
            counts[f"{kind}/rejected"] += counts[f"rejected/{kind}/{reason}"]
        for fate in fates:
            yield m.EVENTS, (kind, fate), counts[f"{kind}/{fate}"]
    for key, count in counts.items():
        if key.startswith("pooled/"):
            yield m.POOLED, (key.removeprefix("pooled/"),), count


def model_samples(models: Sequence[ModelView]) -> Iterator[tuple[ModelView, Iterator[Sample]]]:
    """Their labels lack the first and the last, which are the model and its class."""
    reports = window_reports([each for each in models if each.active])
    for model in models:
        if model.active:
            yield model, _model(model, list(islice(reports, len(model.windows))))
        elif has_just_left(model):
            yield model, _findings(model)


def _findings(model: ModelView) -> Iterator[Sample]:
    subjects = {(each.kind, each.segment or "", each.value or "") for each in findings_of(model)}
    found, now = {kind for kind, _, _ in subjects}, model.silence.now if model.silence else 0
    # An alert holds while its series is absent, so one that has ended needs its 0.
    lately = {
        (DROPS[each.kind].kind, segment_name(each.segment), each.value)
        for each in model.alarm.episodes
        if (each.cleared or now) > now - DAY
    }
    for labels in sorted(subjects | lately | {(kind, "", "") for kind in CONCERNS}):
        yield m.FINDING, labels, labels in subjects
    for concern, (length, _) in silences(model).items():
        yield m.SILENCE, (concern.kind,), length / SECOND if concern.kind in found else None


def _model(model: ModelView, reports: list[WindowReport]) -> Iterator[Sample]:
    yield m.OPERATING_THRESHOLD, (spell_threshold(model.settings.operating_threshold),), 1
    yield from _alarms(model)
    yield from _findings(model) if model.silence else ()
    yield from _versions(model)
    yield m.SETTLED, (), model.settling.time / SECOND
    yield m.LABEL_DELAY, (), model.settling.delay / SECOND
    yield m.PREDICTIONS, ("false",), model.predictions[0]
    yield m.PREDICTIONS, ("true",), model.predictions[1]
    if model.latest_label is not None:
        yield m.LAST_LABEL, (), model.latest_label / SECOND
    if isinstance(baseline := baseline_report(model), ReadyBaseline):
        for point in baseline.thresholds:
            yield from _each(
                m.BASELINE_CONFUSION, (spell_threshold(point.threshold),), point.confusion
            )
    estimated = estimates(model)
    if early := estimated.early_recall:
        yield m.ESTIMATED_RECALL, ("labels",), early.recall
        yield from _each(m.ESTIMATED_RECALL_BOUND, (), early.bounds)
    if early_precision := estimated.early_precision:
        yield m.ESTIMATED_PRECISION, ("labels",), early_precision.precision
        yield from _each(m.ESTIMATED_PRECISION_BOUND, (), early_precision.bounds)
    if from_scores := estimated.from_scores:
        yield m.ESTIMATED_RECALL, ("scores",), from_scores.recall
        yield m.ESTIMATED_PRECISION, ("scores",), from_scores.precision
    yield m.SCORE_DRIFT, (), estimated.score_drift
    for (name, window), report in zip(model.windows.items(), reports, strict=True):
        yield from _thresholds(report)
        yield m.WEIGHTED, (name,), window.counts.weighted_rows != 0
        for metric, labels, value in chain(_window(report), _tallies(model, window, report)):
            yield metric, (name, *labels), value


def _alarms(model: ModelView) -> Iterator[Sample]:
    yield m.ALARM, (), bool(model.alarm.firing("recall"))
    yield m.PRECISION_ALARM, (), bool(model.alarm.firing("precision"))
    firing = {(each.segment, each.value) for each in model.alarm.firing("segment_recall")}
    held = {
        (field, value)
        for window in model.windows.values()
        for field, values in window.segments.items()
        for value in values
    }
    for labels in sorted(firing | held):
        yield m.SEGMENT_ALARM, labels, labels in firing
    yield from _evidence(model)
    yield m.ARMED, (), why_unarmed(model) is None
    yield m.STALLED, ("false",), FN in model.stalled
    yield m.STALLED, ("true",), bool(model.stalled & {TP, FP})
    yield m.OUTRUN, (), model.settling.outruns_horizon


def _evidence(model: ModelView) -> Iterator[Sample]:
    for each in model.alarm.firing():
        subject = each.kind, segment_name(each.segment), each.value
        yield m.DROP_START, subject, each.began / SECOND
        yield m.DROP_LEVEL, (*subject, "reference"), each.reference_level
        yield m.DROP_LEVEL, (*subject, "since"), each.level
        yield m.DROP_RELEASE, (*subject, each.release), 1 if each.release else None
    for alarm in alarm_reports(model) if model.alarm.blame else ():
        if blamed := alarm.mostly_in:
            yield m.DROP_MOSTLY_IN, (blamed.segment, blamed.value), 1


def _versions(model: ModelView) -> Iterator[Sample]:
    latest = [*releases_of(model)][-_LATEST_VERSIONS:]
    for labels, time in {(each.change, each.to): time for time, each in latest}.items():
        yield m.RELEASE, labels, time / SECOND
    for view in sorted(model.versions, key=lambda each: each.last)[-_LATEST_VERSIONS:]:
        version, at = version_report(model, view), (view.name,)
        yield m.VERSION_RECALL, at, version.recall
        yield from _each(m.VERSION_RECALL_BOUND, at, version.recall_bounds)
        yield m.VERSION_PRECISION, at, version.precision
        yield m.VERSION_FLAGGED, at, version.flagged_share


def _thresholds(report: WindowReport) -> Iterator[Sample]:
    """Most of a scrape, so it names the window itself."""
    window = report.window
    for point in report.thresholds:
        at, cells = (window, spelled := spell_threshold(point.threshold)), point.confusion
        yield m.CONFUSION, (window, spelled, "tp"), cells.tp
        yield m.CONFUSION, (window, spelled, "fp"), cells.fp
        yield m.CONFUSION, (window, spelled, "fn"), cells.fn
        yield m.CONFUSION, (window, spelled, "tn"), cells.tn
        yield m.RECALL, at, point.recall
        yield m.PRECISION, at, point.precision
        yield m.SPECIFICITY, at, point.specificity
        yield m.PPV_DRIFT, at, point.ppv_drift


def _window(report: WindowReport) -> Iterator[Sample]:
    at = (spell_threshold(report.threshold),)
    yield from _each(m.PPV_DRIFT_PART, at, report.ppv_drift_parts)
    yield m.NPV, at, report.npv
    yield m.ACCURACY, at, report.accuracy
    yield m.MCC, at, report.mcc
    for beta, f_score in (("0.5", report.f0_5), ("1", report.f1), ("2", report.f2)):
        yield m.F_SCORE, (*at, beta), f_score
    yield from _each(m.RECALL_BOUND, at, report.recall_bounds)
    yield m.MISSES_TO_COME, at, report.misses_to_come
    yield from _each(m.PRECISION_BOUND, at, report.precision_bounds)

    yield m.PREVALENCE, (), report.prevalence
    yield m.ROC_AUC, (), report.roc_auc
    yield m.AVERAGE_PRECISION, (), report.average_precision
    yield m.COVERAGE, ("true",), report.coverage.flagged
    yield m.COVERAGE, ("false",), report.coverage.unflagged
    yield m.PROVISIONAL, (), report.provisional
    yield m.BELOW_FLOOR, (), report.recall_floor.breached if report.recall_floor else None
    yield m.RANKING_REVERSED, (), bool(report.ranking_warning)

    yield m.BRIER, (), report.brier_score
    yield m.CALIBRATION_ERROR, (), report.calibration_error
    for goal, advised in report.advice.by_goal().items():
        yield m.ADVISED_THRESHOLD, (goal,), advised.threshold
        yield m.ADVISED_RECALL, (goal,), advised.recall
        yield m.ADVISED_PRECISION, (goal,), advised.precision
    if values := report.at_prevalence:
        yield m.AT_PREVALENCE, ("positive",), values.ppv
        yield m.AT_PREVALENCE, ("negative",), values.npv

    for field, parts in report.recall_change_parts.items():
        yield from _each(m.RECALL_CHANGE_PART, (field,), parts)
    for field, by_value in report.segments.items():
        for value, part in by_value.items():
            yield from _each(m.SEGMENT_CONFUSION, (field, value), part.confusion)
            yield m.SEGMENT_RECALL, (field, value), part.recall
            yield m.SEGMENT_PRECISION, (field, value), part.precision


def _tallies(model: ModelView, window: WindowView, report: WindowReport) -> Iterator[Sample]:
    if money := report.amount:
        at = (spell_threshold(report.threshold),)
        yield from _each(m.AMOUNT_CONFUSION, at, money.confusion)
        yield m.AMOUNT_RECALL, at, money.recall
        yield m.AMOUNT_PRECISION, at, money.precision
    if compared := report.comparison:
        at, weights = (compared.versus,), PairCounts.of(window.tallies, window.counts).weights
        by_other = confusions(weights.sum(axis=0).swapaxes(0, 1))
        for flagged, confusion in zip(("false", "true"), by_other, strict=True):
            yield from _each(m.PAIRED_CONFUSION, (*at, flagged), confusion)
        yield m.RECALL_DIFFERENCE, at, compared.recall_difference
        yield m.PRECISION_DIFFERENCE, at, compared.precision_difference
        yield from _each(m.RECALL_DIFFERENCE_BOUND, at, compared.recall_difference_bounds)
        yield from _each(m.PRECISION_DIFFERENCE_BOUND, at, compared.precision_difference_bounds)
        if equal := compared.at_equal_false_positive_rate:
            yield m.EQUAL_RATE_DIFFERENCE, at, equal.recall_difference
    if classes := model.settings.classes:
        for predicted, weight in top_classes(window, classes).items():
            yield m.CLASS_MATRIX, (predicted,), weight or None


def _each(metric: m.Metric, labels: tuple[str, ...], values: Struct | None) -> Iterator[Sample]:
    """A sample for each field, whose name is the last label's value."""
    for key, value in asdict(values).items() if values else ():
        yield metric, (*labels, key), value
