"""The single writer. It works out a batch's effect, commits that, and then applies it.

`serve`, `report`, `demo` and recovery all drive this one class, and differ in store and clock.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import structlog

from monitor.clock import HOUR, LONG_AGO, MINUTE, SECOND, Clock, iso_time
from monitor.config import Config, ModelSettings
from monitor.config.schema import Kind
from monitor.core.arrays import Array
from monitor.core.backlog import Backlog
from monitor.core.baseline import BaselineFile, BaselineState
from monitor.core.batch import Batch
from monitor.core.cases import MISSES_KEPT, Case, Cases
from monitor.core.delta import Delta
from monitor.core.events import NO_TIME, Events, hash_ids
from monitor.core.join import Join, Plan, Rules
from monitor.core.ledger import Ledger
from monitor.core.model import Model, ModelState
from monitor.core.names import CLAIMED_LABEL, FIRST_NAME, NO_ROOM
from monitor.core.snapshot import ModelView, Snapshot
from monitor.errors import StorageError
from monitor.state.store import Store

BaselineFiles = Callable[[str], BaselineFile | None]

_CHECKPOINT_EVERY = 10 * MINUTE
_CHECKPOINT_BYTES = 128 << 20

log = structlog.get_logger()


class Engine:
    def __init__(
        self,
        config: Config,
        store: Store,
        clock: Clock,
        baseline_files: BaselineFiles = lambda _: None,
        live: bool = True,
    ) -> None:
        """Unless `live`, nothing expires, and alarms are raised afterwards in time order."""
        self.config, self._store, self._clock = config, store, clock
        self._baseline_files, self._live = baseline_files, live
        self._state = store.load()
        self.ledger = Ledger(store.columns, self._state.ledger)
        self._backlog = Backlog(self.ledger.rows, lambda code: self._models[code])
        self._models: dict[int, Model] = {}
        self._advanced_at = LONG_AGO
        self._checkpointed_at = clock()
        # While set, memory holds something that the journal cannot replay.
        self._checkpoint_owed = False
        for name in self._state.models:
            self._build_model(name)
        for delta in store.journal():
            self._absorb(self.ledger.write(delta), delta)
        self.ledger.rebuild()
        self.configure(config, baseline_files)

    def configure(self, config: Config, baseline_files: BaselineFiles) -> None:
        self._backlog.hand_over()
        self.config, self._baseline_files = config, baseline_files
        for name in self._state.models:
            self._build_model(name).adopt_settings(self._clock())
        self._advanced_at = LONG_AGO
        self._checkpoint_owed = True

    def ingest(self, batch: Batch) -> None:
        """Make the batch durable and count it. Rows turned away are noted on the batch."""
        now = self._advance()
        if self._checkpoint_owed or self._store.journal_bytes > _CHECKPOINT_BYTES:
            self.checkpoint()
        plan = self._plan(batch, now)
        delta, batch.refused = plan.delta, batch.rows[plan.refused]
        for reason, count in batch.rejected_by_reason().items():
            delta.counts[f"rejected/{batch.kind}/{reason}"] = count
        if delta.new_rows:
            self.ledger.rows.make_room(delta.new_rows)
        self._store.commit(delta)
        self._absorb(self.ledger.apply(delta), delta)
        if len(plan.conflicts):
            log.warning(
                "ids were reused with another score; the first stands", ids=len(plan.conflicts)
            )

    def tick(self) -> None:
        """Do the work that time alone brings. Call it about once a second."""
        now = self._advance()
        if due := [model for model in self._models.values() if model.watch.detector.is_due(now)]:
            self._judge(due, now)
        if self._checkpoint_owed or abs(now - self._checkpointed_at) >= _CHECKPOINT_EVERY:
            self.checkpoint()

    def count_unreadable(self, kind: Kind) -> None:
        """Count a body or file that held no rows to reject."""
        with suppress(StorageError):
            delta = Delta(self._clock(), counts={f"rejected/{kind}/syntax": 1})
            self._store.commit(delta)
            self._count(delta.counts)

    def snapshot(self, windows: Sequence[str] | None = None) -> Snapshot:
        return self._snapshot(lambda model, now: model.view(now, windows, history=False))

    def snapshot_with_history(self, window: str | None) -> Snapshot:
        """One window, by default each model's middle one, with the periods that led up to it."""
        return self._snapshot(
            lambda model, now: model.view(now, [window or model.settings.main_window], history=True)
        )

    def snapshot_everything(self, timed: bool) -> Snapshot:
        return self._snapshot(lambda model, now: model.view_everything(now, timed))

    def model_names(self) -> list[str]:
        return sorted(self._state.models)

    def latest_misses(self, name: str | None) -> list[Case]:
        """Newest first, for one model or all."""
        self._backlog.hand_over()
        cases, found = Cases(self.ledger), []
        for model in self._models.values():
            if name in (None, model.name):
                misses = model.state.latest_misses.newest_first(
                    self.ledger.rows, model.state.threshold
                )
                found += [{"id": id, **self._case(cases, row)} for row, id in misses.items()]
        found.sort(key=lambda case: case["label_time"].rstrip("Z"), reverse=True)
        return found[:MISSES_KEPT]

    def find(self, id: str) -> list[Case]:
        """Every row that is held for an id."""
        self._advance()
        rows, cases = self.ledger.rows, Cases(self.ledger)
        held = np.sort(self.ledger.index.find(hash_ids([id]))[1])
        held = held[rows["time"][held] > self.ledger.state.forgotten_through]
        return [
            self._case(cases, row) for row in held[rows["model"][held] != CLAIMED_LABEL].tolist()
        ]

    def _case(self, cases: Cases, row: int) -> Case:
        if not (model := self._models.get(int(self.ledger.rows["model"][row]))):
            return cases.lone_label(row)
        state = model.state
        return {
            "model": model.name,
            **cases.prediction(row, state.threshold, state.assumed_through),
        }

    def reset_baseline(self, name: str | None) -> list[str]:
        """Start the baseline and the alarm anew, for one model or all. Returns their names."""
        self._backlog.hand_over()
        names = [each for each in self._state.models if name in (None, each)]
        for each in names:
            file = self._baseline_files(each)
            self._state.models[each].baseline = BaselineState(
                reset_at=self._clock() - 1, file_set_aside=file.digest if file else None
            )
            self._state.models[each].alarm.restart(self._clock())
            self._build_model(each)
        self.checkpoint()
        return names

    def checkpoint(self) -> None:
        self._checkpoint_owed = True
        now = self._advance()
        self._backlog.hand_over()
        through = now - self.config.retention
        # In steps, so that a quiet model's baseline is archived in few parts.
        step = min(HOUR, self.config.retention // 10)
        if self._live and through >= self.ledger.state.forgotten_through + step:
            self._forget(through, now)
        archives = {state.baseline.archive_name for state in self._state.models.values()}
        self._store.save(self._state, archives)
        self._checkpointed_at, self._checkpoint_owed = now, False

    def _plan(self, batch: Batch, now: int) -> Plan:
        if batch.events.score is None:
            return Join(self.ledger, batch.events, now, self._rules({})).plan_labels()
        self._reject_too_old(batch, now)
        codes, added = self._name_models(batch)
        join = Join(self.ledger, batch.events, now, self._rules(added))
        plan = join.plan_predictions(codes, batch.events.score)
        plan.delta.new_models = added if plan.delta.new_rows else {}
        return plan

    def _reject_too_old(self, batch: Batch, now: int) -> None:
        models, state = batch.events.model, self.ledger.state
        if not self._live or not models:
            return

        def expired_through(name: str) -> int:
            code = state.models.codes.get(name)
            passed = state.expired_through[code] if code else state.forgotten_through
            return max(now - self.config.model(name).labels.horizon, int(passed))

        def describe(events: Events, n: int) -> str:
            horizon = self.config.model(models.names[models.codes[n]]).labels.horizon
            return (
                f"time {iso_time(int(events.time[n]))} is too old: past labels.horizon "
                f"({horizon}). Lengthen the horizon, or use `report` for history"
            )

        limit = np.array([*map(expired_through, models.names)], np.int64).take(models.codes)
        if (old := (batch.events.time <= limit) & (batch.events.time != NO_TIME)).any():
            batch.reject("too_old", old, describe)

    def _name_models(self, batch: Batch) -> tuple[Array, dict[str, int]]:
        assert batch.events.model
        limit = self.config.limits.models
        codes, added = self.ledger.state.models.propose(batch.events.model, limit)
        if (surplus := codes == NO_ROOM).any():
            message = f"a new model would pass limits.models ({limit}); raise it, or fix the field"
            batch.reject("model", surplus, lambda *_: message)
        return codes[~surplus], added

    def _rules(self, added: Mapping[str, int]) -> Rules:
        settings = self._settings_by_code(added)
        return Rules(
            np.array([each.operating_threshold for each in settings]),
            np.array([each.labels.assume_negative_after is not None for each in settings]),
            self.config.limits.tracked_ids - self.ledger.state.tracked,
            self.config.limits.segment_values,
        )

    def _settings_by_code(self, added: Mapping[str, int]) -> list[ModelSettings]:
        size = max(len(self.ledger.state.expired_through), max(added.values(), default=0) + 1)
        settings: list[ModelSettings] = [self.config] * size
        for name, own in self.config.models.items():
            if code := self.ledger.state.models.codes.get(name) or added.get(name):
                settings[code] = own
        return settings

    def _absorb(self, addresses: Array, delta: Delta) -> None:
        for name in delta.new_models:
            self._state.models[name] = ModelState(self.config.model(name).operating_threshold)
            self._build_model(name).adopt_settings(self._clock())
            self._advanced_at = LONG_AGO
        self._count(delta.counts)
        self._backlog.add(addresses, delta)

    def _build_model(self, name: str) -> Model:
        file = self._baseline_files(name)
        model = Model(
            name, self._state.models[name], self.config, self.ledger, self._store, file, self._live
        )
        self._models[model.code] = model
        return model

    def _advance(self) -> int:
        """Bring expiry and assumed negatives up to the clock, at most once a second."""
        now = self._clock()
        if now // SECOND == self._advanced_at // SECOND:
            return now
        self._advanced_at = now
        assumed_through = np.full(len(self.ledger.state.expired_through), LONG_AGO)
        for code, model in self._models.items():
            model.advance(now)
            assumed_through[code] = model.state.assumed_through
        if self._live:
            horizons = np.array([int(each.labels.horizon) for each in self._settings_by_code({})])
            horizons[:FIRST_NAME] = self.config.longest_horizon
            expired, unmatched = self.ledger.expire(now - horizons, assumed_through)
            self._count({"prediction/expired": expired, "label/unmatched": unmatched})
        return now

    def _snapshot(self, view: Callable[[Model, int], ModelView]) -> Snapshot:
        now = self._advance()
        self._judge(self._models.values(), now)
        views = []
        for model in sorted(self._models.values(), key=lambda model: model.name):
            model.advance(now)
            was_open = model.state.baseline.last is None
            views.append(view(model, now))
            self._checkpoint_owed |= was_open and model.state.baseline.last is not None
        tracked, capacity = self.ledger.state.tracked, self.config.limits.tracked_ids
        return Snapshot(now, views, dict(self._state.counts), tracked, capacity)

    def _judge(self, models: Iterable[Model], now: int) -> None:
        self._backlog.hand_over()
        for model in models:
            was_firing = model.state.alarm.firing
            self._checkpoint_owed |= model.watch.detector.judge(now)
            if (episode := model.state.alarm.firing) and not was_firing:
                log.error("recall dropped", model=model.name, began=iso_time(episode.began))
            elif was_firing and not episode:
                log.info("recall recovered", model=model.name)

    def _forget(self, through: int, now: int) -> None:
        # Archiving can fail, so nothing changes until every model's has been written.
        archived = []
        for model in self._models.values():
            model.view(now, (), history=False)
            archived.append(model.baseline.archive_through(through, model.state.assumed_through))
        for model, parts in zip(self._models.values(), archived, strict=True):
            model.baseline.keep(parts, through)
            model.drop_through(through)
        self.ledger.forget(through)
        names = self.ledger.state.models
        # A silent model keeps its baseline until its place is needed.
        if len(names.codes) >= self.config.limits.models:
            for name in names.unused_since(through):
                del self._models[names.codes.pop(name)], self._state.models[name]

    def _count(self, amounts: Mapping[str, int]) -> None:
        total = Counter(self._state.counts)
        total.update(amounts)
        self._state.counts = dict(total)
