"""Ledger changes that the models have yet to see.

Each model costs a fixed number of numpy calls for any number of rows. So small batches are gathered
here, and each model takes its own when it has many or is about to be read.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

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
_MOST_ROWS_UNSORTED, _MOST_ROWS = 100_000, 1_000_000
_MOST_DELTAS = 1000


@dataclass
class _Unseen:
    """One model's share. Each list holds runs of rows, as columns."""

    added: list[tuple[Array, ...]] = field(default_factory=list)
    changes: list[tuple[Array, ...]] = field(default_factory=list)
    missed: list[tuple[Array, ...]] = field(default_factory=list)
    # New rows of the model that it is compared to.
    others: list[tuple[Array, ...]] = field(default_factory=list)
    size: int = 0
    # When the latest predictions came, and the latest labels.
    added_at: int = 0
    changed_at: int = 0


def _joined(runs: list[tuple[Array, ...]]) -> tuple[Array, ...]:
    return runs[0] if len(runs) == 1 else tuple(map(np.concatenate, zip(*runs, strict=True)))


class Pending:
    def __init__(self, rows: Rows, models: Mapping[int, Model]) -> None:
        self._rows, self._models = rows, models
        self._unsorted: list[tuple[Array, Delta]] = []
        self._size = 0
        self._unseen = defaultdict[int, _Unseen](_Unseen)

    def add(self, addresses: Array, delta: Delta) -> None:
        self._unsorted.append((addresses, delta))
        self._size += len(addresses) + len(delta.changes.row)
        for code, by_side in delta.left_out.items():
            self._models[code].note_left_out(by_side, delta.now)
        for code, time, threshold in delta.thresholds:
            self._models[code].state.note_threshold(time, threshold)
        enough = min(_ROWS_FOR_EACH_MODEL * len(self._models), _MOST_ROWS_UNSORTED)
        if self._size >= enough or len(self._unsorted) >= _MOST_DELTAS:
            self._sort()
            # The largest first and only as many as must, so that no batch waits for them all.
            total = sum(each.size for each in self._unseen.values())
            for code, own in sorted(self._unseen.items(), key=lambda item: -item[1].size):
                if own.size < _ROWS_FOR_EACH_MODEL and total <= _MOST_ROWS:
                    break
                total -= own.size
                self.hand_over(code)

    def hand_over_all(self) -> None:
        self._sort()
        for code in list(self._unseen):
            self.hand_over(code)

    def hand_over(self, code: int) -> None:
        self._sort()
        if not (unseen := self._unseen.pop(code, None)):
            return
        model, rows = self._models[code], self._rows
        if unseen.added:
            address, state = _joined(unseen.added)
            new = RowSet(rows, address, state, rows["time"].take(address))
            model.note_predictions(new, unseen.added_at)
        if unseen.changes:
            model.note_labels(Changes(*_joined(unseen.changes)), unseen.changed_at)
        if unseen.missed:
            missed, ids = _joined(unseen.missed)
            model.state.latest_misses.add(missed, ids.tolist())
        if unseen.others:
            model.note_other_models_rows(*_joined(unseen.others))

    def _sort(self) -> None:
        if not self._unsorted:
            return
        held, self._unsorted, self._size = self._unsorted, [], 0
        models, now, by_key = self._rows["model"], held[-1][1].now, dict[ModelKey, Array]()
        if added := [(at, outcomes.state_of(d.new_rows["outcome"])) for at, d in held if len(at)]:
            address, state = _joined([*added])
            for code, own in split_by(models.take(address)):
                if code >= FIRST_NAME:
                    unseen = self._unseen[code]
                    by_key[self._models[code].key] = new = address[own]
                    unseen.added.append((new, state[own]))
                    unseen.size, unseen.added_at = unseen.size + len(new), now
        changes = _joined([astuple(delta.changes) for _, delta in held])
        for code, own in split_by(models.take(changes[0])):
            unseen = self._unseen[code]
            unseen.changes.append(run := tuple(column[own] for column in changes))
            unseen.size, unseen.changed_at = unseen.size + len(run[0]), now
        missed = np.concatenate([delta.miss_rows for _, delta in held])
        ids = np.array([each for _, delta in held for each in delta.miss_ids], object)
        for code, own in split_by(models.take(missed)):
            self._unseen[code].missed.append((missed[own], ids[own]))
        for model in self._models.values() if by_key else ():
            self._note_related_rows(model, by_key)

    def _note_related_rows(self, model: Model, added: Mapping[ModelKey, Array]) -> None:
        """Some tallies of a model's rows depend on other rows with the same ids."""
        if model.pairing and (others := added.get(model.pairing.versus)) is not None:
            self._unseen[model.code].others.append((others,))
            self._unseen[model.code].size += len(others)
        # A case's classes come together, unless it is sent again after a class was added.
        if (classes := model.settings.classes) and (
            len({len(added.get(ModelKey(model.key.name, each), ())) for each in classes}) > 1
        ):
            model.windows.tally_spans.clear()
