"""A model's versions, each against the one before or those beside it."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from monitor.outputs.terminal.cells import change_text, grid, moment, printable, ratio_text
from monitor.report.schema import Version

_MOST_LISTED = 8


def version_lines(versions: Sequence[Version]) -> Iterator[RenderableType]:
    if not (shown := versions[-_MOST_LISTED:]):
        return
    table = grid("Version", "From", "Predictions", "Flagged", "Recall", "Precision")
    for each in shown:
        table.add_row(
            Text(printable(each.version)),
            moment(each.first),
            f"{each.predictions:,}",
            *map(ratio_text, (each.flagged_share, each.recall, each.precision)),
        )
    yield from ("", table)
    for each in shown:
        if found := each.recall_difference:
            how = "beside" if each.side_by_side else "against"
            yield printable(
                f"Recall of {each.version} {how} {', '.join(each.against)}: "
                f"{change_text(found.difference)} "
                f"({change_text(found.bounds.lower)} to {change_text(found.bounds.upper)})"
            )
