"""The partitions' folders on this replica's disk, and which of them are open."""

import time
from contextlib import suppress
from pathlib import Path

from monitor.errors import StorageError
from monitor.shards import Shards
from monitor.sources.kafka.folder import Folder, remove_folder

# A partition that comes back soon resumes from its folder.
_KEPT_SECONDS = 3600


class Holdings:
    def __init__(self, shards: Shards) -> None:
        self._shards, self._root = shards, Path(shards.config.data_dir).expanduser()
        self._open: dict[int, Folder] = {}
        self._unused_since: dict[Path, float] = {}

    def open_only(self, numbers: set[int], partitions: int) -> dict[int, Folder]:
        """A rebalance usually gives most partitions straight back, so those stay open."""
        for number in self._open.keys() - numbers:
            folder = self._open.pop(number)
            # The journal holds every row, so this only makes the next opening quicker.
            with suppress(StorageError):
                folder.engine.checkpoint()
            folder.close()
        for number in numbers - self._open.keys():
            self._open[number] = Folder(self._path(number), self._shards, partitions)
        return dict(self._open)

    def remove_unused(self) -> None:
        now = time.monotonic()
        unused = set(self._root.glob("partition-*")) - set(map(self._path, self._open))
        self._unused_since = {path: self._unused_since.get(path, now) for path in unused}
        for path, since in self._unused_since.items():
            if now >= since + _KEPT_SECONDS:
                remove_folder(path)

    def _path(self, number: int) -> Path:
        return self._root / f"partition-{number}"
