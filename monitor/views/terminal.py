"""The report as tables for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from monitor.config.values import spell_number
from monitor.views import Json
from monitor.views.alarms import describe_alarm, describe_blame, moment
from monitor.views.multiclass import AVERAGED
from monitor.views.tables import CELL_NAMES
from monitor.views.terminal_advice import advice_lines, estimate_lines
from monitor.views.terminal_cells import change_text, count_text, grid, ratio_text

_MOST_PERIODS = 14
_MOST_SEGMENT_VALUES = 20
_HEADLINES = {
    "recall": "Recall",
    "precision": "Precision (PPV)",
    "ppv_drift": "PPV drift",
    "specificity": "Specificity",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "f1": "F1",
    "mcc": "MCC",
    "prevalence": "Prevalence",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "brier_score": "Brier score",
    "calibration_error": "Calibration error",
}


def print_report(report: Json, timezone: str) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    for position, (name, model) in enumerate(report["models"].items()):
        for part in (
            _classes(name, model) if "classes" in model else _model(name, model, ZoneInfo(timezone))
        ):
            console.print(part)
        if position + 1 < len(report["models"]):
            console.print()


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def describe_baseline(baseline: Json) -> str:
    if not baseline["ready"]:
        return f"still being learned: {baseline['progress']}"
    origin = "baseline.file" if baseline["source"] == "file" else "the first predictions"
    if "start" in baseline:
        origin = f"predictions of {baseline['start'][:16]}Z to {baseline['end'][:16]}Z"
    figures = (
        f"{key} {ratio_text(baseline[key])}" for key in ("recall", "precision", "prevalence")
    )
    return f"{', '.join(figures)}, from {origin}"


def _model(name: str, model: Json, zone: ZoneInfo) -> Iterator[RenderableType]:
    threshold = spell_number(model["threshold"])
    yield Text(f"Model {printable(name)} at threshold {threshold}", style="bold")
    yield from _warnings(model)
    coverage = " and ".join(
        f"{share:.1%} of {side}" for side, share in model["coverage"].items() if share is not None
    )
    labelled = f"{model['labelled']:,} labelled ({coverage or 'none'})"
    yield f"{model['predictions']:,} predictions, {labelled}"
    yield from _settling(model)
    yield f"Baseline: {describe_baseline(model['baseline'])}"

    tp, fp, fn, tn = (count_text(model["confusion"][cell]) for cell in CELL_NAMES)
    matrix = grid("", "Positive", "Negative")
    matrix.add_row("Flagged", f"TP {tp}", f"FP {fp}")
    matrix.add_row("Not flagged", f"FN {fn}", f"TN {tn}")
    yield from ("", matrix, "", _headlines(model))

    yield from advice_lines(model)
    if model["labelled"] < model["predictions"]:
        yield from estimate_lines(model["estimates"])
    if past := [each for each in model["alarms"] if each["cleared"]]:
        yield from ("", _past_alarms(past))

    rows = [
        (spell_number(each["threshold"]) + " *" * (each["threshold"] == model["threshold"]), each)
        for each in model["thresholds"]
    ]
    yield from ("", _points("Threshold", rows))
    for field, values in model["segments"].items():
        worst_first = sorted(
            values.items(), key=lambda item: (item[1]["recall"] is None, item[1]["recall"])
        )
        yield from ("", _points(field, worst_first[:_MOST_SEGMENT_VALUES]))
        if parts := model["recall_change_parts"].get(field):
            yield (
                f"Recall against the baseline: {change_text(parts['mix'])} from the mix of values, "
                f"{change_text(parts['within'])} within them."
            )
        if len(values) > _MOST_SEGMENT_VALUES:
            yield f"The {_MOST_SEGMENT_VALUES} lowest in recall of {len(values)}; --json has all."
    if len(periods := model["periods"]) > 1:
        days = [(_day(each, zone), each) for each in periods[-_MOST_PERIODS:]]
        yield from ("", _points("Day", days))
        if len(periods) > _MOST_PERIODS:
            yield f"The last {_MOST_PERIODS} of {len(periods)} days; --json has all."


def _classes(name: str, model: Json) -> Iterator[RenderableType]:
    classes = model["classes"]
    threshold = spell_number(model["threshold"])
    yield Text(
        f"Model {printable(name)}, each class against the rest at threshold {threshold}",
        style="bold",
    )
    for class_name, each in classes.items():
        yield from _warnings(each, f" for class {printable(class_name)}")
    yield f"{model['predictions']:,} predictions, {model['labelled']:,} labelled"
    yield from _settling(min(classes.values(), key=lambda each: each["settled"] or ""))
    yield from ("", _points("Class", list(classes.items())))
    averages = grid("Average", *(_HEADLINES[key] for key in AVERAGED))
    for kind in ("macro", "micro"):
        averages.add_row(kind, *(ratio_text(model[kind].get(key)) for key in AVERAGED))
    yield from ("", averages)
    for class_name, each in classes.items():
        for key in each["absent"].keys() & {"recall", "precision"}:
            yield f"No {key} for {printable(class_name)}: {each['absent'][key]}"
    yield "--json has each class's thresholds, segments and days."


def _warnings(model: Json, subject: str = "") -> Iterator[RenderableType]:
    if alarm := model["alarm"]:
        yield Text(f"ALARM{subject}: {describe_alarm(alarm)}", style="bold red")
        yield from (f"  {printable(describe_blame(found))}" for found in alarm["segments"])
    if (floor := model["recall_floor"]) and floor["breached"]:
        yield Text(f"Recall{subject} is under the floor of {floor['floor']}.", style="bold red")


def _settling(model: Json) -> Iterator[RenderableType]:
    if model["settled"]:
        yield f"Settled up to {model['settled']} ({model['label_delay']['description']})"
    if model["provisional"]:
        yield Text(f"Provisional: {model['provisional_reason']}", style="yellow")


def _past_alarms(alarms: list[Json]) -> Table:
    table = grid("Earlier alarm", "Cleared", "Recall was", "Misses", "Expected")
    for each in alarms[-_MOST_PERIODS:]:
        table.add_row(
            moment(each["time"] or each["row"]),
            moment(each["cleared"]),
            ratio_text(each["reference_recall"]),
            count_text(each["misses"]),
            f"{each['expected_misses']:,.1f}",
        )
    return table


def _day(period: Json, zone: ZoneInfo) -> str:
    day = datetime.fromisoformat(period["start"]).astimezone(zone).date()
    return f"{day}{'' if period['settled'] else ' (unsettled)'}"


def _headlines(model: Json) -> Table:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    table.add_column(justify="right", no_wrap=True)
    table.add_column(style="dim")
    said = set()
    for key, title in _HEADLINES.items():
        if model[key] is None and key not in model["absent"]:
            continue
        note = model["absent"].get(key, "")
        if note in said:
            note = note.partition(";")[0].partition(",")[0]
        said.add(note)
        if bounds := model.get(f"{key}_bounds"):
            note = f"95% interval {ratio_text(bounds['lower'])} to {ratio_text(bounds['upper'])}"
        if key == "ppv_drift" and (parts := model["ppv_drift_parts"]):
            note = ", ".join(f"{change_text(part)} from {cause}" for cause, part in parts.items())
        table.add_row(title, (change_text if key == "ppv_drift" else ratio_text)(model[key]), note)
    return table


def _points(title: str, rows: Sequence[tuple[str, Json]]) -> Table:
    has_drift = any(point.get("ppv_drift") is not None for _, point in rows)
    cells = map(str.upper, CELL_NAMES)
    table = grid(printable(title), *cells, "Recall", "Precision", *["PPV drift"] * has_drift)
    for name, point in rows:
        table.add_row(
            Text(printable(name)),
            *(count_text(point["confusion"][cell]) for cell in CELL_NAMES),
            ratio_text(point["recall"]),
            ratio_text(point["precision"]),
            *[change_text(point.get("ppv_drift"))] * has_drift,
        )
    return table
