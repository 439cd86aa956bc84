"""Ledger changes that the models have yet to see.

Each model costs a fixed number of numpy calls for any number of rows, so small batches are
gathered here and handed over together.
"""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import astuple

from monitor.domain.arrays import Array, split_by
from monitor.domain.model_key import ModelKey
from monitor.ledger import outcomes
from monitor.ledger.codes import FIRST_NAME
from monitor.ledger.delta import Changes, Delta
from monitor.ledger.row_set import RowSet
from monitor.ledger.rows import Rows
from monitor.models.model import Model

_ROWS_FOR_EACH_MODEL = 30_000
_MOST_ROWS = 500_000
_MOST_DELTAS = 1000


class Backlog:
    def __init__(self, rows: Rows, models: Mapping[int, Model]) -> None:
        self._rows, self._models = rows, models
        self._held: list[tuple[Array, Delta]] = []
        self._size = 0

    def add(self, addresses: Array, delta: Delta) -> None:
        self._held.append((addresses, delta))
        self._size += len(addresses) + len(delta.changes.row)
        enough = min(_ROWS_FOR_EACH_MODEL * len(self._models), _MOST_ROWS)
        if self._size >= enough or len(self._held) >= _MOST_DELTAS:
            self.hand_over()

    def hand_over(self) -> None:
        if not self._held:
            return
        held, self._held, self._size = self._held, [], 0
        rows, now = self._rows, held[-1][1].now
        by_key: dict[ModelKey, Array] = {}
        if added := [
            (address, delta.new_rows["outcome"]) for address, delta in held if len(address)
        ]:
            address, outcome = map(np.concatenate, zip(*added, strict=True))
            for code, own in split_by(rows["model"].take(address)):
                if code >= FIRST_NAME:
                    time = rows["time"].take(address[own])
                    new = RowSet(rows, address[own], outcomes.state_of(outcome[own]), time)
                    self._models[code].note_predictions(new, now)
                    by_key[self._models[code].key] = new.address
        parts = zip(*(astuple(delta.changes) for _, delta in held), strict=True)
        row, before, outcome, wait = map(np.concatenate, parts)
        for code, own in split_by(rows["model"].take(row)):
            self._models[code].note_labels(
                Changes(row[own], before[own], outcome[own], wait[own]), now
            )
        missed = np.concatenate([delta.miss_rows for _, delta in held])
        ids = np.array([each for _, delta in held for each in delta.miss_ids], object)
        for code, own in split_by(rows["model"].take(missed)):
            self._models[code].state.latest_misses.add(missed[own], ids[own].tolist())
        for _, delta in held:
            for code, by_side in delta.left_out.items():
                self._models[code].note_left_out(by_side, now)
        for model in self._models.values() if by_key else ():
            _note_related_rows(model, by_key)


def _note_related_rows(model: Model, added: Mapping[ModelKey, Array]) -> None:
    """Some tallies of a model's rows depend on other rows with the same ids."""
    if model.pairing and model.pairing.versus in added:
        model.note_other_models_rows(added[model.pairing.versus])
    keys = (ModelKey(model.key.name, each) for each in model.settings.classes or ())
    # A case's classes come together, unless it is sent again after a class was added.
    if len({len(added.get(key, ())) for key in keys}) > 1:
        model.windows.tally_spans.clear()
