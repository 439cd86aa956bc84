"""The parts that only some models have: a comparison, amounts, and classes against classes."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from monitor.outputs.terminal.cells import change_text, count_text, grid, printable, ratio_text
from monitor.report.schema import Comparison, Money, MulticlassReport

_MOST_CLASSES_IN_A_MATRIX = 8
_CONFUSIONS_NAMED = 3


def comparison_lines(name: str, found: Comparison | None) -> Iterator[RenderableType]:
    if not found:
        return
    name, versus = printable(name), printable(found.versus)
    yield from ("", f"{name} against {versus}, on the {found.cases:,} labelled cases both scored:")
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
        f"Caught only by {name}: {count_text(found.only_this_catches)}. "
        f"Only by {versus}: {count_text(found.only_other_catches)}."
    )
    if equal := found.at_equal_false_positive_rate:
        yield (
            f"At the same false-positive rate ({ratio_text(equal.false_positive_rate)}, threshold "
            f"{equal.threshold:g}), recall differs by {change_text(equal.recall_difference)}."
        )
    if found.absent:
        yield printable(f"No difference is given: {found.absent}.")


def amount_lines(money: Money | None, of_class: str = "") -> Iterator[RenderableType]:
    if not money:
        return
    cells = money.confusion
    table = grid(
        printable(f"By amount{of_class}"),
        "Caught",
        "Missed",
        "Wrongly flagged",
        "Recall",
        "Precision",
    )
    sums = map(count_text, (cells.tp, cells.fn, cells.fp))
    table.add_row("", *sums, ratio_text(money.recall), ratio_text(money.precision))
    yield from ("", table)
    if money.cases_without_amount:
        yield f"This leaves out the labelled cases with no amount: {money.cases_without_amount:,}."
    if money.absent:
        yield f"A ratio by amount is absent: {money.absent}."


def class_matrix_lines(model: MulticlassReport) -> Iterator[RenderableType]:
    matrix, worst = model.class_matrix, model.worst_class
    if 0 < len(matrix) <= _MOST_CLASSES_IN_A_MATRIX:
        table = grid("True class, by highest score")
        for name in matrix[worst]:
            table.add_column(Text(printable(name)), justify="right", overflow="fold")
        for truth, row in matrix.items():
            table.add_row(Text(printable(truth)), *map(count_text, row.values()))
        yield from ("", table)
    others = [(n, name) for name, n in matrix.get(worst, {}).items() if n and name != worst]
    if likeliest := sorted(others, reverse=True)[:_CONFUSIONS_NAMED]:
        named = ", ".join(f"{name} ({count_text(n)})" for n, name in likeliest)
        yield printable(f"Class {worst} does worst, and is most often taken for {named}.")
