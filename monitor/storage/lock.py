"""The lock file. It also holds the number of the last commit and, after a clean stop, a mark."""

import os
from contextlib import suppress
from pathlib import Path

from monitor.errors import StorageError

_POSITION_BYTES = 8
_STOPPED = b"stopped"


class LockFile:
    def __init__(self, folder: Path) -> None:
        # Windows lacks it, and `report` loads this module without needing a lock.
        import fcntl

        self._file = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise StorageError(
                f"{folder} is in use by another threshold-monitor. Stop that one, or give this "
                "one its own --data-dir"
            ) from None

    def close(self) -> None:
        os.close(self._file)

    @property
    def position(self) -> int:
        return int.from_bytes(os.pread(self._file, _POSITION_BYTES, 0))

    @property
    def says_stopped(self) -> bool:
        return os.pread(self._file, len(_STOPPED), _POSITION_BYTES) == _STOPPED

    def note_commit(self, position: int) -> None:
        with suppress(OSError):
            os.pwrite(self._file, position.to_bytes(_POSITION_BYTES), 0)

    def mark_running(self) -> None:
        os.ftruncate(self._file, _POSITION_BYTES)
        os.fsync(self._file)

    def mark_stopped(self) -> None:
        os.pwrite(self._file, _STOPPED, _POSITION_BYTES)
        os.fsync(self._file)
