"""What a model's alarms watch: each series, with the rules that it fires by."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

import numpy as np

from monitor.domain.arrays import NONE, Array, split_by
from monitor.domain.cells import FN, FP, STATES, TP, WAITING, WAITING_FLAGGED
from monitor.domain.events import VERSION
from monitor.models.alarm.comparison import PRECISION, RECALL
from monitor.models.alarm.detector import FiringRules
from monitor.models.alarm.series import Series, WholeSegment
from monitor.models.alarm.state import Kind
from monitor.models.history.history import Entries
from monitor.models.history.recording import SEGMENT_STRIDE

FEWEST_IN_A_REFERENCE = 200
_FEWEST_FOR_A_VALUE = 50
# Each kind's share of the false alarms. False positives are many, so a real flood needs little.
# A fall in flags must also be large, which leaves its own share all but unused.
_BUDGET: dict[Kind, float] = {
    "recall": 0.5,
    "segment_recall": 0.475,
    "precision": 0.025,
    "flags": 1,
}

# In steps.
Ranges = Sequence[tuple[int, int]]
# A segment's name, the names of its values, and its history.
Field = tuple[str, list[str], Entries]
Watched = tuple[tuple[Kind, str, str], Series, FiringRules]


class Subjects:
    def __init__(
        self, entries: Entries, known: Entries, catching_up: Ranges, tolerance: float, every: float
    ) -> None:
        """`every` is the mean number of steps between false alarms of all kinds."""
        self._entries, self._known, self._tolerance, self._every = entries, known, tolerance, every
        self._weights = entries.usual_weights()

        @cache
        def error_steps(cell: int) -> tuple[Array, Array]:
            errors = known.take(known.cell == cell)
            return errors.cohort, errors.without(catching_up).cohort

        self._error_steps = error_steps

    def by_labels(self, segments: Sequence[Field], lost: Ranges) -> Iterator[Watched]:
        entries = self._entries
        # Predictions from before labelling began would seem to have had no errors.
        reviewed = entries.cohort[(entries.cell == TP) | (entries.cell == FP)]
        first_review = int(reviewed[0]) if len(reviewed) else 0
        lost = [*lost, (0, int(self._known.cohort.min(initial=first_review)))]
        yield self._watched(("recall", "", ""), Series(RECALL, entries).without(lost))
        reviews = Series(PRECISION, entries).without([(0, first_review)])
        yield self._watched(("precision", "", ""), reviews)
        hit = TP if entries.total(TP) else WAITING_FLAGGED
        values = [*chain.from_iterable(_labelled_values(each, hit, lost) for each in segments)]
        for name, value, series in values:
            yield self._watched(("segment_recall", name, value), series, len(values))

    def by_flags(self, fields: Sequence[Field], since: int) -> Iterator[Watched]:
        yield self._watched(("flags", "", ""), Series(RECALL, _made(self._entries)))
        values = [*chain.from_iterable(_flagging_values(each, since) for each in fields)]
        for name, value, series in values:
            yield self._watched(("flags", name, value), series, len(values))

    def _watched(self, subject: tuple[Kind, str, str], series: Series, alike: int = 1) -> Watched:
        every = self._every * alike / _BUDGET[subject[0]]
        fewest = _FEWEST_FOR_A_VALUE if subject[1] else FEWEST_IN_A_REFERENCE
        steps = self._error_steps(series.signal.error)
        return subject, series, FiringRules(self._tolerance, every, fewest, self._weights, *steps)


def _labelled_values(field: Field, hit: int, lost: Ranges) -> Iterator[tuple[str, str, Series]]:
    name, names, found = field
    # A value that is alone is the whole model, which has its own alarm.
    if not len(found.value) or found.value.min() == found.value.max():
        return
    counted = np.bincount(found.value, found.rows * ((found.cell == FN) | (found.cell == hit)))
    whole = WholeSegment(found.without(lost))
    own = dict(split_by(whole.entries.value.astype(np.uint16)))
    for code in np.flatnonzero(counted >= _FEWEST_FOR_A_VALUE).tolist():
        if names[code]:
            rows = whole.entries.take(own.get(code, NONE))
            yield name, names[code], Series(RECALL, rows, SEGMENT_STRIDE, whole)


def _flagging_values(field: Field, since: int) -> Iterator[tuple[str, str, Series]]:
    """Those with predictions since a cohort, and enough for a fall in their flags to show."""
    name, names, found = field
    whole, is_release = WholeSegment(made := _made(found)), name == VERSION
    if len(codes := np.unique(made.between(since, 1 << 50).value)) < 2:
        return
    own, rows = dict(split_by(made.value.astype(np.uint16))), np.bincount(made.value, made.rows)
    stride = 1 if is_release else SEGMENT_STRIDE
    for code in codes.tolist():
        if names[code] and rows[code] >= _FEWEST_FOR_A_VALUE:
            yield name, names[code], Series(RECALL, made.take(own[code]), stride, whole, is_release)


def _made(entries: Entries) -> Entries:
    return entries.take(entries.cell % STATES == WAITING)
