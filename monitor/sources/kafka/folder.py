"""One partition's durable state: an engine, whose commits hold the offsets that it has reached."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import msgspec

from monitor.config.schema import Kind
from monitor.core.delta import Positions
from monitor.engine import Engine
from monitor.logs import log
from monitor.shards import Shards
from monitor.sources.kafka.survey import Survey
from monitor.state.directory import DataDirectory


class Bookmark(msgspec.Struct):
    topic: str
    topic_id: str
    partitions: int
    offset: int
    clock: int


class Folder:
    def __init__(self, path: Path, shards: Shards, partitions: int) -> None:
        self._path, self._shards, self._partitions = path, shards, partitions
        self._open()

    def _open(self) -> None:
        shards, self._store = self._shards, DataDirectory(self._path)
        try:
            # The engine's clock: the time up to which both topics are stored.
            self.now = max(self._store.load().last_active, 0)
            self.engine = Engine(
                shards.config,
                self._store,
                lambda: self.now,
                shards.baseline_files,
                partitions=self._partitions,
            )
        except BaseException:
            self.close()
            raise
        self.now = max([self.now, *(each.clock for each in self.bookmarks.values())])

    def close(self) -> None:
        self._store.close()

    @property
    def bookmarks(self) -> dict[str, Bookmark]:
        """By kind, since a topic for both kinds can have one committed without the other."""
        stored = self.engine.positions
        return {kind: msgspec.msgpack.decode(stored[kind], type=Bookmark) for kind in list(stored)}

    def bookmark(self, kind: Kind, topic: str, topic_id: str, offset: int) -> Positions:
        mark = Bookmark(topic, topic_id, self._partitions, offset, self.now)
        return {kind: msgspec.msgpack.encode(mark)}

    def empty_unless_of(self, topics: Mapping[Kind, str], survey: Survey, number: int) -> None:
        """Offsets mean nothing in a topic that was replaced, recreated or cut back."""
        wanted = {str(kind): topic for kind, topic in topics.items()}
        if any(
            (mark.topic, mark.partitions) != (wanted.get(kind), self._partitions)
            or survey.has_replaced(mark.topic, mark.topic_id)
            or mark.offset > survey.end[mark.topic, number]
            for kind, mark in self.bookmarks.items()
        ):
            log.error("the stored partition is not of these topics; rebuilding", partition=number)
            self.close()
            remove_folder(self._path)
            self._open()


def remove_folder(path: Path) -> None:
    """Moved first, so that a crash cannot leave half of a partition in place."""
    removed = path.with_name("removed")
    shutil.rmtree(removed, ignore_errors=True)
    shutil.rmtree(path.rename(removed))
