"""All that a source may ask of the engine. Each call is made from the source's own thread."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from monitor.clock import Clock
from monitor.config import Config
from monitor.domain.batch import Batch
from monitor.domain.positions import Bookmark, Cursor, Mark, Positions
from monitor.engine.engine import Engine
from monitor.engine.shards import Shard, Shards
from monitor.errors import StorageError
from monitor.storage.directory import DataDirectory

T = TypeVar("T")


class OnEngineThread(Protocol):
    def __call__(self, work: Callable[[], T], /) -> T: ...


class Intake:
    def __init__(
        self, shards: Shards, on_engine: OnEngineThread, engine: Engine | None = None
    ) -> None:
        self._shards, self._on_engine, self._engine = shards, on_engine, engine or shards.main
        self.clock: Clock = shards.main.clock
        self.latest_time: Clock = shards.latest_time

    @property
    def config(self) -> Config:
        return self._shards.config

    def marks(self) -> list[Mark]:
        return self._on_engine(lambda: list(self._engine.state.marks.values()))

    def cursors(self) -> dict[str, Cursor]:
        return self._on_engine(self._engine.state.cursors.copy)

    def has_models(self) -> bool:
        return bool(self._on_engine(self._shards.model_names))

    def ingest(self, batch: Batch, positions: Positions) -> None:
        """Commits both, or only the rows that had room, which `batch.refused` then shows."""
        self._on_engine(lambda: self._shards.ingest(batch, positions, self._engine))

    def record(self, positions: Positions) -> None:
        self._on_engine(lambda: self._engine.record(positions))

    def note_reached(self, time: int | None) -> None:
        """The time that the source has reached while it lags, or None once it has caught up."""
        self._on_engine(lambda: self._engine.note_reached(time))

    def note_polled(self, through: int, is_behind: bool) -> None:
        """The time through which databases have been read, and whether that is overdue."""
        self._on_engine(lambda: self._engine.note_polled(through, is_behind))

    def open_partition(self, path: Path, partitions: int) -> "PartitionIntake":
        return PartitionIntake(self._shards, self._on_engine, path, partitions)

    def serve_partitions(
        self, partitions: Mapping[int, "PartitionIntake"], resets: Mapping[int, Mapping[str, int]]
    ) -> None:
        """Make these the process's partitions. None is in any answer until it is marked ready."""

        def serve() -> None:
            shards = self._shards
            for number, each in partitions.items():
                if each._engine.config is not shards.main.config:
                    each._engine.configure(shards.main.config, shards.baseline_files)
                each._engine.reset_baselines(resets[number])
                each._shard.ready = False
            shards.partitions = {number: each._shard for number, each in partitions.items()}
            shards.note_classes()

        self._on_engine(serve)


class PartitionIntake(Intake):
    """Into one Kafka partition's own engine and folder."""

    def __init__(
        self, shards: Shards, on_engine: OnEngineThread, path: Path, partitions: int
    ) -> None:
        # The engine's clock: the time up to which both topics are stored.
        self.now, self._store = 0, DataDirectory(path, config=shards.config)
        try:
            self.now = max(self._store.load().last_active, 0)
            config, files = shards.main.config, shards.baseline_files
            engine = Engine(config, self._store, lambda: self.now, files, partitions=partitions)
        except BaseException:
            self._store.close()
            raise
        super().__init__(shards, on_engine, engine)
        self._shard = Shard(engine, ready=False)
        self.now = max([self.now, *(each.clock for each in self.bookmarks.values())])

    @property
    def bookmarks(self) -> Mapping[str, Bookmark]:
        return self._engine.state.bookmarks.copy()

    @property
    def resets(self) -> Mapping[str, int]:
        """When each model's baseline was last reset."""
        return self._engine.state.resets.copy()

    @property
    def is_ready(self) -> bool:
        return self._shard.ready

    def mark_ready(self) -> None:
        # On the engine's thread, or a scrape could call it ready and leave it out.
        self._on_engine(lambda: setattr(self._shard, "ready", True))

    def close(self) -> None:
        # The journal holds every row, so the checkpoint only makes the next opening quicker.
        with suppress(StorageError):
            self._engine.checkpoint()
        self._store.close()
