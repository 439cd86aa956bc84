"""The ledger's columns as mapped files, so that the kernel decides what stays in memory."""

import mmap
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from monitor.domain.arrays import Array
from monitor.errors import StorageError

RESTORE = "Restore the data directory from a backup, or move it aside to start afresh"
_ZEROS = bytes(1 << 19)
_LEAST_MAPPED = 1 << 24


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


class MappedColumns:
    def __init__(self, folder: Path, check_in_place: Callable[[], None]) -> None:
        self._folder, self._check_in_place = folder, check_in_place
        self._maps: dict[int, mmap.mmap] = {}

    def extend(self, column: int, dtype: str, held: int, wanted: int) -> Array:
        # Files are opened by name here, and must not be those of another directory.
        self._check_in_place()
        width = np.dtype(dtype).itemsize
        path = self._folder / f"column-{column}"
        if held and not (path.exists() and path.stat().st_size >= held * width):
            raise StorageError(f"{path} is missing or cut short. {RESTORE}")
        try:
            path.touch(0o600)
            with path.open("r+b") as file:
                # Real zeros, not a hole: writing to a mapped hole on a full disk ends in SIGBUS.
                file.seek(held * width)
                for start in range(held * width, wanted * width, len(_ZEROS)):
                    file.write(_ZEROS[: wanted * width - start])
                file.flush()
                if column not in self._maps or len(self._maps[column]) < wanted * width:
                    # Mapping ahead, over a hole that is never touched, makes remapping rare.
                    size = max(2 * wanted * width, _LEAST_MAPPED)
                    file.truncate(size)
                    self._maps[column] = mmap.mmap(file.fileno(), size)
        except OSError as error:
            raise StorageError(f"cannot write {path}: {error.strerror}") from error
        return np.frombuffer(self._maps[column], dtype)

    def flush(self) -> None:
        try:
            for mapped in self._maps.values():
                mapped.flush()
            sync_folder(self._folder)
        except OSError as error:
            raise StorageError(f"cannot write to {self._folder}: {error.strerror}") from error
