"""Single predictions, for whoever is on call: the latest misses, and the fate of one id."""

from typing import Any

import numpy as np
from msgspec import Struct, field

from monitor.clock import iso_time
from monitor.core import words
from monitor.core.arrays import Array
from monitor.core.events import UNIT_WEIGHT
from monitor.core.ledger import Ledger
from monitor.core.names import POOLED_NAME
from monitor.core.rows import EXTRA_WEIGHT, SEGMENT, Rows

MISSES_KEPT = 1000

Case = dict[str, Any]


class LatestMisses(Struct):
    """The ledger keeps only an id's hash, so a miss's id is noted as it is found."""

    rows: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    ids: list[str] = field(default_factory=list)

    def add(self, rows: Array, ids: list[str]) -> None:
        self.rows = np.concatenate([self.rows, rows])[-MISSES_KEPT:]
        self.ids = (self.ids + ids)[-MISSES_KEPT:]

    def drop_through(self, rows: Rows, time: int) -> None:
        kept = np.flatnonzero(rows["time"].take(self.rows) > time)
        self.rows, self.ids = self.rows[kept], [self.ids[n] for n in kept.tolist()]

    def newest_first(self, rows: Rows, threshold: float) -> dict[int, str]:
        """Ids by row, less those that a correction or a new threshold has made no miss."""
        still = words.state_of(rows["word"].take(self.rows)) == words.POSITIVE
        still &= rows["score"].take(self.rows) < threshold
        return {int(self.rows[n]): self.ids[n] for n in np.flatnonzero(still)[::-1].tolist()}


class Cases:
    def __init__(self, ledger: Ledger) -> None:
        self._state, self._rows = ledger.state, ledger.rows
        self._values = {name: values.by_code() for name, values in ledger.state.values.items()}

    def prediction(self, row: int, threshold: float, assumed_through: int) -> Case:
        rows = self._rows
        score, time = float(rows["score"][row]), int(rows["time"][row])
        weight = 1 + (int(rows[EXTRA_WEIGHT][row]) / UNIT_WEIGHT if EXTRA_WEIGHT in rows else 0)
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
            name: values.get(code, POOLED_NAME)
            for name, values in self._values.items()
            if (code := int(rows[SEGMENT + name][row]))
        }
        found = {"score": score, "flagged": flagged, "time": iso_time(time), "weight": weight}
        return found | label | {"fate": fate, "segments": segments}

    def lone_label(self, row: int) -> Case:
        fate = "waiting_for_prediction" if self._is_tracked(row) else "unmatched"
        return {"model": None, **self._label(row), "fate": fate}

    def _label(self, row: int) -> Case:
        if self._state_of(row) > words.POSITIVE:
            return {"label": None, "label_time": None}
        time = int(words.time_of(self._rows["word"][row]))
        return {"label": self._state_of(row), "label_time": iso_time(time)}

    def _state_of(self, row: int) -> int:
        return int(words.state_of(self._rows["word"][row]))

    def _is_tracked(self, row: int) -> bool:
        return bool(self._rows["time"][row] > self._state.expired_through[self._rows["model"][row]])
