"""Labelled scores that are outside the ledger: a baseline's file, or its archived rows."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import xxhash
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
    # Of the scores and labels, which is what a reset sets aside.
    digest: str
    parts: list[Scores]

    @cached_property
    def whole_digest(self) -> int:
        return xxhash.xxh3_64_intdigest(pickle.dumps(self.parts))


FindBaselineFile = Callable[[ModelKey], BaselineFile | None]
