"""Alarms, in words and as a table."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from monitor.outputs.terminal.cells import grid, moment, printable, ratio_text
from monitor.report.schema import Alarm, ModelReport, Ratio

_MOST_LISTED = 14


def warnings(model: ModelReport, subject: str = "") -> Iterator[RenderableType]:
    for alarm in (each for each in model.alarms if each.cleared is None):
        yield Text(printable(f"ALARM{subject}: {_fall(alarm)}"), style="bold red")
        yield f"  {_errors(alarm)}, since around {moment(alarm.began)}."
        for each in alarm.segments:
            yield printable(
                f"    {each.segment} = {each.value}: {each.misses:,} misses, "
                f"{each.expected_misses:,.1f} expected"
            )
        yield f"  The alarm fired at {moment(alarm.fired)}."
    if model.ranking_warning:
        yield Text(f"Warning{subject}: {model.ranking_warning}.", style="bold red")
    for warning in model.label_warnings:
        yield Text(f"Warning{subject}: {warning}", style="yellow")
    if model.unarmed_reason:
        yield Text(f"The alarm{subject} is not armed: {model.unarmed_reason}.", style="yellow")
    if (floor := model.recall_floor) and floor.breached:
        yield Text(f"Recall{subject} is under the floor of {floor.floor}.", style="bold red")


def past_alarms(alarms: list[Alarm]) -> Table:
    table = grid("Earlier alarm", "Fired", "Cleared", "From", "To")
    for each in alarms[-_MOST_LISTED:]:
        table.add_row(
            Text(printable(_subject(each))),
            moment(each.fired),
            moment(each.cleared or 0),
            *map(ratio_text, _levels(each)),
        )
    return table


def _subject(alarm: Alarm) -> str:
    if alarm.segment:
        return f"Recall in {alarm.segment} = {alarm.value}"
    return "Precision" if alarm.kind == "precision" else "Recall"


def _levels(alarm: Alarm) -> tuple[Ratio, Ratio]:
    if alarm.kind == "precision":
        return alarm.reference_precision, alarm.precision
    return alarm.reference_recall, alarm.recall


def _fall(alarm: Alarm) -> str:
    before, after = _levels(alarm)
    levels = "" if before is None or after is None else f" from {before:.3f} to about {after:.3f}"
    return f"{_subject(alarm)} dropped{levels}."


def _errors(alarm: Alarm) -> str:
    if alarm.kind == "precision":
        seen, expected = (
            f"{alarm.false_positives:,} false positives",
            alarm.expected_false_positives,
        )
    else:
        seen, expected = f"{alarm.misses:,} misses", alarm.expected_misses
    return f"{seen} where {expected:,.1f} were expected"
