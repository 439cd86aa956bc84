"""The partitions' folders on this replica's disk, and which of them are open."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from monitor.config.schema import Kind
from monitor.engine.intake import Intake, PartitionIntake
from monitor.inputs.kafka.offsets import TopicOffsets
from monitor.logs import log

# A partition that comes back soon resumes from its folder.
_KEPT_SECONDS = 3600


class PartitionFolders:
    def __init__(self, intake: Intake, topics: Mapping[Kind, str]) -> None:
        self._intake, self._root = intake, Path(intake.config.data_dir).expanduser()
        self._topics = {str(kind): topic for kind, topic in topics.items()}
        self._open: dict[int, PartitionIntake] = {}
        self._unused_since: dict[Path, float] = {}

    def close_all_but(self, numbers: set[int]) -> None:
        for number in self._open.keys() - numbers:
            self._open.pop(number).close()

    def open(self, number: int, partitions: int, offsets: TopicOffsets) -> PartitionIntake:
        """Emptied first if its topics were replaced, recreated or cut back."""
        if number not in self._open:
            self._open[number] = self._intake.open_partition(self._path(number), partitions)
        if any(
            (mark.topic, mark.partitions) != (self._topics.get(kind), partitions)
            or offsets.has_replaced(mark.topic, mark.topic_id)
            or mark.offset > offsets.end[mark.topic, number]
            for kind, mark in self._open[number].bookmarks.items()
        ):
            log.error("the stored partition is not of these topics; rebuilding", partition=number)
            self._open.pop(number).close()
            _remove(self._path(number))
            return self.open(number, partitions, offsets)
        return self._open[number]

    def remove_unused(self) -> None:
        now = time.monotonic()
        unused = set(self._root.glob("partition-*")) - set(map(self._path, self._open))
        self._unused_since = {path: self._unused_since.get(path, now) for path in unused}
        for path, since in self._unused_since.items():
            if now >= since + _KEPT_SECONDS:
                _remove(path)

    def _path(self, number: int) -> Path:
        return self._root / f"partition-{number}"


def _remove(path: Path) -> None:
    """Moved first, so that a crash cannot leave half of a partition in place."""
    removed = path.with_name("removed")
    shutil.rmtree(removed, ignore_errors=True)
    shutil.rmtree(path.rename(removed))
