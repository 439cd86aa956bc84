"""An engine's models: makes each one when it first appears, and lets go of it in the end."""

from collections.abc import Mapping
from functools import partial
from itertools import groupby

import numpy as np

from monitor.clock import LONG_AGO
from monitor.domain.arrays import Array
from monitor.domain.model_key import ModelKey
from monitor.ledger.delta import Delta
from monitor.models.backlog import Backlog
from monitor.models.baseline import BaselineState
from monitor.models.doubts import doubt_about
from monitor.models.history import History
from monitor.models.model import Model, ModelContext
from monitor.models.settling import baseline_period, settle
from monitor.models.state import ModelState


class ModelSet:
    def __init__(
        self, states: dict[ModelKey, ModelState], resets: dict[str, int], context: ModelContext
    ) -> None:
        """`resets` holds when each model's baseline was last reset."""
        self._states, self.resets, self.context = states, resets, context
        self._by_code: dict[int, Model] = {}
        self._backlog = Backlog(context.ledger.rows, self._by_code)
        for key in states:
            self._build(key)

    def names(self) -> set[str]:
        return {key.name for key in self._states}

    def class_sets(self) -> list[list[str]]:
        """The classes that each multiclass model has ever had."""
        keys = sorted(key for key in self._states if key.class_name)
        return [[key.class_name for key in own] for _, own in groupby(keys, lambda key: key.name)]

    def by_code(self) -> Mapping[int, Model]:
        """Each has seen every committed row."""
        self._backlog.hand_over()
        return self._by_code

    def configured(self) -> list[Model]:
        """In order, and without any class that a reload has taken out of its model."""
        models = sorted(self.by_code().values(), key=lambda model: model.key)
        return [each for each in models if each.key.class_name in (each.settings.classes or [""])]

    def configure(self, context: ModelContext, now: int) -> None:
        self._backlog.hand_over()
        self.context = context
        for key in self._states:
            self._build(key).adopt_settings(now)

    def absorb(self, addresses: Array, delta: Delta) -> None:
        for key in delta.new_models:
            self._states[key] = ModelState(History(self.context.step(key)))
            self._apply_reset(key)
            self._build(key).adopt_settings(delta.now)
        self._backlog.add(addresses, delta)

    def assume_negatives(self, now: int) -> Array:
        """Returns, by model code, the time up to which no news counts as negative."""
        through = np.full(len(self.context.ledger.state.expired_through), LONG_AGO)
        for code, model in self._by_code.items():
            model.assume_negatives(now)
            through[code] = model.state.assumed_through
        return through

    def close_baselines(self, now: int) -> bool:
        """Returns whether any was closed."""
        closed = False
        for model in self.by_code().values():
            period = 0 if self.context.untimed_rows else model.settings.baseline.period
            if model.baseline.can_close(now, period):
                settling, period = settle(model, now), baseline_period(model, now)
                is_doubted = partial(doubt_about, model, settling, now)
                model.baseline.close_if_complete(
                    settling.time, period, model.state.assumed_through, is_doubted
                )
                closed |= model.state.baseline.last is not None
        return closed

    def reset(self, times: Mapping[str, int]) -> bool:
        """Start each named model's baseline and alarm anew. False if they all already were."""
        news = {name: at for name, at in times.items() if at > self.resets.get(name, LONG_AGO)}
        self._backlog.hand_over()
        self.resets |= news
        for key in self._states:
            if key.name in news:
                self._apply_reset(key)
                self._build(key)
        return bool(news)

    def forget(self, through: int, now: int) -> None:
        """Let go of the rows up to a time, and of the models that have no others."""
        models, ledger = list(self.by_code().values()), self.context.ledger
        # Archiving can fail, so nothing changes until every model's has been written.
        archived = [
            each.baseline.archive_through(through, each.state.assumed_through) for each in models
        ]
        for model, parts in zip(models, archived, strict=True):
            model.baseline.keep(parts, through, model.settings.baseline.period)
            model.drop_through(through)
            model.alarms.compact(now)
        for segment, codes in ledger.forget(through).items():
            for history in (each.state.segment_histories.get(segment) for each in models):
                if history and codes:
                    history.drop_values(codes)
        codebook = ledger.state.models
        # A silent model keeps its baseline until its place is needed.
        if len(codebook.codes) >= self.context.config.limits.models:
            for key in codebook.unused_since(through):
                del self._by_code[codebook.codes.pop(key)], self._states[key]

    def _apply_reset(self, key: ModelKey) -> None:
        if at := self.resets.get(key.name):
            state, file = self._states[key], self.context.baseline_file(key)
            state.baseline = BaselineState(at - 1, file_set_aside=file.digest if file else None)
            state.alarms.restart(at)

    def _build(self, key: ModelKey) -> Model:
        model = Model(key, self._states[key], self.context)
        self._by_code[model.code] = model
        return model
