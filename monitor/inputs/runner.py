"""Runs the sources in a thread of their own, which hands their batches to the engine's thread."""

import threading
from collections.abc import Callable, Sequence
from typing import Protocol

from monitor.domain.health import Health
from monitor.errors import MonitorError, StorageError
from monitor.logs import log

_RETRY_SECONDS = 2


class Source(Protocol):
    def poll(self) -> float:
        """Do a little work. Returns the seconds to wait before the next call."""

    def health(self) -> Health: ...

    def close(self) -> None: ...


class Together:
    """Sources that take turns, as one."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources

    def poll(self) -> float:
        return min(each.poll() for each in self._sources)

    def health(self) -> Health:
        return Health([one for each in self._sources for one in each.health().sources])

    def close(self) -> None:
        for each in self._sources:
            each.close()


class Runner:
    def __init__(self, source: Source, on_crash: Callable[[MonitorError], object]) -> None:
        self.source, self._on_crash = source, on_crash
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="source", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        pause = 0.0
        try:
            while not self._stopping.wait(pause):
                try:
                    pause = self.source.poll()
                except StorageError as error:
                    log.warning("cannot store events", error=str(error))
                    pause = _RETRY_SECONDS
        except MonitorError as error:
            self._on_crash(error)
        except Exception:
            # Serving on without the source would publish numbers that look whole and are not.
            log.exception("a source failed")
            self._on_crash(MonitorError("stopped because a source failed; the log has the cause"))
        finally:
            self.source.close()
