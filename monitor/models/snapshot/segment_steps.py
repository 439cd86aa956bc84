"""Segments at other thresholds than the operating one. No counter is kept, so it takes a scan."""

from collections.abc import Sequence

import numpy as np

from monitor.domain.arrays import grown
from monitor.domain.cells import STATES
from monitor.ledger.row_set import RowSet
from monitor.models.model import Model
from monitor.models.windows.segments import Segments
from monitor.models.windows.span import Span


class _StepCounts:
    def __init__(self, model: Model, thresholds: Sequence[float]) -> None:
        self._model, self._thresholds = model, thresholds
        shape = 0, len(thresholds) + 1, STATES
        self.tables = {name: np.zeros(shape, np.int64) for name in model.settings.segments}

    def emptied(self) -> "_StepCounts":
        return _StepCounts(self._model, self._thresholds)

    def add(self, rows: RowSet, sign: int) -> None:
        is_low = self._model.settings.flags_low
        step = np.searchsorted(self._thresholds, rows.score, "left" if is_low else "right")
        for name in self.tables:
            value = rows.segment(name)
            table = self.tables[name] = grown(self.tables[name], (int(value.max()) + 1,))
            place = (value * table.shape[1] + step) * STATES + rows.state
            np.add.at(table.reshape(-1), place, sign * rows.weight)


def segment_steps(model: Model, thresholds: Sequence[float], after: int, through: int) -> Segments:
    """Each value's weight by step and state. Threshold n parts the steps up to n from the rest."""
    span = Span(model.context.ledger, model.code, _StepCounts(model, thresholds))
    span.move(after, through, model.state.assumed_through)
    return span.named(span.counts.tables)
