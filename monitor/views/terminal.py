"""The report as tables for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from monitor.config.values import spell_number
from monitor.views import Json
from monitor.views.alarms import describe_alarm, describe_blame, moment
from monitor.views.multiclass import AVERAGED
from monitor.views.tables import CELL_NAMES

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
    figures = (f"{key} {_ratio(baseline[key])}" for key in ("recall", "precision", "prevalence"))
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

    tp, fp, fn, tn = (_count(model["confusion"][cell]) for cell in CELL_NAMES)
    matrix = _grid("", "Positive", "Negative")
    matrix.add_row("Flagged", f"TP {tp}", f"FP {fp}")
    matrix.add_row("Not flagged", f"FN {fn}", f"TN {tn}")
    yield from ("", matrix, "", _headlines(model))

    yield from _advice(model)
    if model["labelled"] < model["predictions"]:
        yield from _estimates(model["estimates"])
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
                f"Recall against the baseline: {_change(parts['mix'])} from the mix of values, "
                f"{_change(parts['within'])} within them."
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
    averages = _grid("Average", *(_HEADLINES[key] for key in AVERAGED))
    for kind in ("macro", "micro"):
        averages.add_row(kind, *(_ratio(model[kind].get(key)) for key in AVERAGED))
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


def _advice(model: Json) -> Iterator[RenderableType]:
    if found := model["at_prevalence"]:
        values = f"PPV {_ratio(found['ppv'])}, NPV {_ratio(found['npv'])}"
        yield f"At prevalence {found['prevalence']:g}: {values}"
    advice = model["advice"]
    if not advice["lowest_cost"]:
        return
    settings = advice["settings"]
    costs = f"miss {settings['miss_cost']:g}, false alarm {settings['false_positive_cost']:g}"
    goals = {
        "Now": model | {"cost": advice["current_cost"]},
        f"Lowest cost ({costs})": advice["lowest_cost"],
        f"Best F{settings['beta']:g}": advice["best_f_score"],
    }
    if settings["min_recall"]:
        goals[f"Recall surely over {settings['min_recall']:g}"] = advice["min_recall"]
    table = _grid("Advice", "Threshold", "Recall", "Precision", "Cost")
    for goal, point in goals.items():
        if point:
            ratios = (_ratio(point[key]) for key in ("recall", "precision"))
            table.add_row(goal, spell_number(point["threshold"]), *ratios, f"{point['cost']:,.10g}")
        else:
            table.add_row(goal, "too few positives")
    yield from ("", table)


def _estimates(estimates: Json) -> Iterator[RenderableType]:
    lines = []
    if early := estimates["early_recall"]:
        since = moment(early["since"])
        lines.append(f"recall {_ratio(early['recall'])} since {since}, from the labels so far")
    if found := estimates["from_scores"]:
        basis = "calibrated on the baseline" if found["calibrated_by"] else "taken as probabilities"
        values = f"recall {_ratio(found['recall'])} and precision {_ratio(found['precision'])}"
        lines.append(f"{values}, from scores {basis}")
    if estimates["score_drift"] is not None:
        lines.append(
            f"score drift {_ratio(estimates['score_drift'])} from the baseline (KS distance)"
        )
    if lines:
        yield from (
            "",
            "Estimates for the latest predictions, not measurements:",
            *(f"  {line}" for line in lines),
        )


def _past_alarms(alarms: list[Json]) -> Table:
    table = _grid("Earlier alarm", "Cleared", "Recall was", "Misses", "Expected")
    for each in alarms[-_MOST_PERIODS:]:
        table.add_row(
            moment(each["time"] or each["row"]),
            moment(each["cleared"]),
            _ratio(each["reference_recall"]),
            _count(each["misses"]),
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
            note = f"95% interval {_ratio(bounds['lower'])} to {_ratio(bounds['upper'])}"
        if key == "ppv_drift" and (parts := model["ppv_drift_parts"]):
            note = ", ".join(f"{_change(part)} from {cause}" for cause, part in parts.items())
        table.add_row(title, (_change if key == "ppv_drift" else _ratio)(model[key]), note)
    return table


def _points(title: str, rows: Sequence[tuple[str, Json]]) -> Table:
    has_drift = any(point.get("ppv_drift") is not None for _, point in rows)
    cells = map(str.upper, CELL_NAMES)
    table = _grid(printable(title), *cells, "Recall", "Precision", *["PPV drift"] * has_drift)
    for name, point in rows:
        table.add_row(
            Text(printable(name)),
            *(_count(point["confusion"][cell]) for cell in CELL_NAMES),
            _ratio(point["recall"]),
            _ratio(point["precision"]),
            *[_change(point.get("ppv_drift"))] * has_drift,
        )
    return table


def _grid(first: str, *numbers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column(Text(first), overflow="fold")
    for title in numbers:
        table.add_column(title, justify="right", no_wrap=True)
    return table


def _ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def _change(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 4) + 0.0:+.4f}"


def _count(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
