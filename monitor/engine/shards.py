"""A process's engines, seen as one: its own, and one for each Kafka partition that it holds."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from monitor.clock import Clock
from monitor.config import Config
from monitor.domain.batch import Batch
from monitor.domain.model_key import ModelKey
from monitor.domain.positions import Positions
from monitor.domain.scores import FindBaselineFile
from monitor.engine.engine import Engine
from monitor.engine.merge import merge_snapshots
from monitor.engine.reading import Viewer, cases_of, model_of, snapshot_of
from monitor.engine.rejections import LatestRejections
from monitor.errors import StorageError
from monitor.models.model import Model
from monitor.models.snapshot.build import view_windows
from monitor.models.snapshot.cases import Case, LoneLabel, keys_of
from monitor.models.snapshot.misses import MISSES_KEPT
from monitor.models.snapshot.segment_steps import segment_steps
from monitor.models.snapshot.types import Snapshot
from monitor.models.windows.segments import Segments

_ROWS_IN_A_SCAN = 200_000


@dataclass
class Shard:
    engine: Engine
    # A partition that is being rebuilt is left out of every answer.
    ready: bool = True


class Shards:
    def __init__(self, main: Engine, baseline_files: FindBaselineFile, other_clock: Clock) -> None:
        self.main, self.baseline_files, self._other_clock = main, baseline_files, other_clock
        self.partitions: dict[int, Shard] = {}
        self.rejections = LatestRejections()
        self.note_classes()

    def latest_time(self) -> int:
        """What events may not be ahead of: the later of the clocks, should they disagree."""
        return max(self.main.clock(), self._other_clock())

    def ingest(
        self, batch: Batch, positions: Positions | None = None, into: Engine | None = None
    ) -> None:
        into = into or self.main
        reserved = sum(each.ledger.state.tracked for each in self._all() if each is not into)
        room = self.config.limits.tracked_ids - reserved - into.ledger.state.tracked
        if self.partitions and len(batch.events) > room:
            # A partition's clock stops while it waits for room, so waiting would never free any.
            # Its old ids must stay for their unread labels, and so count against no limit.
            now = self.main.clock()
            reserved -= sum(each.engine.count_overdue(now) for each in self.partitions.values())
        into.ingest(batch, positions, reserved)
        if batch.rejections:
            self.rejections.note_batch(self.main.clock(), batch)

    def configure(self, config: Config, baseline_files: FindBaselineFile) -> None:
        self.baseline_files = baseline_files
        for engine in self._all():
            engine.configure(config, baseline_files)
        self.note_classes()

    def note_classes(self) -> None:
        """Sets the configuration that events are read by."""
        class_sets = (each for engine in self._all() for each in engine.models.class_sets())
        self.config = self.main.config.with_former_classes(class_sets)

    def advance(self) -> None:
        deque(self.advancing(), 0)

    def advancing(self) -> Iterator[None]:
        return self._on_each(Engine.advancing)

    def ticking(self) -> Iterator[None]:
        return self._on_each(Engine.ticking)

    def checkpoint(self) -> None:
        for engine in self._all():
            engine.checkpoint()

    def reset_baseline(self, model: str | None) -> None:
        times = dict.fromkeys([model] if model else self.model_names(), self.main.clock())
        for engine in self._all():
            engine.reset_baselines(times)

    def forget(self, names: Collection[str]) -> None:
        for engine in self._all():
            engine.forget(names)
        self.note_classes()
        self._check_no_folder_was_missed()

    def erase(self, ids: Collection[str]) -> dict[str, int]:
        """Returns how many rows each id had."""
        rows = dict.fromkeys(ids, 0)
        for engine in self._all():
            for id in rows:
                rows[id] += len(engine.ledger.find_held(keys_of([id], engine.state.classes)))
            engine.erase(ids)
        self.rejections = LatestRejections()
        self._check_no_folder_was_missed()
        return rows

    def snapshot(self, windows: Sequence[str] | None = None, only: str | None = None) -> Snapshot:
        """The named windows, or all of them."""
        return self._snapshot(lambda model, now: view_windows(model, now, windows), only)

    def snapshot_with_history(self, window: str | None, only: str | None = None) -> Snapshot:
        """One window, by default each model's main one, with the periods that led up to it."""
        return self._snapshot(
            lambda model, now: view_windows(
                model, now, [window or model.settings.main_window], True
            ),
            only,
        )

    def snapshot_for_findings(self, only: str) -> Snapshot:
        return self._snapshot(lambda model, now: view_windows(model, now, (), True), only)

    def segment_steps(
        self, key: ModelKey, window: str, thresholds: Sequence[float]
    ) -> Iterator[Segments]:
        """In parts that add up, so that the engine can do other work in between."""

        def model_in(engine: Engine) -> Model | None:
            return model_of(engine, key) if engine in self._ready() else None

        for engine in self._ready():
            if not (model := model_in(engine)):
                continue
            for view in view_windows(model, engine.counted_through, [window]).windows.values():
                (after, through), parts = view.covers, view.counts.rows.sum() // _ROWS_IN_A_SCAN + 1
                cuts = [after + (through - after) * n // int(parts) for n in range(parts + 1)]
                for part in pairwise(cuts):
                    if model := model_in(engine):
                        yield segment_steps(model, thresholds, *part)

    def whole_partitions(self) -> list[int] | None:
        """This process's Kafka partitions, or None while it has none or is rebuilding any."""
        is_whole = self.partitions and all(each.ready for each in self.partitions.values())
        return sorted(self.partitions) if is_whole or not self.config.kafka else None

    def model_names(self) -> list[str]:
        return sorted({name for engine in self._ready() for name in engine.models.names()})

    def latest_misses(self, model: str | None, class_name: str | None = None) -> list[Case]:
        """Newest first, for one model or all."""
        found = [case for engine in self._ready() for case in cases_of(engine).latest_misses(model)]
        found = [case for case in found if class_name in (None, case.class_name)]
        return sorted(found, key=lambda case: (case.label_time or "").rstrip("Z"), reverse=True)[
            :MISSES_KEPT
        ]

    def find(self, id: str) -> list[Case | LoneLabel]:
        return [case for engine in self._ready() for case in cases_of(engine).find(id)]

    def _check_no_folder_was_missed(self) -> None:
        folders = Path(self.config.data_dir).expanduser().glob("partition-*")
        served = {f"partition-{number}" for number in self.partitions}
        if self.config.kafka and (others := sorted({each.name for each in folders} - served)):
            raise StorageError(
                f"done for this replica's partitions, but not in {', '.join(others)}, which it is "
                "not reading now. Ask again in an hour, when each is in use again or deleted"
            )

    def _on_each(self, work: Callable[[Engine], Iterator[None]]) -> Iterator[None]:
        """Between two parts of the work, a partition may be taken away."""
        for engine in self._ready():
            parts = work(engine)
            while engine in self._ready() and next(parts, True) is None:
                yield

    def _snapshot(self, view: Viewer, only: str | None = None) -> Snapshot:
        snapshots = [snapshot_of(each, view, only) for each in self._ready()]
        merged = merge_snapshots(snapshots, sum(each.ledger.state.tracked for each in self._all()))
        return replace(merged, partitions={n: shard.ready for n, shard in self.partitions.items()})

    def _all(self) -> list[Engine]:
        return [self.main, *(shard.engine for shard in self.partitions.values())]

    def _ready(self) -> list[Engine]:
        return [self.main, *(shard.engine for shard in self.partitions.values() if shard.ready)]
