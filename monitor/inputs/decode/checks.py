"""One batch's rows while they are checked. A row is rejected for the first fault found in it."""

import unicodedata
from collections.abc import Callable

import numpy as np

from monitor.domain.arrays import Array, spread
from monitor.domain.batch import Rejection
from monitor.domain.events import Coded
from monitor.inputs.decode.raw import ABSENT, Column, RawRows, is_blank, quoted
from monitor.inputs.decode.selection import FieldSelection, role_of
from monitor.inputs.decode.text import as_text, distinct

LONGEST_NAME = 200


class Checks:
    def __init__(self, raw: RawRows, selection: FieldSelection) -> None:
        self.raw, self._selection = raw, selection
        self.good = np.ones(raw.size, bool)
        self.rejections: list[Rejection] = []

    def reject(self, reason: str, bad: Array, describe: Callable[[int], str]) -> None:
        if bad.any() and len(rows := np.flatnonzero(bad & self.good)):
            self.good[rows] = False
            self.rejections.append(Rejection(reason, rows, describe))

    def column(self, key: str) -> Column:
        return self.raw.columns.get(key) or [ABSENT] * self.raw.size

    def distinct(self, key: str, true_is_1: bool = False) -> tuple[Column, Array]:
        if not (column := self.raw.columns.get(key)):
            return [ABSENT], np.zeros(self.raw.size, np.intp)
        values, codes = distinct(column)
        # As keys, true and 1 are the same value.
        if not true_is_1 and (0 in values or 1 in values) and bool in map(type, column):
            return distinct([as_text(each) if isinstance(each, bool) else each for each in column])
        return values, codes

    def name_of(self, key: str) -> str:
        return self._selection.sources.get(key, key)

    def missing(self, key: str) -> str:
        return (
            f"has no {self.name_of(key)!r}; give one, or name the field that holds it in "
            f"fields.{role_of(key)}"
        )

    def names(self, key: str) -> Coded[str]:
        """A model's or a segment's. A row that has none gets an empty one."""
        values, codes = self.distinct(key)
        texts = ["" if is_blank(value) else as_text(value) for value in values]
        names = [unicodedata.normalize("NFC", text or "").strip() for text in texts]
        unusable = [
            text is None or len(name) > LONGEST_NAME or "\0" in name
            for text, name in zip(texts, names, strict=True)
        ]
        self.reject(
            role_of(key),
            spread(np.array(unusable), codes),
            lambda row: (
                f"{self.name_of(key)} {quoted(self.column(key)[row])} must be one value, in UTF-8, "
                f"of at most {LONGEST_NAME} characters"
            ),
        )
        return Coded(names, codes)
