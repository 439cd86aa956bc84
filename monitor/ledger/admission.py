"""Turns away the predictions that the ledger cannot take, and plans the rest of a batch."""

from collections.abc import Mapping

import numpy as np

from monitor.clock import iso_time
from monitor.config import Config, ModelSettings
from monitor.domain.arrays import Array, spread
from monitor.domain.batch import Batch
from monitor.domain.events import NO_TIME, Coded, Events
from monitor.domain.model_key import ModelKey
from monitor.ledger.codes import NO_ROOM
from monitor.ledger.join import Join, Plan, Rules
from monitor.ledger.ledger import Ledger


class Admission:
    def __init__(self, ledger: Ledger, config: Config, live: bool) -> None:
        self._ledger, self._state, self._config, self._live = ledger, ledger.state, config, live

    def plan(self, batch: Batch, now: int, room: int) -> Plan:
        if batch.events.score is None or batch.events.model is None:
            return Join(self._ledger, batch.events, now, self._rules({}, room)).plan_labels()
        if self._live:
            self._reject_too_old(batch, batch.events.model, now)
        codes, added = self._name_models(batch, batch.events.model)
        join = Join(self._ledger, batch.events, now, self._rules(added, room))
        plan = join.plan_predictions(codes, batch.events.score)
        plan.delta.new_models = added if plan.delta.new_rows else {}
        return plan

    def settings_by_code(self, added: Mapping[ModelKey, int]) -> list[ModelSettings]:
        size = max(len(self._state.expired_through), max(added.values(), default=0) + 1)
        settings: list[ModelSettings] = [self._config] * size
        if self._config.models:
            for key, code in {**self._state.models.codes, **added}.items():
                settings[code] = self._config.model(key.name)
        return settings

    def _reject_too_old(self, batch: Batch, models: Coded[ModelKey], now: int) -> None:
        def expired_through(key: ModelKey) -> int:
            code = self._state.models.codes.get(key)
            passed = self._state.expired_through[code] if code else self._state.forgotten_through
            return max(now - self._config.model(key.name).labels.horizon, int(passed))

        def describe(events: Events, n: int) -> str:
            horizon = self._config.model(models.names[models.codes[n]].name).labels.horizon
            return (
                f"time {iso_time(int(events.time[n]))} is too old: past labels.horizon "
                f"({horizon}). Lengthen the horizon, or use `report` for history"
            )

        limit = spread(np.array([*map(expired_through, models.names)], np.int64), models.codes)
        if (old := (batch.events.time <= limit) & (batch.events.time != NO_TIME)).any():
            batch.reject("too_old", old, describe)

    def _name_models(
        self, batch: Batch, models: Coded[ModelKey]
    ) -> tuple[Array, dict[ModelKey, int]]:
        limit = self._config.limits.models
        codes, added = self._state.models.propose(models, limit)
        if not (surplus := codes == NO_ROOM).any():
            return codes, added
        # A multiclass row is taken for all its classes or for none.
        surplus = np.isin(batch.rows, batch.rows[surplus])
        message = f"a new model would pass limits.models ({limit}); raise it, or fix the field"
        batch.reject("model", surplus, lambda *_: message)
        used = set(np.unique(codes[~surplus]).tolist())
        return codes[~surplus], {key: code for key, code in added.items() if code in used}

    def _rules(self, added: Mapping[ModelKey, int], room: int) -> Rules:
        settings = self.settings_by_code(added)
        return Rules(
            np.array([each.operating_threshold for each in settings]),
            np.array([each.labels.assume_negative_after is not None for each in settings]),
            room,
            self._config.limits.segment_values,
        )
