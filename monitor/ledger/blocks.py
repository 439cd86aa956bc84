"""What each block holds of each model, so that a scan reads few rows of other models."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

from monitor.domain.arrays import Array, grown, narrowed
from monitor.ledger import outcomes
from monitor.ledger.codes import FIRST_NAME
from monitor.ledger.rows import Rows

_STATES = 5
# With fewer in a block, looking through it for each is as quick, and takes no memory.
_MODELS_WORTH_SORTING = 8

# Each holds the times with after < time <= through.
Ranges = Sequence[tuple[int, int]]


def is_within(times: Array, ranges: Ranges) -> Array:
    return reduce(or_, [(times > after) & (times <= through) for after, through in ranges])


class BlockContents:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        # By block, model and label state.
        self._counts = np.zeros((0, FIRST_NAME, _STATES), np.int32)
        # By block: its offsets in order of model, and where each model's begin among them.
        self._sorted: dict[int, tuple[Array, list[int]]] = {}

    def count(self, addresses: Array, models: Array, before: Array | None, after: Array) -> None:
        """Rows that are new, or that change from one state to another."""
        layout = self._rows.layout
        self._counts = grown(self._counts, (len(layout.filled), int(models.max(initial=0)) + 1))
        cells = ((addresses >> layout.block_bits) * self._counts.shape[1] + models) * _STATES
        flat = self._counts.reshape(-1)
        np.add.at(flat, cells + after, np.int32(1))
        if before is not None:
            np.subtract.at(flat, cells + before, np.int32(1))

    def recount(self, block: int) -> None:
        """For a block that was released or had rows removed, or at the start."""
        rows, span = self._rows, self._rows.span(block)
        self._counts[block : block + 1] = 0
        self._sorted.pop(block, None)
        states = outcomes.state_of(rows["outcome"][span])
        self.count(np.full(1, span.start), rows["model"][span], None, states)

    def blocks_with(self, model: int, state: int | None = None) -> Array:
        """True for each block that may have a row of the model, in the state or in any."""
        counts = self._counts[:, model : model + 1, slice(None) if state is None else [state]]
        return grown(np.asarray(counts.any(axis=(1, 2))), self._rows.layout.filled.shape)

    def offsets(self, block: int, model: int, ranges: Ranges) -> Array:
        """Where the model's rows are in a block: all that are in the ranges, and maybe more."""
        if model >= FIRST_NAME and (found := self._by_model(block)):
            order, starts = found
            return (
                order[starts[model] : starts[model + 1]] if model + 1 < len(starts) else order[:0]
            )
        rows, span = self._rows, self._rows.span(block)
        is_own = rows["model"][span] == model
        if np.count_nonzero(is_own) * _MODELS_WORTH_SORTING > len(is_own):
            # Reading every time in the block is quicker than picking out so many.
            is_own &= is_within(rows["time"][span], ranges)
        return np.flatnonzero(is_own)

    def _by_model(self, block: int) -> tuple[Array, list[int]] | None:
        """None while the block is being filled, or has few models."""
        rows = self._rows
        if block not in self._sorted and rows.layout.filled[block] == rows.block_size:
            if np.count_nonzero(self._counts[block].any(axis=1)) < _MODELS_WORTH_SORTING:
                return None
            models = rows["model"][rows.span(block)]
            order = narrowed(np.argsort(models, kind="stable"))
            self._sorted[block] = order, [0, *np.bincount(models).cumsum().tolist()]
        return self._sorted.get(block)
