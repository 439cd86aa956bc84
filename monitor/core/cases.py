"""Single predictions, for whoever is on call: the latest misses, and the fate of one id."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from monitor.clock import iso_time
from monitor.config.schema import split_class
from monitor.core import words
from monitor.core.events import UNIT_WEIGHT, class_salts, hash_ids
from monitor.core.ledger import Ledger
from monitor.core.model import Model
from monitor.core.names import CLAIMED_LABEL
from monitor.core.rows import SEGMENT

Case = dict[str, Any]


class Cases:
    def __init__(self, ledger: Ledger, models: Mapping[int, Model], classes: Sequence[str]) -> None:
        self._ledger, self._models, self._classes = ledger, models, classes
        self._state, self._rows = ledger.state, ledger.rows
        self._values = {name: values.by_code() for name, values in ledger.state.values.items()}

    def latest_misses(self, name: str | None) -> list[Case]:
        return [
            {"id": id, **self._case(row)}
            for model in self._models.values()
            if name in (None, split_class(model.name)[0])
            for row, id in model.state.latest_misses.newest_first(
                self._rows, model.state.threshold
            ).items()
        ]

    def find(self, id: str) -> list[Case]:
        """Every row that is held for an id."""
        keys = hash_ids([id]) ^ np.append(class_salts(self._classes), np.uint64(0))
        held = np.sort(self._ledger.index.find(keys)[1])
        held = held[self._rows["time"][held] > self._state.forgotten_through]
        return [
            self._case(row) for row in held[self._rows["model"][held] != CLAIMED_LABEL].tolist()
        ]

    def _case(self, row: int) -> Case:
        if not (model := self._models.get(int(self._rows["model"][row]))):
            fate = "waiting_for_prediction" if self._is_tracked(row) else "unmatched"
            return {"model": None, **self._label(row), "fate": fate}
        name, class_name = split_class(model.name)
        named = {"model": name} | ({"class": class_name} if class_name else {})
        return named | self._prediction(row, model.state.threshold, model.state.assumed_through)

    def _prediction(self, row: int, threshold: float, assumed_through: int) -> Case:
        rows = self._rows
        score, time = float(rows["score"][row]), int(rows["time"][row])
        weight = int(rows.weights(np.array([row]))[0]) / UNIT_WEIGHT
        label, flagged = self._label(row), score >= threshold
        if not weight:
            fate = "traffic_only"
        elif label["label"] is not None:
            fate = ("t" if flagged == label["label"] else "f") + ("p" if flagged else "n")
        elif self._state_of(row) == words.ASSUMABLE and time <= assumed_through:
            fate = "assumed_negative"
        else:
            fate = "waiting" if self._is_tracked(row) else "expired"
        segments = {
            name: values[code]
            for name, values in self._values.items()
            if (code := int(rows[SEGMENT + name][row]))
        }
        found = {"score": score, "flagged": flagged, "time": iso_time(time), "weight": weight}
        return found | label | {"fate": fate, "segments": segments}

    def _label(self, row: int) -> Case:
        if self._state_of(row) > words.POSITIVE:
            return {"label": None, "label_time": None}
        time = int(words.time_of(self._rows["word"][row]))
        return {"label": self._state_of(row), "label_time": iso_time(time)}

    def _state_of(self, row: int) -> int:
        return int(words.state_of(self._rows["word"][row]))

    def _is_tracked(self, row: int) -> bool:
        return bool(self._rows["time"][row] > self._state.expired_through[self._rows["model"][row]])
