"""The single writer. It works out a batch's effect, commits that, and then applies it.

`serve`, `report`, `demo`, each Kafka partition and recovery all drive this one class, and differ
in their store and clock. Stored state changes in two ways only: events come, or time advances.
"""

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from monitor.clock import DAY, FAR_AHEAD, HOUR, LONG_AGO, MINUTE, SECOND, Clock, iso_time
from monitor.config import Config
from monitor.config.schema import AUTO_ROWS, Kind
from monitor.domain.arrays import Array
from monitor.domain.batch import Batch
from monitor.domain.positions import Positions
from monitor.domain.scores import FindBaselineFile
from monitor.ledger.admission import Admission
from monitor.ledger.delta import Delta, Removal
from monitor.ledger.horizons import Horizons
from monitor.ledger.keeping import Keeping
from monitor.ledger.ledger import Ledger
from monitor.ledger.removing import plan_erasing, plan_forgetting
from monitor.logs import log
from monitor.models.alarm.schedule import Schedule
from monitor.models.labels.unmatched import LatestLabels, Unmatched
from monitor.models.model import ModelContext
from monitor.models.registry import Registry
from monitor.models.snapshot.cases import keys_of
from monitor.storage.store import Store

_ADVANCE_EVERY = 30 * SECOND
_CHECKPOINT_EVERY = 10 * MINUTE
_CHECKPOINT_BYTES = 64 << 20
# How far a window by count may hold rows past their retention.
_LONGEST_BY_COUNT = 365 * DAY


