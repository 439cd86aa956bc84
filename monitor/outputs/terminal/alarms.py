"""Findings with their evidence, and earlier alarms."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from monitor.outputs.terminal.cells import grid, moment, printable, ratio_text
from monitor.report.schema import Alarm, ModelReport, MulticlassReport

_MOST_LISTED = 14
_LOOKS = {"critical": ("CRITICAL", "bold red"), "warning": ("Warning", "yellow")}


def findings(model: ModelReport | MulticlassReport) -> Iterator[RenderableType]:
    firing = {
        (f"{each.kind}_drop", each.class_name, each.segment, each.value): each
        for each in model.alarms
        if each.cleared is None
    }
    for finding in model.findings:
        word, style = _LOOKS[finding.severity]
        yield Text(printable(f"{word}: {finding.text}"), style=style)
        if alarm := firing.get((finding.kind, finding.class_name, finding.segment, finding.value)):
            evidence = f"{alarm.evidence}. " * (alarm.kind != "flags")
            yield f"  {evidence}The alarm fired at {moment(alarm.fired)}."
            for each in alarm.segments:
                yield printable(
                    f"    {each.segment} = {each.value}: {each.misses:,} misses, "
                    f"{each.expected_misses:,.1f} expected"
                )


def past_alarms(alarms: list[Alarm]) -> Table:
    table = grid("Earlier alarm", "Fired", "Cleared", "From", "To")
    for each in alarms[-_MOST_LISTED:]:
        table.add_row(
            Text(printable(_subject(each))),
            moment(each.fired),
            moment(each.cleared or 0),
            *map(ratio_text, each.levels),
        )
    return table


def _subject(alarm: Alarm) -> str:
    text = {"precision": "Precision", "flags": "Share flagged"}.get(alarm.kind, "Recall")
    text += f" in {alarm.segment} = {alarm.value}" * bool(alarm.segment)
    return text + f", until {alarm.version} was withdrawn" * alarm.withdrawn
