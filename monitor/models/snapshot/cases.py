"""Single predictions, for whoever is on call: the latest misses, and the fate of one id."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct, field

from monitor.clock import iso_time
from monitor.domain.arrays import Array
from monitor.domain.cells import FN, FP, POSITIVE, TN, TP, cell_of
from monitor.domain.events import UNIT_WEIGHT, VERSION, class_salts, hash_ids
from monitor.domain.ids import spell_id
from monitor.ledger import outcomes
from monitor.ledger.codes import FIRST_NAME, LONE_LABEL
from monitor.ledger.ledger import Ledger
from monitor.ledger.rows import SEGMENT
from monitor.models.model import Model

_FATES = {TN: "tn", FN: "fn", FP: "fp", TP: "tp"}


class LoneLabel(Struct):
    model: None
    label: int | None
    label_time: str | None
    fate: str


class Case(Struct, kw_only=True, omit_defaults=True):
    # Known only for a miss.
    id: str | None = None
    model: str
    class_name: str = field(default="", name="class")
    score: float
    flagged: bool
    time: str
    weight: float
    label: int | None
    label_time: str | None
    fate: str
    segments: dict[str, str]
    version: str | None = None
    amount: float | None = None


def keys_of(ids: Iterable[str], classes: Sequence[str]) -> Array:
    """Every key that the ids may be held under."""
    spellings = {spelled for id in ids for spelled in (id, spell_id(id))}
    salts = np.append(class_salts(classes), np.uint64(0))
    return np.asarray(np.bitwise_xor.outer(hash_ids(spellings), salts).ravel())


class Cases:
    def __init__(self, ledger: Ledger, models: Mapping[int, Model], classes: Sequence[str]) -> None:
        self._ledger, self._models, self._classes = ledger, models, classes
        self._state, self._rows = ledger.state, ledger.rows
        self._values = {name: values.by_code() for name, values in ledger.state.values.items()}

    def latest_misses(self, name: str | None) -> list[Case]:
        return [
            self._prediction(row, model, id)
            for model in self._models.values()
            if name in (None, model.key.name)
            for row, id in model.state.latest_misses.newest_first(self._rows).items()
        ]

    def find(self, id: str) -> list[Case | LoneLabel]:
        """Every row that is held for an id."""
        held = self._ledger.find_held(keys_of([id], self._classes))
        model, outcome = self._rows["model"][held], self._rows["outcome"][held]
        # A label that was claimed or retracted stands for nothing by itself.
        is_shown = (model >= FIRST_NAME) | (model == LONE_LABEL) & ~outcomes.is_retracted(outcome)
        return list(map(self._case, held[is_shown].tolist()))

    def _case(self, row: int) -> Case | LoneLabel:
        if model := self._models.get(int(self._rows["model"][row])):
            return self._prediction(row, model)
        fate = "waiting_for_prediction" if self._is_tracked(row) else "unmatched"
        return LoneLabel(None, *self._label(row), fate)

    def _prediction(self, row: int, model: Model, id: str | None = None) -> Case:
        rows = self._rows
        score, time = float(rows["score"][row]), int(rows["time"][row])
        weight = int(rows.weights(np.array([row]))[0]) / UNIT_WEIGHT
        label, label_time = self._label(row)
        flagged, (amount,) = rows["flagged"][row], rows.amounts(np.array([row]))
        if not weight:
            fate = "traffic_only"
        elif label is not None:
            fate = _FATES[int(cell_of(flagged, label))]
        elif self._state_of(row) == outcomes.ASSUMABLE and time <= model.state.assumed_through:
            fate = "assumed_negative"
        else:
            fate = "waiting" if self._is_tracked(row) else "expired"
        segments = {
            name: values[code]
            for name, values in self._values.items()
            if (code := int(rows[SEGMENT + name][row]))
        }
        return Case(
            id=id,
            model=model.key.name,
            class_name=model.key.class_name,
            score=score,
            flagged=bool(flagged),
            time=iso_time(time),
            weight=weight,
            label=label,
            label_time=label_time,
            fate=fate,
            version=segments.pop(VERSION, None),
            segments=segments,
            amount=None if np.isnan(amount) else float(amount),
        )

    def _label(self, row: int) -> tuple[int | None, str | None]:
        """The label and its time."""
        if self._state_of(row) > POSITIVE:
            return None, None
        return self._state_of(row), iso_time(int(outcomes.time_of(self._rows["outcome"][row])))

    def _state_of(self, row: int) -> int:
        return int(outcomes.state_of(self._rows["outcome"][row]))

    def _is_tracked(self, row: int) -> bool:
        return bool(self._rows["time"][row] > self._state.expired_through[self._rows["model"][row]])
