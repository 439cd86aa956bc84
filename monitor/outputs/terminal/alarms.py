"""Alarms, in words and as a table."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from monitor.outputs.terminal.cells import count_text, grid, moment, printable, ratio_text
from monitor.report.schema import Alarm, ModelReport

_MOST_LISTED = 14


def warnings(model: ModelReport, subject: str = "") -> Iterator[RenderableType]:
    if alarm := model.alarm:
        yield Text(f"ALARM{subject}: {_describe(alarm)}", style="bold red")
        for each in alarm.segments:
            yield printable(
                f"  {each.segment} = {each.value}: {each.misses:,.0f} misses, "
                f"{each.expected_misses:,.1f} expected"
            )
    if (floor := model.recall_floor) and floor.breached:
        yield Text(f"Recall{subject} is under the floor of {floor.floor}.", style="bold red")


def past_alarms(alarms: list[Alarm]) -> Table:
    table = grid("Earlier alarm", "Cleared", "Recall was", "Misses", "Expected")
    for each in alarms[-_MOST_LISTED:]:
        table.add_row(
            moment(each.fired),
            moment(each.cleared or 0),
            ratio_text(each.reference_recall),
            count_text(each.misses),
            f"{each.expected_misses:,.1f}",
        )
    return table


def _describe(alarm: Alarm) -> str:
    return (
        f"Recall dropped from {alarm.reference_recall:.3f}, starting around "
        f"{moment(alarm.began)}. Since then there were {alarm.misses:,} misses where "
        f"{alarm.expected_misses:,.1f} were expected. The alarm fired at {moment(alarm.fired)}."
    )
