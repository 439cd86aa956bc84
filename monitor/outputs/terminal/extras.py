"""The parts that only some models have: a comparison, amounts, and classes against classes."""

from collections.abc import Iterator, Mapping

from rich.console import Console, RenderableType
from rich.text import Text

from monitor.config.values import spell_threshold
from monitor.outputs.terminal.cells import change_text, count_text, grid, printable, ratio_text
from monitor.report.schema import (
    Amount,
    Comparison,
    EqualFalsePositiveRate,
    Money,
    MulticlassReport,
)

_CONFUSIONS_NAMED = 3


def comparison_lines(
    name: str, found: Comparison | None, of_class: str = ""
) -> Iterator[RenderableType]:
    if not found:
        return
    name, versus = printable(name), printable(found.versus)
    pair = f"{name} against {versus}{printable(of_class)}"
    if not found.cases:
        yield f"No comparison of {pair}: no labelled case was scored by both."
        return
    yield from ("", f"{pair}, on the {found.cases:,} labelled cases both scored:")
    table = grid("", "This", "The other", "Difference", "95% interval")
    for key in ("recall", "precision"):
        bounds = getattr(found, f"{key}_difference_bounds")
        table.add_row(
            key.capitalize(),
            *(ratio_text(getattr(each, key)) for each in (found.this_model, found.other_model)),
            change_text(getattr(found, f"{key}_difference")),
            f"{change_text(bounds.lower)} to {change_text(bounds.upper)}" if bounds else "-",
        )
    yield table
    yield (
        f"Of the positives, {name} catches {count_text(found.only_this_catches)} that {versus} "
        f"misses, and misses {count_text(found.only_other_catches)} that {versus} catches."
    )
    if equal := found.at_equal_false_positive_rate:
        yield (
            f"At the same false-positive rate ({ratio_text(equal.false_positive_rate)}), recall "
            f"differs by {change_text(equal.recall_difference)}, {_where(equal)}."
        )
    if found.absent:
        yield printable(f"No difference is given: {found.absent}.")
    yield ""


def _where(equal: EqualFalsePositiveRate) -> str:
    if equal.threshold is not None:
        return f"at threshold {spell_threshold(equal.threshold)}"
    fewer, more = (
        f"flagging {extreme}" if each is None else f"threshold {spell_threshold(each)}"
        for each, extreme in zip(equal.between or (), ("nothing", "everything"), strict=True)
    )
    return f"interpolated between {fewer} and {more}"


def amount_lines(money: Money | None, of_class: str = "") -> Iterator[RenderableType]:
    if not money:
        return
    cells = money.confusion
    table = grid(printable(f"By amount{of_class}"), "")
    for title, total in (("Caught", cells.tp), ("Missed", cells.fn), ("Wrongly flagged", cells.fp)):
        table.add_row(title, count_text(total))
    table.add_row("Recall", ratio_text(money.recall))
    table.add_row("Precision", ratio_text(money.precision))
    yield from ("", table)
    if money.cases_without_amount:
        yield f"This leaves out the labelled cases with no amount: {money.cases_without_amount:,}."
    if money.absent:
        yield f"A ratio by amount is absent: {money.absent}."


def class_matrix_lines(model: MulticlassReport, console: Console) -> Iterator[RenderableType]:
    if not (matrix := model.class_matrix):
        return
    worst, table = model.worst_class, grid("True class, by highest score")
    for name in matrix[worst]:
        table.add_column(Text(printable(name)), justify="right", overflow="fold")
    for truth, row in matrix.items():
        table.add_row(Text(printable(truth)), *map(count_text, row.values()))
    roomy = console.options.update_width(console.width + 1)
    if console.measure(table, options=roomy).maximum <= console.width:
        yield from ("", table)
    else:
        table = grid("True class", "Cases", "Scored highest")
        table.add_column("Most often taken for", overflow="fold")
        for truth, row in matrix.items():
            counts = map(count_text, (sum(row.values()), row[truth]))
            table.add_row(Text(printable(truth)), *counts, Text(_taken_for(truth, row, 1) or "-"))
        yield from ("", table, "The whole class matrix is too wide for here; --json has it.")
    if named := _taken_for(worst, matrix[worst], _CONFUSIONS_NAMED):
        yield f"Class {printable(worst)} does worst, and is most often taken for {named}."


def _taken_for(truth: str, row: Mapping[str, Amount], most: int) -> str:
    others = sorted(((n, name) for name, n in row.items() if n and name != truth), reverse=True)
    return printable(", ".join(f"{name} ({count_text(n)})" for n, name in others[:most]))