class Engine:
    def __init__(
        self,
        config: Config,
        store: Store,
        clock: Clock,
        baseline_files: FindBaselineFile,
        live: bool = True,
        partitions: int = 1,
    ) -> None:
        """Unless `live`, nothing expires. `partitions` is how many engines share the traffic."""
        self.config, self.store, self.clock, self._live = config, store, clock, live
        self.state = state = store.load()
        self.ledger = Ledger(store.columns, state.ledger)
        self._latest_labels = LatestLabels(self.ledger)
        self._horizons = Horizons(state.keeping, state.keeping_at_most)
        context = ModelContext(config, baseline_files, self.ledger, store, live, partitions)
        self.models = Registry(state.models, state.resets, context)
        # The time that `advance` last reached, which is the time that views show.
        self.now = self._checkpointed_at = clock()
        # While followed files lag, the time that they have reached.
        self.input_reached: int | None = None
        # The time through which databases have been read, and whether that is overdue. What they
        # hold from later is unknown, so nothing expires or is assumed negative by a later clock.
        self.polled_through, self.is_polling_behind = FAR_AHEAD, False
        # The time that expiry has reached, and whether the ledger is too full for it to wait.
        self._aged_through, self._needs_room = LONG_AGO, False
        self._schedule, self._holds_expiry = Schedule(), False
        self._expired_at = LONG_AGO
        # While set, memory holds something that the journal cannot replay.
        self._checkpoint_owed = False
        # While set, the files may hold copies of something that was removed.
        self._scrub_owed = False
        self._replay_journal()
        self.configure(config, baseline_files)

    @property
    def counted_through(self) -> int:
        """Windows end no later than this."""
        polled = self.polled_through if self.is_polling_behind else self.now
        return min(self.now, self.input_reached or self.now, polled)

    @property
    def _labels_taken(self) -> int:
        return self.state.counts.get("label/accepted", 0)

    def unmatched_labels(self) -> Unmatched | None:
        rows_each = len(self.config.all_classes) or 1
        return self._latest_labels.unmatched(
            self.state.models, self._labels_taken, rows_each, self.now
        )

    def note_reached(self, time: int | None) -> None:
        self.input_reached = time

    def note_polled(self, through: int, is_behind: bool) -> None:
        self.polled_through, self.is_polling_behind = through, is_behind

    def hold_expiry(self, hold: bool) -> None:
        """For while the clock is in doubt. Neither expiry nor an assumed negative can be undone."""
        if hold != self._holds_expiry:
            self._holds_expiry, self._expired_at = hold, LONG_AGO

    def configure(self, config: Config, baseline_files: FindBaselineFile) -> None:
        horizons, now, self.config = self._horizons, self.clock(), config
        self._admission = Admission(self.ledger, config, horizons, self._live)
        self.state.classes = sorted({*self.state.classes, *config.all_classes})
        horizons.adopt(config, now)
        self.ledger.reopen()
        if at := horizons.longest.shortens_at or horizons.shortest.shortens_at:
            self._say_what_will_go(at)
        context = replace(self.models.context, config=config, baseline_file=baseline_files)
        self.models.configure(context, now)
        self._expired_at, self._checkpoint_owed = LONG_AGO, True

    def ingest(self, batch: Batch, positions: Positions | None = None, reserved: int = 0) -> None:
        """Make the batch durable and count it. Rows turned away are noted on the batch.

        `positions` are stored with the rows, unless some were refused and must be read again.
        `reserved` is how much of limits.tracked_ids other engines are using.
        """
        self._expire(now := self.clock())
        if self._checkpoint_owed or self.store.journal_bytes > _CHECKPOINT_BYTES:
            self.checkpoint()
        self._latest_labels.note_batch(now, self._labels_taken)
        room = self.config.limits.tracked_ids - self.ledger.state.tracked - reserved
        plan = self._admission.plan(batch, now, room)
        delta = plan.delta
        if len(plan.refused):
            batch.refused, self._needs_room = np.unique(batch.rows[plan.refused]), True
        if len(plan.overruled):
            batch.overruled = np.unique(batch.rows[plan.overruled])
        if len(plan.contested):
            batch.contested = np.unique(batch.rows[plan.contested])
            batch.contested_addresses = plan.contested_addresses
        if not positions or not len(batch.refused):
            delta.positions = positions or delta.positions
            for reason, count in batch.rejected_by_reason().items():
                delta.counts[f"rejected/{batch.kind}/{reason}"] = count
        if delta.new_rows:
            self.ledger.rows.make_room(delta.new_rows)
        self._commit(delta)
        batch.has_joined = plan.has_joined

    def count_overdue(self, now: int) -> int:
        """The ids that are tracked only because this engine's clock has not reached `now`."""
        return self.ledger.count_expiring(self._expiring_through(now))

    def record(self, positions: Positions) -> None:
        """Store positions that come with no rows."""
        self._commit(Delta(self.clock(), positions=positions))

    def count_unreadable(self, kind: Kind) -> None:
        self._commit(Delta(self.clock(), counts={f"rejected/{kind}/syntax": 1}))

    def reset_baselines(self, times: Mapping[str, int]) -> None:
        if self.models.reset(times):
            self.checkpoint()

    def erase(self, ids: Collection[str]) -> None:
        keys = keys_of(ids, self.state.classes)
        self.checkpoint()
        self.ledger.rows.blank_stale(keys)
        self._remove(plan_erasing(self.ledger, keys), self.ledger.find_held(keys))

    def forget(self, names: Collection[str]) -> None:
        self.checkpoint()
        keys = [key for key in self.state.models if key.name in names]
        self._remove(plan_forgetting(self.ledger, keys, names))

    def advance(self) -> None:
        deque(self.advancing(), 0)

    def advancing(self) -> Iterator[None]:
        """The one step by which time passes: ids expire, baselines close and alarms are judged.

        It yields after each model, so that its caller can let other work in.
        """
        self.now = self.clock()
        self._expire(self.now)
        if not self._holds_expiry:
            self.models.assume_negatives(min(self.now, self.polled_through))
        self._schedule.begin_turn(self.counted_through)
        for model in self.models.in_turn():
            if self._live and self.models.is_shown(model):
                self._checkpoint_owed |= self._schedule.judge_if_due(model, self.counted_through)
            self._checkpoint_owed |= self.models.close_baseline(model, self.counted_through)
            yield

    def tick(self) -> None:
        deque(self.ticking(), 0)

    def ticking(self) -> Iterator[None]:
        """Advance and checkpoint when each is due. Run it about once a second."""
        now = self.clock()
        # Well before a batch would have to wait for one.
        is_long = self.store.journal_bytes > _CHECKPOINT_BYTES * 3 // 4
        is_due = is_long or abs(now - self._checkpointed_at) >= _CHECKPOINT_EVERY
        if is_due or abs(now - self.now) >= _ADVANCE_EVERY or self._schedule.is_behind:
            yield from self.advancing()
        if is_due or self._checkpoint_owed:
            self.checkpoint()
            if silent := self.models.too_silent():
                self._remove(plan_forgetting(self.ledger, silent, ()))

    def checkpoint(self) -> None:
        self._checkpoint_owed = True
        self._expire(now := self.clock())
        if self._live and not self._holds_expiry:
            self.state.last_active = now
            self._forget_old_rows(self._aged_through)
        archives = {each.state.baseline.archive_name for each in self.models.by_code().values()}
        self.store.save(self.state, archives)
        if self._scrub_owed:
            self.store.scrub()
        self._checkpointed_at, self._checkpoint_owed, self._scrub_owed = now, False, False

    def _remove(self, removal: Removal, counted: Array | None = None) -> None:
        """Call it on an empty journal: replaying an earlier delta would read the blanked rows."""
        self.store.commit(delta := Delta(self.clock(), removal=removal))
        if counted is not None:
            self.models.uncount(counted)
        self._absorb(self.ledger.apply(delta), delta)
        self.checkpoint()

    def _replay_journal(self) -> None:
        # The rows are written and checked first, since the models read them. The journal is
        # read twice rather than held.
        written = deque(map(self.ledger.write, self.store.journal()))
        for column in self.ledger.rows.damaged_columns():
            raise self.store.damaged(f"column-{column}")
        self.ledger.rebuild()
        for delta in self.store.journal():
            self._absorb(written.popleft(), delta)

    def _commit(self, delta: Delta) -> None:
        self.store.commit(delta)
        self._absorb(self.ledger.apply(delta), delta)

    def _absorb(self, addresses: Array, delta: Delta) -> None:
        self.state.note_positions(delta.positions)
        self.state.count(delta.counts)
        self.models.absorb(addresses, delta)
        self._scrub_owed |= delta.removal is not None
        if delta.new_models:
            self._expired_at = LONG_AGO
            # A replay would build the model under whatever settings the next start has.
            assumes = (self.state.models[key].assume_after for key in delta.new_models)
            self._checkpoint_owed |= self._live and any(each is not None for each in assumes)

    def _expire(self, now: int) -> None:
        """At most once a second, since every batch needs it."""
        if self._holds_expiry or now // SECOND == self._expired_at // SECOND:
            return
        known = min(now, self.polled_through)
        self._expired_at, assumed_through = now, self.models.assume_negatives(known)
        self._aged_through, self._needs_room = now if self._needs_room else known, False
        if self._live:
            self._horizons.advance(now)
            through = self._expiring_through(self._aged_through)
            expired, unmatched = self.ledger.expire(through, assumed_through)
            self.state.count({"prediction/expired": expired, "label/unmatched": unmatched})

    def _expiring_through(self, now: int) -> Array:
        """By model code."""
        return now - self._horizons.by_code(self.ledger.state, self.config, now)

    def _forget_old_rows(self, now: int) -> None:
        # In steps, so that a quiet model's baseline is archived in few parts.
        retention = self._horizons.retention(self.ledger.state, self.config, now)
        through, step = now - retention, min(HOUR, retention // 10)
        due = self.ledger.state.forgotten_through + step
        self.models.kept_after = through
        self.models.heard_after = now - self._horizons.shortest.retention
        if through >= due and len(self.ledger.rows) < AUTO_ROWS:
            needed = self.models.oldest_needed()
            through = max(min(through, needed), through - _LONGEST_BY_COUNT)
        if through >= due:
            for model in self.models.in_turn():
                self.models.close_baseline(model, now)
            self.models.forget(through)

    def _say_what_will_go(self, at: int) -> None:
        ledger, config, ids, rows = self.ledger, self.config, 0, 0
        then = Horizons(Keeping(), Keeping())
        then.adopt(config, at)
        through = at - then.by_code(ledger.state, config, at)
        gone = at - then.retention(ledger.state, config, at)
        for code in ledger.state.models.codes.values():
            expired = int(ledger.state.expired_through[code]), int(through[code])
            ids += sum(map(len, ledger.scan(code, [expired])))
            rows += sum(map(len, ledger.scan(code, [(LONG_AGO, gone)])))
        log.error(
            "labels.horizon or a window was shortened, so rows will go in a day; put it back "
            "before then to lose nothing",
            takes_effect=iso_time(at),
            ids_to_expire=ids,
            rows_to_drop=rows,
        )
