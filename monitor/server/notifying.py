"""Keeps the notifier supplied with findings. Its waits are on a thread of their own."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from monitor.config import Config
from monitor.errors import StorageError
from monitor.logs import log
from monitor.outputs.notify.notifier import Notifier
from monitor.outputs.notify.receivers import read_receivers
from monitor.report.overview import Status, own_status, statuses
from monitor.server.writer import Writer

# Between looks it rests for fifty times as long as one took, within these seconds.
_REST, _SHORTEST_REST, _LONGEST_REST = 50, 1, 60


class Notifying:
    def __init__(self, config: Config, sources: Callable[[], Status]) -> None:
        self._sources = sources
        self.receivers = read_receivers(config)
        self._notifier: Notifier | None = None

    @property
    def waiting(self) -> int:
        return self._notifier.waiting if self._notifier and self.receivers else 0

    async def run(self, writer: Writer, folder: Path) -> None:
        next_look = 0.0
        while True:
            await asyncio.sleep(_SHORTEST_REST)
            if not self.receivers:
                continue
            notifier = self._notifier = self._notifier or Notifier(folder)
            try:
                if (began := time.monotonic()) >= next_look:
                    await _look(writer, notifier, self._sources())
                    next_look = began + min(_REST * (time.monotonic() - began), _LONGEST_REST)
                await asyncio.to_thread(notifier.deliver, self.receivers)
            except Exception as error:
                # Only its kind, since a library's message may quote a URL.
                log.warning("notifying failed, and will be tried again", kind=type(error).__name__)


async def _look(writer: Writer, notifier: Notifier, sources: Status) -> None:
    shards = writer.shards
    # During a rebalance, findings would seem to end and then start again.
    before = await writer.run(shards.whole_partitions)
    found = await writer.read_in_turns(statuses(shards))
    is_whole = before is not None and before == await writer.run(shards.whole_partitions)
    own = await writer.run(own_status, shards, sources)
    found = [own, *found] if is_whole else [own]
    # An alarm that was announced must still be there after a crash.
    if is_whole:
        with suppress(StorageError):
            await writer.run_in_turns(shards.ticking())
    await asyncio.to_thread(notifier.note, found, shards.config, shards.main.clock(), is_whole)
