"""An engine's models: makes each one when it first appears, and lets go of it in the end."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby

import numpy as np

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.domain.arrays import Array, split_by
from monitor.domain.cells import FN, FP
from monitor.domain.model_key import ModelKey
from monitor.ledger.delta import Delta, Removal
from monitor.ledger.outcomes import state_of
from monitor.ledger.row_set import RowSet
from monitor.ledger.rows import Layout, MemoryStorage, Rows
from monitor.models.history.history import History
from monitor.models.labels.delay import baseline_period, settle
from monitor.models.labels.withholding import doubts_about
from monitor.models.model import Model, ModelContext
from monitor.models.pending import Pending
from monitor.models.state import ModelState
from monitor.models.windows.baseline import BaselineState
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.segments import Segments


class Registry:
    def __init__(
        self, states: dict[ModelKey, ModelState], resets: dict[str, int], context: ModelContext
    ) -> None:
        """`resets` holds when each model's baseline was last reset."""
        self._states, self.resets, self.context = states, resets, context
        self._by_code: dict[int, Model] = {}
        # A model is silent if it has no row from after the one, or no event since the other.
        self.kept_after = self.heard_after = context.ledger.state.forgotten_through
        self._pending = Pending(context.ledger.rows, self._by_code)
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
        self._pending.hand_over_all()
        return self._by_code

    def configured(self, only: str | None = None) -> list[Model]:
        """In order: every model that is shown, or `only` those with one name."""
        codes = self.context.ledger.state.models.codes
        keys = sorted(codes if only is None else (key for key in codes if key.name == only))
        return list(filter(self.is_shown, self.in_turn(map(codes.__getitem__, keys))))

    def in_turn(self, codes: Iterable[int] | None = None) -> Iterator[Model]:
        """Each sees every committed row as its turn comes. Others may come and go in between."""
        for code in list(self._by_code if codes is None else codes):
            if code in self._by_code:
                self._pending.hand_over(code)
                yield self._by_code[code]

    def is_shown(self, model: Model) -> bool:
        """Not if it is silent, nor a class that a reload has taken out of its model."""
        is_listed = model.key.class_name in (model.settings.classes or [""])
        return is_listed and not self._is_silent(model)

    def too_silent(self) -> list[ModelKey]:
        """A silent model keeps its rows and a finished baseline until its place is needed."""
        is_full = len(self._by_code) >= self.context.config.limits.models
        silent = filter(self._is_silent, self._by_code.values())
        return [
            each.key
            for each in silent
            if is_full or (each.state.baseline.last is None and not self._has_rows(each))
        ]

    def configure(self, context: ModelContext, now: int) -> None:
        """A model whose settings are the same keeps its counts."""
        self.context = context
        for code, model in list(self._by_code.items()):
            if model.adopted == context.settings_of(model.key):
                model.context = context
            else:
                self._pending.hand_over(code)
                self._build(model.key).adopt_settings(now)

    def absorb(self, addresses: Array, delta: Delta) -> None:
        for key in delta.new_models:
            self._states[key] = ModelState(History(self.context.step(key)))
            self._apply_reset(key)
            self._build(key).adopt_settings(delta.now)
        self._pending.add(addresses, delta)
        if delta.removal:
            self._note_removal(delta.removal)

    def uncount(self, addresses: Array) -> None:
        """Take rows out of the windows, while the ledger still has them."""
        rows = self.context.ledger.rows
        for code, own in split_by(rows["model"].take(addresses)):
            if model := self.by_code().get(code):
                model.count(RowSet.as_stored(rows, addresses[own]), -1)

    def oldest_needed(self) -> int:
        """Windows by count hold rows past the retention, for as long as their models are in use."""
        return min((each.oldest_needed() for each in self.configured()), default=FAR_AHEAD)

    def assume_negatives(self, now: int) -> Array:
        """Returns, by model code, the time up to which no news counts as negative."""
        through = np.full(len(self.context.ledger.state.expired_through), LONG_AGO)
        for code, model in self._by_code.items():
            model.assume_negatives(now)
            through[code] = model.state.assumed_through
        return through

    def close_baseline(self, model: Model, now: int) -> bool:
        """Returns whether it was closed now."""
        period = 0 if self.context.untimed_rows else model.settings.baseline.period
        if not model.baseline.can_close(now, period):
            return False
        labelling, gone = model.labelling(now), self.context.ledger.state.forgotten_through
        for first, stop in sorted(chain(*map(labelling.past_losses.bent, (FN, FP)))):
            model.baseline.leave_out(first * labelling.step, stop * labelling.step, period, gone)
        settling, period = settle(model, now), baseline_period(model, now)

        def is_doubted(after: int, through: int, counts: ScoreCounts, segments: Segments) -> bool:
            # A baseline of an unfair sample withholds its own ratios.
            found = doubts_about(model, settling, now, after, through, counts, segments)
            return any(each is not counts.unfairness for each in found)

        model.baseline.close_if_complete(
            settling.time, period, model.state.assumed_through, is_doubted
        )
        return model.state.baseline.last is not None

    def reset(self, times: Mapping[str, int]) -> bool:
        """Start each named model's baseline and alarm anew. False if they all already were."""
        news = {name: at for name, at in times.items() if at > self.resets.get(name, LONG_AGO)}
        self._pending.hand_over_all()
        self.resets |= news
        for key in self._states:
            if key.name in news:
                self._apply_reset(key)
                self._rebuild(key)
        return bool(news)

    def forget(self, through: int) -> None:
        """Let go of the rows up to a time."""
        models, ledger = list(self.by_code().values()), self.context.ledger
        # Archiving can fail, so nothing changes until every model's has been written.
        archived = [
            each.baseline.archive_through(through, each.state.assumed_through) for each in models
        ]
        for model, parts in zip(models, archived, strict=True):
            model.baseline.keep(parts, through, model.settings.baseline.period)
            model.drop_through(through)
            model.alarms.compact(model.expired_through)
        self._drop_values(ledger.forget(through))

    def _is_silent(self, model: Model) -> bool:
        state, latest = model.state, self.context.ledger.state.models.latest[model.code]
        heard = max(latest, state.latest_arrival, state.latest_label)
        return heard <= self.heard_after or not self._has_rows(model)

    def _has_rows(self, model: Model) -> bool:
        return bool(self.context.ledger.state.models.latest[model.code] > self.kept_after)

    def _note_removal(self, removal: Removal) -> None:
        for code, model in list(self._by_code.items()):
            if model.key in removal.models:
                del self._by_code[code], self._states[model.key]
                self.resets.pop(model.key.name, None)
            elif model.pairing and model.pairing.versus in removal.models:
                self._rebuild(model.key)
        if len(removal.erased.get("key", ())):
            copy = Rows(MemoryStorage(), Layout())
            address, state = copy.append(removal.erased), state_of(removal.erased["outcome"])
            for code, own in split_by(removal.erased["model"]):
                if code in self._by_code:
                    rows = RowSet(copy, address[own], state[own], removal.erased["time"][own])
                    self._by_code[code].note_erasure(rows)
        self._drop_values(removal.values)

    def _drop_values(self, by_segment: Mapping[str, list[int]]) -> None:
        for segment, codes in by_segment.items():
            for state in self._states.values() if codes else ():
                if history := state.segment_histories.get(segment):
                    history.drop_values(codes)

    def _apply_reset(self, key: ModelKey) -> None:
        if at := self.resets.get(key.name):
            state, file = self._states[key], self.context.baseline_file(key)
            state.baseline = BaselineState(at - 1, file_set_aside=file.digest if file else None)
            state.alarms.restart(at)

    def _rebuild(self, key: ModelKey) -> None:
        """Under the settings that it has already adopted."""
        self._build(key).adopted = self.context.settings_of(key)

    def _build(self, key: ModelKey) -> Model:
        model = Model(key, self._states[key], self.context)
        if earlier := self._by_code.get(model.code):
            model.alarms.stand_in_for(earlier.alarms)
        self._by_code[model.code] = model
        return model
