"""Runs whole files through the engine, as if the latest time in them were now."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from monitor.clock import wall_clock
from monitor.config import Config
from monitor.config.schema import Kind
from monitor.core.batch import Batch
from monitor.core.events import NO_TIME
from monitor.core.snapshot import Snapshot
from monitor.engine import Engine
from monitor.errors import InputError
from monitor.files.baseline import BaselineFiles
from monitor.files.reader import Reading, display_name, read_batches
from monitor.ingest.raw import RawRows
from monitor.state.store import MemoryStore


class Observer(Protocol):
    def show(self, task: str, done: float) -> None: ...

    def note_rejections(self, name: str, batch: Batch, raw: RawRows) -> None: ...


@dataclass(frozen=True)
class History:
    engine: Engine
    # False when no prediction has a time, and row n stands at time n.
    timed: bool

    def totals(self) -> Snapshot:
        return self.engine.snapshot(lambda model, now: model.view_everything(now, self.timed))

    def latest_windows(self) -> Snapshot:
        return self.engine.snapshot(lambda model, now: model.view(now, None, history=False))


def load_history(
    config: Config, predictions: Sequence[str], labels: Sequence[str], observer: Observer
) -> History:
    baseline_files = BaselineFiles(config)
    batches: list[Batch] = []
    inputs: list[tuple[Kind, Sequence[str]]] = [("prediction", predictions), ("label", labels)]
    for kind, paths in inputs:
        for path in paths:
            batches += _read(path, kind, config, not labels, observer)
    predicted = [batch for batch in batches if batch.kind == "prediction"]
    timed = any((batch.events.time != NO_TIME).any() for batch in predicted)
    if not timed:
        _number_rows(predicted)
    now = max((int(batch.events.time.max(initial=0)) for batch in batches), default=0)
    engine = Engine(config, MemoryStore(), lambda: now, baseline_files, live=False)
    batches.reverse()
    for done in np.linspace(0, 1, len(batches)):
        observer.show("Joining", done)
        batch = batches.pop()
        engine.ingest(batch)
        if batch.rejections or len(batch.refused):
            key = "models" if batch.rejections else "tracked_ids"
            limit = getattr(config.limits, key)
            raise InputError(
                f"the files pass limits.{key} ({limit:,}); raise it, or check `fields`"
            )
    return History(engine, timed)


def _read(
    path: str, kind: Kind, config: Config, ids_optional: bool, observer: Observer
) -> list[Batch]:
    name, batches, seen = display_name(path), [], set[str]()
    show = partial(observer.show, f"Reading {name}")
    for batch, raw in read_batches(
        path, Reading(kind, ids_optional=ids_optional), config, wall_clock(), show
    ):
        observer.note_rejections(name, batch, raw)
        seen.update(raw.columns)
        batches.append(_slimmed(batch))
    if kind == "prediction" and seen:
        for segment in set(config.segments) - seen:
            raise InputError(
                f"{name}: no row has the segment field {segment!r}; check its spelling"
            )
    return batches


def _slimmed(batch: Batch) -> Batch:
    """Whole files wait in memory until their latest time is known."""
    events = batch.events
    # Only a positive's id is ever shown again.
    ids = {n: events.ids[n] for n in np.flatnonzero(events.label == 1).tolist()}
    events = replace(
        events,
        ids=defaultdict(str, ids),  # type: ignore[arg-type]
        model=events.model and events.model.narrowed(),
        segments={name: column.narrowed() for name, column in events.segments.items()},
    )
    return Batch(batch.kind, events, batch.rows.astype(np.int32))


def _number_rows(batches: list[Batch]) -> None:
    first = 1
    for batch in batches:
        batch.events = replace(batch.events, time=first + batch.rows.astype(np.int64))
        first += int(batch.rows.max(initial=-1)) + 1
