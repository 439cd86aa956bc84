"""Refuses labels of which one whole side was rejected, since the rest would flatter the model."""

from collections import Counter

import numpy as np

from monitor.domain.batch import Batch
from monitor.domain.cells import NEGATIVE, POSITIVE
from monitor.errors import InputError
from monitor.inputs.decode.labels import listing_remedy

# Fewer are taken for slips in a file that has one side only, such as a list of chargebacks.
_LEAST_SHARE = 0.01
_SPELLINGS_SHOWN = 5


class LabelSides:
    def __init__(self) -> None:
        self._known, self._unknown = Counter[int](), Counter[str]()

    def note(self, batch: Batch) -> None:
        self._unknown += batch.unknown_labels
        for side in (NEGATIVE, POSITIVE):
            self._known[side] += int(np.count_nonzero(batch.events.label == side))

    def check(self, place: str) -> None:
        absent = [side for side in (NEGATIVE, POSITIVE) if not self._known[side]]
        unknown = self._unknown.total()
        if len(absent) == 1 and unknown >= _LEAST_SHARE * (unknown + self._known.total()):
            spellings = [each for each, _ in self._unknown.most_common(_SPELLINGS_SHOWN)]
            side = "positive" if absent[0] == POSITIVE else "negative"
            raise InputError(
                f"{place}: no label is {side}, and {unknown:,} could not be read, "
                f"so the numbers would be of one side alone. If those are the {side}s, "
                f"{listing_remedy(absent[0], spellings)}"
            )
