"""Runs whole files through the engine, as if the latest time in them were now."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from monitor.files.blocks import read_blocks
from monitor.files.position import size_of
from monitor.files.reader import FileReader, Reading, display_name
from monitor.files.table import explained, open_plain
from monitor.ingest.decode import CLOCK_SKEW
from monitor.state.store import MemoryStore


class Observer(Protocol):
    def show(self, task: str, done: float) -> None: ...

    def note_problems(self, name: str, count: int, problems: Iterable[tuple[int, str]]) -> None: ...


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
    # Until the latest time is known, the clock is past every row's and nothing goes by it.
    now = wall_clock() + CLOCK_SKEW
    engine = Engine(config, MemoryStore(), lambda: now, BaselineFiles(config), live=False)
    engine.hold_expiry(True)
    # A row without a time needs that latest time, and the rows after it must keep their turn.
    waiting, latest, timed = deque[Batch](), 0, False
    inputs: list[tuple[Kind, Sequence[str]]] = [("prediction", predictions), ("label", labels)]
    for kind, paths in inputs:
        for path in paths:
            for batch in _read(path, Reading(kind, ids_optional=not labels), config, observer):
                time = batch.events.time
                latest = int(time.max(initial=latest))
                timed |= kind == "prediction" and bool((time != NO_TIME).any())
                if waiting or (time == NO_TIME).any():
                    waiting.append(batch)
                else:
                    _ingest(engine, batch)
    if not timed:
        latest = max(latest, _number_rows(each for each in waiting if each.kind == "prediction"))
    now = latest
    for done in np.linspace(0, 1, len(waiting)):
        observer.show("Joining", done)
        _ingest(engine, waiting.popleft())
    engine.hold_expiry(False)
    return History(engine, timed)


def _ingest(engine: Engine, batch: Batch) -> None:
    engine.ingest(batch)
    if batch.rejections or len(batch.refused):
        key = "models" if batch.rejections else "tracked_ids"
        limit = getattr(engine.config.limits, key)
        raise InputError(f"the files pass limits.{key} ({limit:,}); raise it, or check `fields`")


def _read(path: str, reading: Reading, config: Config, observer: Observer) -> Iterator[Batch]:
    name, seen = display_name(path), set[str]()
    with explained(name), open_plain(path) as file:
        for block in read_blocks(FileReader(file, reading, config), wall_clock()):
            observer.show(f"Reading {name}", block.end.offset / size_of(file))
            observer.note_problems(name, block.rejected, block.problems)
            seen |= block.fields
            yield block.batch
    if reading.kind == "prediction" and seen:
        for segment in set(config.segments) - seen:
            raise InputError(
                f"{name}: no row has the segment field {segment!r}; check its spelling"
            )


def _number_rows(batches: Iterable[Batch]) -> int:
    """Returns the last number."""
    last = 0
    for batch in batches:
        batch.events = replace(batch.events, time=last + 1 + batch.rows.astype(np.int64))
        last = int(batch.events.time.max(initial=last))
    return last
