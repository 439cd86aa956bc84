"""A checked batch of predictions and labels, as columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, TypeVar

import mmh3
import numpy as np

from monitor.config.values import spell_name
from monitor.domain.arrays import Array, narrowed
from monitor.domain.cells import WAITING
from monitor.domain.model_key import ModelKey

Name = TypeVar("Name", str, ModelKey)

NO_TIME = -1
NO_LABEL = -1
# In place of a label: the row goes back to waiting for one.
RETRACTION = WAITING
# The scope of a label that names no model.
EVERY_MODEL = 0.0
# Weights are whole millionths, so that adding and removing them returns to exactly 0.
UNIT_WEIGHT = 1_000_000
# The segment value of a row that has none.
MISSING_NAME = "(none)"
# Versions are held as a segment of this name, which no window counts by.
VERSION = "(version)"
# The id of the event at a position, as it was sent. Only a miss's is ever asked for.
IdOf = Callable[[int], str | int]


def hash_ids(ids: Iterable[str | bytes]) -> Array:
    """Half of each id's 128-bit MurmurHash3, which unlike xxhash takes text with no copy."""
    return np.frombuffer(b"".join(map(mmh3.hash_bytes, ids)), "<u8")[::2].copy()


def class_salts(classes: Sequence[str]) -> Array:
    """What to flip in an id's key to get its key for each class."""
    return hash_ids([f"\0class {name}" for name in classes])


@lru_cache(maxsize=1 << 14)
def scope_of(model: str) -> float:
    """A number for a model's name, which a label can keep before that model has a code."""
    return float(int(hash_ids([spell_name(model).encode(errors="replace")])[0]) >> 12 | 1)


@dataclass(frozen=True)
class Coded(Generic[Name]):
    """A column with few distinct values: row n holds `names[codes[n]]`."""

    names: list[Name]
    codes: Array

    def take(self, rows: Array | slice) -> "Coded[Name]":
        return Coded(self.names, self.codes[rows])

    def narrowed(self) -> "Coded[Name]":
        return Coded(self.names, narrowed(self.codes))


@dataclass(frozen=True)
class Events:
    """Events of one kind, in order of arrival. Labels have no score, model, weight or segments."""

    id_of: IdOf
    key: Array
    time: Array
    label: Array
    score: Array | None = None
    model: Coded[ModelKey] | None = None
    weight: Array | None = None
    segments: dict[str, Coded[str]] = field(default_factory=dict)
    # The one that each row was served with, where that is not NaN.
    threshold: Array | None = None
    # The model that each label is for, by `scope_of`. None if no row names one.
    scope: Array | None = None
    # The hash of each id's exact text, by which format 1 stored it. None if that is `key`.
    exact_key: Array | None = None
    # NaN where a row has none.
    amount: Array | None = None
    # Whether `sample` leaves each id out. None if it keeps them all.
    is_left_out: Array | None = None

    def __len__(self) -> int:
        return len(self.key)

    def take(self, rows: Array) -> "Events":
        return Events(
            lambda n: self.id_of(int(rows[n])),
            self.key[rows],
            self.time[rows],
            self.label[rows],
            None if self.score is None else self.score[rows],
            None if self.model is None else self.model.take(rows),
            None if self.weight is None else self.weight[rows],
            {name: column.take(rows) for name, column in self.segments.items()},
            None if self.threshold is None else self.threshold[rows],
            None if self.scope is None else self.scope[rows],
            None if self.exact_key is None else self.exact_key[rows],
            None if self.amount is None else self.amount[rows],
            None if self.is_left_out is None else self.is_left_out[rows],
        )
