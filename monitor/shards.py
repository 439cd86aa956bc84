"""A process's engines, seen as one: its own, and one for each Kafka partition that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from monitor.clock import Clock
from monitor.config import Config
from monitor.core.batch import Batch
from monitor.core.cases import Case
from monitor.core.delta import Positions
from monitor.core.merge import merge_snapshots
from monitor.core.misses import MISSES_KEPT
from monitor.core.snapshot import Snapshot
from monitor.engine import BaselineFiles, Engine, Viewer
from monitor.ingest.decode import Decoder


@dataclass
class Shard:
    engine: Engine
    # A partition that is being rebuilt is left out of every answer.
    ready: bool = True


class Shards:
    def __init__(self, main: Engine, baseline_files: BaselineFiles, other_clock: Clock) -> None:
        self.main, self.baseline_files, self._other_clock = main, baseline_files, other_clock
        self.decoder = cache(partial(Decoder, main.config))
        self.partitions: dict[int, Shard] = {}
        # The time that followed files have reached, while they lag.
        self.files_reached: int | None = None

    @property
    def config(self) -> Config:
        return self.main.config

    def latest_time(self) -> int:
        """What events may not be ahead of: the later of the clocks, should they disagree."""
        return max(self.main.clock(), self._other_clock())

    def ingest(
        self, batch: Batch, positions: Positions | None = None, into: Engine | None = None
    ) -> None:
        into = into or self.main
        reserved = sum(each.ledger.state.tracked for each in self._all() if each is not into)
        into.ingest(batch, positions, reserved)

    def configure(self, config: Config, baseline_files: BaselineFiles) -> None:
        self.baseline_files, self.decoder = baseline_files, cache(partial(Decoder, config))
        for engine in self._all():
            engine.configure(config, baseline_files)

    def tick(self) -> None:
        for engine in self._ready():
            engine.tick()

    def checkpoint(self) -> None:
        for engine in self._all():
            engine.checkpoint()

    def reset_baseline(self, model: str | None) -> None:
        times = dict.fromkeys([model] if model else self.model_names(), self.main.clock())
        for engine in self._all():
            engine.reset_baselines(times)

    def snapshot(self, windows: Sequence[str] | None = None) -> Snapshot:
        """The named windows, or all of them."""
        return self._snapshot(lambda model, now: model.view(now, windows, history=False))

    def snapshot_with_history(self, window: str | None) -> Snapshot:
        """One window, by default each model's main one, with the periods that led up to it."""
        return self._snapshot(
            lambda model, now: model.view(now, [window or model.settings.main_window], history=True)
        )

    def model_names(self) -> list[str]:
        return sorted({name for engine in self._ready() for name in engine.model_names()})

    def latest_misses(self, model: str | None) -> list[Case]:
        """Newest first, for one model or all."""
        found = [case for engine in self._ready() for case in engine.cases().latest_misses(model)]
        return sorted(found, key=lambda case: case["label_time"].rstrip("Z"), reverse=True)[
            :MISSES_KEPT
        ]

    def find(self, id: str) -> list[Case]:
        return [case for engine in self._ready() for case in engine.cases().find(id)]

    def _snapshot(self, view: Viewer) -> Snapshot:
        snapshots = [each.snapshot(view, self.files_reached) for each in self._ready()]
        merged = merge_snapshots(snapshots, sum(each.ledger.state.tracked for each in self._all()))
        return replace(merged, partitions={n: shard.ready for n, shard in self.partitions.items()})

    def _all(self) -> list[Engine]:
        return [self.main, *(shard.engine for shard in self.partitions.values())]

    def _ready(self) -> list[Engine]:
        return [self.main, *(shard.engine for shard in self.partitions.values() if shard.ready)]
