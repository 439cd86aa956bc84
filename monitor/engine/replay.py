"""Runs finished files' events through an engine, as if the latest time in them were now."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from monitor.config import Config
from monitor.domain.batch import Batch
from monitor.domain.events import NO_TIME
from monitor.domain.scores import FindBaselineFile
from monitor.engine.contradictions import Contradictions
from monitor.engine.engine import Engine
from monitor.engine.reading import snapshot_of
from monitor.errors import InputError
from monitor.models.alarm.schedule import judge
from monitor.models.snapshot.build import view_windows
from monitor.models.snapshot.files import view_everything
from monitor.models.snapshot.types import Snapshot
from monitor.storage.store import MemoryStore

# Given a batch from which the join has turned rows away.
OnRejected = Callable[[Batch], object]


class Replay:
    def __init__(self, config: Config, baseline_files: FindBaselineFile, no_later: int) -> None:
        """`no_later` is a time that no event is past. It is the clock until all have come."""
        self._now, self._latest = no_later, 0
        self.engine = Engine(config, MemoryStore(), lambda: self._now, baseline_files, live=False)
        self.engine.hold_expiry(True)
        # False when no prediction has a time, and row n stands at time n.
        self.timed = False
        # A row without a time needs the latest time, and the rows after it must keep their turn.
        self._waiting = deque[tuple[Batch, OnRejected]]()
        # Whether any label from a batch of labels met a prediction.
        self.has_joined = False
        self.contradictions = Contradictions(self.engine.ledger)

    def add(self, batch: Batch, on_rejected: OnRejected = lambda _: None) -> None:
        time = batch.events.time
        self._latest = int(time.max(initial=self._latest))
        self.timed |= batch.kind == "prediction" and bool((time != NO_TIME).any())
        if self._waiting or (time == NO_TIME).any():
            self._waiting.append((batch, on_rejected))
        else:
            self._ingest(batch, on_rejected)

    def finish(self, show_progress: Callable[[float], object]) -> None:
        waiting, engine = self._waiting, self.engine
        predictions = (each for each, _ in waiting if each.kind == "prediction")
        rows = 0 if self.timed else _number_rows(predictions)
        self._now = now = self._latest if self.timed else rows
        if not self.timed:
            engine.models.configure(replace(engine.models.context, untimed_rows=max(rows, 1)), now)
        for done in np.linspace(0, 1, len(waiting)):
            show_progress(done)
            self._ingest(*waiting.popleft())
        engine.hold_expiry(False)
        for model in engine.models.configured():
            # The files are whole, so their last step is too.
            judge(model, now + model.state.history.step)
        engine.advance()

    def totals(self) -> Snapshot:
        return snapshot_of(self.engine, view_everything)

    def latest_windows(self) -> Snapshot:
        return snapshot_of(self.engine, view_windows)

    def _ingest(self, batch: Batch, on_rejected: OnRejected) -> None:
        self.engine.ingest(batch)
        self.has_joined |= batch.kind == "label" and batch.has_joined
        self.contradictions.note(batch)
        if batch.rejections:
            on_rejected(batch)
        if (no_room := "model" in batch.rejected_by_reason()) or len(batch.refused):
            key = "models" if no_room else "tracked_ids"
            limit = getattr(self.engine.config.limits, key)
            raise InputError(
                f"the files pass limits.{key} ({limit:,}); raise it, or check `fields`"
            )


def _number_rows(batches: Iterable[Batch]) -> int:
    """Returns the last number."""
    last = 0
    for batch in batches:
        batch.events = replace(batch.events, time=last + 1 + batch.rows.astype(np.int64))
        last = int(batch.events.time.max(initial=last))
    return last
