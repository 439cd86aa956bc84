"""Labelled scores that are outside the ledger: a baseline's file, or its archived rows."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct, field

from monitor.domain.arrays import Array
from monitor.domain.events import Coded
from monitor.domain.model_key import ModelKey


class Scores(Struct):
    score: Array
    state: Array
    # As it was served.
    flagged: Array
    weight: Array | None
    segments: dict[str, Coded[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class BaselineFile:
    digest: str
    parts: list[Scores]


FindBaselineFile = Callable[[ModelKey], BaselineFile | None]
