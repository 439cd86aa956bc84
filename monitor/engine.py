"""The single writer. It works out a batch's effect, commits that, and then applies it.

`serve`, `report`, `demo`, each Kafka partition and recovery all drive this one class, and differ
in their store and clock.
"""

from collections import deque
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from monitor.clock import HOUR, LONG_AGO, MINUTE, SECOND, Clock, iso_time
from monitor.config import Config
from monitor.config.schema import Kind, split_class
from monitor.core.admission import Admission
from monitor.core.arrays import Array
from monitor.core.backlog import Backlog
from monitor.core.baseline import BaselineFile, BaselineState
from monitor.core.batch import Batch
from monitor.core.cases import Cases
from monitor.core.delta import Delta, Positions
from monitor.core.ledger import Ledger
from monitor.core.model import Model, ModelState, Surroundings
from monitor.core.names import FIRST_NAME
from monitor.core.snapshot import ModelView, Snapshot
from monitor.logs import log
from monitor.state.store import Store

BaselineFiles = Callable[[str], BaselineFile | None]
Viewer = Callable[[Model, int], ModelView]

_CHECKPOINT_EVERY = 10 * MINUTE
_CHECKPOINT_BYTES = 64 << 20


class Engine:
    def __init__(
        self,
        config: Config,
        store: Store,
        clock: Clock,
        baseline_files: BaselineFiles,
        live: bool = True,
        partitions: int = 1,
    ) -> None:
        """Unless `live`, nothing expires, and alarms are raised afterwards in time order.

        `partitions` is how many engines split the traffic between them.
        """
        self.config, self.store, self.clock = config, store, clock
        self._baseline_files, self._live, self._partitions = baseline_files, live, partitions
        self._state = store.load()
        self.ledger = Ledger(store.columns, self._state.ledger)
        self._models: dict[int, Model] = {}
        self._backlog = Backlog(self.ledger.rows, self._models)
        self._holds_expiry = False
        self._advanced_at = LONG_AGO
        self._checkpointed_at = clock()
        # While set, memory holds something that the journal cannot replay.
        self._checkpoint_owed = False
        for name in self._state.models:
            self._build_model(name)
        # The rows are written and checked first, since the models read them. The journal is
        # read twice rather than held.
        written = deque(map(self.ledger.write, store.journal()))
        for column in self.ledger.rows.damaged_columns():
            raise store.damaged(f"column-{column}")
        self.ledger.rebuild()
        for delta in store.journal():
            self._absorb(written.popleft(), delta)
        self.configure(config, baseline_files)

    @property
    def positions(self) -> Mapping[str, bytes]:
        """How far each source had read when its last rows were committed."""
        return self._state.positions

    @property
    def resets(self) -> dict[str, int]:
        """When each model's baseline was last reset."""
        return self._state.resets

    @property
    def last_active(self) -> int:
        return self._state.last_active

    def hold_expiry(self, hold: bool) -> None:
        """For while the clock is in doubt. Neither expiry nor an assumed negative can be undone."""
        if hold != self._holds_expiry:
            self._holds_expiry, self._advanced_at = hold, LONG_AGO

    def configure(self, config: Config, baseline_files: BaselineFiles) -> None:
        self._backlog.hand_over()
        self.config, self._baseline_files = config, baseline_files
        self._admission = Admission(self.ledger, config, self._live)
        for name in self._state.models:
            self._build_model(name).adopt_settings(self.clock())
        self._advanced_at = LONG_AGO
        self._checkpoint_owed = True

    def ingest(self, batch: Batch, positions: Positions | None = None, reserved: int = 0) -> None:
        """Make the batch durable and count it. Rows turned away are noted on the batch.

        `positions` are stored with the rows, unless some were refused and must be read again.
        `reserved` is how much of limits.tracked_ids other engines are using.
        """
        now = self._advance()
        if self._checkpoint_owed or self.store.journal_bytes > _CHECKPOINT_BYTES:
            self.checkpoint()
        room = self.config.limits.tracked_ids - self.ledger.state.tracked - reserved
        plan = self._admission.plan(batch, now, room)
        delta = plan.delta
        if len(plan.refused):
            batch.refused = np.unique(batch.rows[plan.refused])
        if not positions or not len(batch.refused):
            delta.positions = positions or {}
            for reason, count in batch.rejected_by_reason().items():
                delta.counts[f"rejected/{batch.kind}/{reason}"] = count
        if delta.new_rows:
            self.ledger.rows.make_room(delta.new_rows)
        self.store.commit(delta)
        self._absorb(self.ledger.apply(delta), delta)
        if conflicts := len(plan.conflicts):
            log.warning("ids were reused with another score; the first stands", ids=conflicts)

    def record(self, positions: Positions, unreadable: Kind | None = None) -> None:
        """Store positions that come with no rows, or count a body or file that held none."""
        counts = {f"rejected/{unreadable}/syntax": 1} if unreadable else {}
        delta = Delta(self.clock(), counts=counts, positions=positions)
        self.store.commit(delta)
        self._absorb(np.zeros(0, np.intp), delta)

    def tick(self) -> None:
        """Do the work that time alone brings. Call it about once a second."""
        now = self._advance()
        if due := [model for model in self._models.values() if model.watch.detector.is_due(now)]:
            self._judge(due, now)
        if self._checkpoint_owed or abs(now - self._checkpointed_at) >= _CHECKPOINT_EVERY:
            self.checkpoint()

    def snapshot(self, view: Viewer, no_later_than: int | None = None) -> Snapshot:
        """While a source lags, windows end no later than its position."""
        now = self._advance()
        self._judge(self._models.values(), now)
        views = []
        for model in sorted(self._models.values(), key=lambda model: model.name):
            # A reload may have changed the model's classes, and left this one behind.
            if split_class(model.name)[1] not in (model.settings.classes or [None]):
                continue
            if not self._holds_expiry:
                model.advance(now)
            was_open = model.state.baseline.last is None
            views.append(view(model, min(now, no_later_than or now)))
            self._checkpoint_owed |= was_open and model.state.baseline.last is not None
        tracked, limits = self.ledger.state.tracked, self.config.limits
        return Snapshot(now, views, dict(self._state.counts), tracked, limits)

    def model_names(self) -> set[str]:
        return {split_class(name)[0] for name in self._state.models}

    def cases(self) -> Cases:
        self._advance()
        self._backlog.hand_over()
        return Cases(self.ledger, self._models, self.config.all_classes)

    def reset_baselines(self, times: Mapping[str, int]) -> None:
        """Start each named model's baseline and alarm anew from a time, unless it already was."""
        if news := {name: at for name, at in times.items() if at > self.resets.get(name, LONG_AGO)}:
            self._backlog.hand_over()
            self._state.resets |= news
            for name in self._state.models:
                if split_class(name)[0] in news:
                    self._apply_reset(name)
                    self._build_model(name)
            self.checkpoint()

    def checkpoint(self) -> None:
        self._checkpoint_owed = True
        now = self._advance()
        self._backlog.hand_over()
        if self._live and not self._holds_expiry:
            self._state.last_active = now
            # In steps, so that a quiet model's baseline is archived in few parts.
            step = min(HOUR, self.config.retention // 10)
            if (
                through := now - self.config.retention
            ) >= self.ledger.state.forgotten_through + step:
                self._forget(through, now)
        archives = {state.baseline.archive_name for state in self._state.models.values()}
        self.store.save(self._state, archives)
        self._checkpointed_at, self._checkpoint_owed = now, False

    def _absorb(self, addresses: Array, delta: Delta) -> None:
        for name in delta.new_models:
            self._state.models[name] = ModelState(self.config.model(name).operating_threshold)
            self._apply_reset(name)
            self._build_model(name).adopt_settings(delta.now)
            self._advanced_at = LONG_AGO
        for key, position in delta.positions.items():
            if position is None:
                self._state.positions.pop(key, None)
            else:
                self._state.positions[key] = position
        self._count(delta.counts)
        self._backlog.add(addresses, delta)

    def _apply_reset(self, name: str) -> None:
        if at := self.resets.get(split_class(name)[0]):
            state, file = self._state.models[name], self._baseline_files(name)
            state.baseline = BaselineState(at - 1, file_set_aside=file.digest if file else None)
            state.alarm.restart(at)

    def _build_model(self, name: str) -> Model:
        around = Surroundings(self.config, self.ledger, self.store, self._live, self._partitions)
        model = Model(name, self._state.models[name], around, self._baseline_files(name))
        self._models[model.code] = model
        return model

    def _advance(self) -> int:
        """Bring expiry and assumed negatives up to the clock, at most once a second."""
        now = self.clock()
        if self._holds_expiry or now // SECOND == self._advanced_at // SECOND:
            return now
        self._advanced_at = now
        assumed_through = np.full(len(self.ledger.state.expired_through), LONG_AGO)
        for code, model in self._models.items():
            model.advance(now)
            assumed_through[code] = model.state.assumed_through
        if self._live:
            settings = self._admission.settings_by_code({})
            horizons = np.array([int(each.labels.horizon) for each in settings])
            horizons[:FIRST_NAME] = self.config.longest_horizon
            expired, unmatched = self.ledger.expire(now - horizons, assumed_through)
            self._count({"prediction/expired": expired, "label/unmatched": unmatched})
        return now

    def _judge(self, models: Iterable[Model], now: int) -> None:
        self._backlog.hand_over()
        for model in models:
            was_firing = model.state.alarm.firing
            self._checkpoint_owed |= model.watch.detector.judge(now)
            name = "/".join(filter(None, split_class(model.name)))
            if (episode := model.state.alarm.firing) and not was_firing:
                log.error("recall dropped", model=name, began=iso_time(episode.began))
            elif was_firing and not episode:
                log.info("recall recovered", model=name)

    def _forget(self, through: int, now: int) -> None:
        # Archiving can fail, so nothing changes until every model's has been written.
        archived = []
        for model in self._models.values():
            model.view(now, (), history=False)
            archived.append(model.baseline.archive_through(through, model.state.assumed_through))
        for model, parts in zip(self._models.values(), archived, strict=True):
            model.baseline.keep(parts, through, model.settings.baseline.period)
            model.drop_through(through)
        self.ledger.forget(through)
        names = self.ledger.state.models
        # A silent model keeps its baseline until its place is needed.
        if len(names.codes) >= self.config.limits.models:
            for name in names.unused_since(through):
                del self._models[names.codes.pop(name)], self._state.models[name]

    def _count(self, amounts: Mapping[str, int]) -> None:
        for key, amount in amounts.items():
            self._state.counts[key] = self._state.counts.get(key, 0) + amount
