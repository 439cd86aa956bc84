"""How the terminal report lays out a table and spells its numbers."""

from rich import box
from rich.table import Table
from rich.text import Text

_LARGE_AMOUNT = 1e8


def grid(first: str, *numbers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column(Text(first), overflow="fold")
    for title in numbers:
        table.add_column(title, justify="right", no_wrap=True)
    return table


def ratio_text(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def change_text(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 4) + 0.0:+.4f}"


def count_text(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def amount_text(value: float) -> str:
    """A large one is written in full, without its fraction."""
    return f"{value:,.0f}" if value >= _LARGE_AMOUNT else f"{value:,.10g}"


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def moment(when: str | int) -> str:
    return f"row {when:,}" if isinstance(when, int) else f"{when[:19]}Z"
