"""Refuses a comparison that the input cannot give."""

from collections.abc import Iterable

from monitor.config import Config
from monitor.errors import InputError
from monitor.report.schema import Report


def check_compared(report: Report, config: Config, asked_for: Iterable[str]) -> None:
    """A configuration may list other models than the input's, but one `asked_for` must be there."""
    others = (config.model(name).compare_to for name in report.models)
    for name in (each for each in (*asked_for, *others) if each and each not in report.models):
        raise InputError(
            f"cannot compare: no prediction is for a model {name!r}; the models are: "
            f"{', '.join(report.models) or 'none'}. Correct the name or `compare_to`, or name the "
            "models' column with --field model=COLUMN"
        )
