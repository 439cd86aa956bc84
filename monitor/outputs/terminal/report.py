"""The report as tables for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec.structs import astuple
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from monitor.config.schema import SERVED, Threshold
from monitor.config.values import spell_threshold
from monitor.outputs.terminal.advice import advice_lines, early_headlines, estimate_lines
from monitor.outputs.terminal.alarms import findings, past_alarms
from monitor.outputs.terminal.cells import change_text, count_text, grid, printable, ratio_text
from monitor.outputs.terminal.extras import amount_lines, class_matrix_lines, comparison_lines
from monitor.outputs.terminal.versions import version_lines
from monitor.report import wording
from monitor.report.multiclass import least_settled
from monitor.report.schema import (
    Bounds,
    ModelReport,
    MulticlassReport,
    PendingBaseline,
    Period,
    Point,
    ReadyBaseline,
    Report,
    SegmentPoint,
)

_MOST_PERIODS, _MOST_UNSETTLED = 14, 3
_MOST_SEGMENT_VALUES = 20


def print_report(report: Report, timezone: str) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if report.sample < 1:
        console.print(f"{wording.sample(report.sample)}.\n", style="yellow")
    # Two models' own recalls are of different cases, so the paired result must be read first.
    comparing = {key.name for key, each in report.each_class() if each.comparison}
    in_order = sorted(report.models.items(), key=lambda each: each[0] not in comparing)
    for position, (name, model) in enumerate(in_order):
        for part in (
            _classes(name, model, console)
            if isinstance(model, MulticlassReport)
            else _model(name, model, ZoneInfo(timezone))
        ):
            console.print(part)
        if position + 1 < len(report.models):
            console.print()


def describe_baseline(baseline: PendingBaseline | ReadyBaseline) -> str:
    if isinstance(baseline, PendingBaseline):
        return f"still being learned: {baseline.progress}"
    origin = "baseline.file" if baseline.source == "file" else "the first predictions"
    if isinstance(baseline.start, str) and isinstance(baseline.end, str):
        origin = f"predictions of {baseline.start[:16]}Z to {baseline.end[:16]}Z"
    return (
        f"recall {ratio_text(baseline.recall)}, precision {ratio_text(baseline.precision)}, "
        f"prevalence {ratio_text(baseline.prevalence)}, from {origin}"
    )


def _model(name: str, model: ModelReport, zone: ZoneInfo) -> Iterator[RenderableType]:
    side = ", flagging low scores" * (model.positive_scores == "low")
    yield Text(f"Model {printable(name)} {_at(model.threshold)}{side}", style="bold")
    yield from findings(model)
    yield from early_headlines(model)
    yield from comparison_lines(name, model.comparison)
    shares = {"flagged": model.coverage.flagged, "unflagged": model.coverage.unflagged}
    coverage = " and ".join(
        f"{share:.1%} of {side}" for side, share in shares.items() if share is not None
    )
    labelled = f"{model.labelled:,} labelled ({coverage or 'none'})"
    yield f"{model.predictions:,} predictions, {labelled}"
    yield from _settling(model)
    yield f"Baseline: {describe_baseline(model.baseline)}"

    tp, fp, fn, tn = map(count_text, astuple(model.confusion))
    matrix = grid("", "Positive", "Negative")
    matrix.add_row("Flagged", f"TP {tp}", f"FP {fp}")
    matrix.add_row("Not flagged", f"FN {fn}", f"TN {tn}")
    yield from ("", matrix, "", _headlines(model))

    yield from amount_lines(model.amount)
    yield from advice_lines(model)
    if model.labelled < model.predictions:
        yield from estimate_lines(model)
    if past := [each for each in model.alarms if each.cleared]:
        yield from ("", past_alarms(past))
    yield from version_lines(model.versions)

    rows = [
        (spell_threshold(each.threshold) + " *" * (each.threshold == model.threshold), each)
        for each in model.thresholds
    ]
    yield from ("", _points("Threshold", rows))
    for field, values in model.segments.items():
        yield from ("", _points(field, _worst_first(model, field)[:_MOST_SEGMENT_VALUES]))
        if parts := model.recall_change_parts.get(field):
            yield (
                f"Recall against the baseline: {change_text(parts.mix)} from the mix of values, "
                f"{change_text(parts.within)} within them."
            )
        if len(values) > _MOST_SEGMENT_VALUES:
            yield f"The {_MOST_SEGMENT_VALUES} worst in recall of {len(values)}; --json has all."
    yield from _over_time(model, zone)


def _over_time(model: ModelReport, zone: ZoneInfo) -> Iterator[RenderableType]:
    """By day, unless the files are too short for that or have no times."""
    periods, unit, form = model.periods, "Day", "%Y-%m-%d"
    if (history := model.history) and len(periods) < 2:
        periods, unit, form = history.periods, "From", "%H:%M:%S"
    # The first unsettled periods have the most labels.
    settled = [each for each in periods if each.settled]
    unsettled = [each for each in periods if not each.settled and any(astuple(each.confusion))]
    shown = (settled + unsettled[: max(_MOST_UNSETTLED, _MOST_PERIODS - len(settled))])[
        -_MOST_PERIODS:
    ]
    if len(shown) > 1:
        yield from ("", _points(unit, [(_start(each, zone, form), each) for each in shown]))
        if len(shown) < len(periods):
            yield f"{len(shown)} of {len(periods)} periods; --json and --html have all."


def _worst_first(model: ModelReport, field: str) -> list[tuple[str, Point]]:
    """An alarm comes before the settled recall shows its drop, so those values lead."""
    alarmed = {each.value for each in model.alarms if each.segment == field and not each.cleared}
    ranked = sorted(
        model.segments[field].items(),
        key=lambda item: (item[0] not in alarmed, item[1].recall is None, item[1].recall),
    )
    return [(value + " (ALARM)" * (value in alarmed), point) for value, point in ranked]


def _classes(name: str, model: MulticlassReport, console: Console) -> Iterator[RenderableType]:
    classes = model.classes
    yield Text(
        f"Model {printable(name)}, each class against the rest {_at(model.threshold)}",
        style="bold",
    )
    yield from findings(model)
    paired = {key: own.comparison for key, own in classes.items() if own.comparison}
    for class_name, found in paired.items():
        if found.cases:
            yield from comparison_lines(name, found, f" for class {class_name}")
    if not any(found.cases for found in paired.values()):
        yield from comparison_lines(name, next(iter(paired.values()), None))
    yield f"{model.predictions:,} predictions, {model.labelled:,} labelled"
    yield from _settling(least_settled(classes.values()))
    yield from ("", _points("Class", list(classes.items())))
    averages = grid("Average", "Recall", "Precision (PPV)", "F1", "ROC AUC", "Average precision")
    micro = model.micro
    averages.add_row("macro", *map(ratio_text, astuple(model.macro)))
    averages.add_row(
        "micro", *map(ratio_text, (micro.recall, micro.precision, micro.f1, None, None))
    )
    yield from ("", averages)
    yield from class_matrix_lines(model, console)
    for class_name, each in classes.items():
        yield from amount_lines(each.amount, f" for class {class_name}")
    for class_name, each in classes.items():
        for key in each.absent.keys() & {"recall", "precision"}:
            yield f"No {key} for {printable(class_name)}: {each.absent[key]}"
    yield "--json has each class's thresholds, segments and days."


def _at(threshold: Threshold) -> str:
    return "as served" if threshold == SERVED else f"at threshold {spell_threshold(threshold)}"


def _settling(model: ModelReport) -> Iterator[RenderableType]:
    if model.label_delay:
        yield f"Settled up to {model.settled} ({model.label_delay.description})"
    if model.provisional:
        yield Text(f"Provisional: {model.provisional_reason}", style="yellow")


def _start(period: Period, zone: ZoneInfo, form: str) -> str:
    if isinstance(period.start, int):
        return f"row {period.start:,}"
    start = datetime.fromisoformat(period.start).astimezone(zone)
    return f"{start:{form}}{'' if period.settled else ' (unsettled)'}"


def _headlines(model: ModelReport) -> Table:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    table.add_column(justify="right", no_wrap=True)
    table.add_column(style="dim")
    parts, said = model.ppv_drift_parts, set()
    causes = parts and (
        f"{change_text(parts.prevalence)} from prevalence, "
        f"{change_text(parts.classifier)} from classifier"
    )
    for key, title, value, remark in (
        ("recall", "Recall", model.recall, _interval(model.recall_bounds)),
        ("precision", "Precision (PPV)", model.precision, _interval(model.precision_bounds)),
        ("ppv_drift", "PPV drift", model.ppv_drift, causes),
        ("specificity", "Specificity", model.specificity, None),
        ("npv", "NPV", model.npv, None),
        ("accuracy", "Accuracy", model.accuracy, None),
        ("f1", "F1", model.f1, None),
        ("mcc", "MCC", model.mcc, None),
        ("prevalence", "Prevalence", model.prevalence, None),
        ("roc_auc", "ROC AUC", model.roc_auc, None),
        ("average_precision", "Average precision", model.average_precision, None),
        ("brier_score", "Brier score", model.brier_score, None),
        ("calibration_error", "Calibration error", model.calibration_error, None),
    ):
        if value is None and key not in model.absent:
            continue
        note = model.absent.get(key, "")
        if note in said:
            note = note.partition(";")[0].partition(",")[0]
        said.add(note)
        spell = change_text if key == "ppv_drift" else ratio_text
        table.add_row(title, spell(value), remark or note)
    return table


def _interval(bounds: Bounds | None) -> str | None:
    if not bounds:
        return None
    return f"95% interval {ratio_text(bounds.lower)} to {ratio_text(bounds.upper)}"


def _points(title: str, rows: Sequence[tuple[str, Point | ModelReport]]) -> Table:
    """The last column is a segment's false-positive rate, or else the PPV drift."""
    is_segment = any(isinstance(point, SegmentPoint) for _, point in rows)
    key, heading = ("false_positive_rate", "FP rate") if is_segment else ("ppv_drift", "PPV drift")
    extras = [getattr(point, key, None) for _, point in rows]
    has_extra = any(each is not None for each in extras)
    columns = "TP", "FP", "FN", "TN", "Recall", "Precision", *[heading] * has_extra
    table = grid(printable(title), *columns)
    for (name, point), extra in zip(rows, extras, strict=True):
        table.add_row(
            Text(printable(name)),
            *map(count_text, astuple(point.confusion)),
            ratio_text(point.recall),
            ratio_text(point.precision),
            *[(ratio_text if is_segment else change_text)(extra)] * has_extra,
        )
    return table
