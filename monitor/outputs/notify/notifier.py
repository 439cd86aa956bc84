"""Records each message before it is sent, and each delivery after."""

import time
from collections.abc import Sequence
from pathlib import Path

from monitor.config import Config
from monitor.logs import log
from monitor.outputs.notify.changes import note_changes
from monitor.outputs.notify.receivers import Receiver, Receivers
from monitor.report.overview import Status
from monitor.storage.notices import NoticeFile

_MOST_WAITING = 2000
# Then the findings are looked at again, or the monitor can stop.
_LONGEST_TURN_SECONDS = 2


class Notifier:
    """Its methods wait on the disk and the network, so call them from a spare thread."""

    def __init__(self, folder: Path) -> None:
        self._file = NoticeFile(folder)
        self._notices = self._file.load()

    @property
    def waiting(self) -> int:
        return len(self._notices.outbox)

    def note(
        self, statuses: Sequence[Status], config: Config, now: int, is_everyone: bool = True
    ) -> None:
        note_changes(self._notices, statuses, config, now, is_everyone)
        if (excess := self.waiting - _MOST_WAITING) > 0:
            log.error("gave up on the oldest undelivered notifications", count=excess)
            del self._notices.outbox[:excess]
        self._file.save(self._notices)

    def deliver(self, receivers: Receivers) -> None:
        """Each receiver gets its messages in order. One that is down holds up no other."""
        ends, down = time.monotonic() + _LONGEST_TURN_SECONDS, set[Receiver]()
        for message in list(self._notices.outbox):
            owed = [r for r in receivers.get(message.to, ()) if r.digest not in message.delivered]
            for receiver in owed:
                if time.monotonic() > ends:
                    return
                if receiver not in down and receiver.send(message):
                    message.delivered.append(receiver.digest)
                    log.info("notified", title=message.title)
                    self._file.save(self._notices)
                else:
                    down.add(receiver)
            if down.isdisjoint(owed):
                self._notices.outbox.remove(message)
                self._file.save(self._notices)
