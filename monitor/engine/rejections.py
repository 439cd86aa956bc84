"""The latest rejected rows, for the page. They may quote ids, so they are never stored."""

from collections import deque

from msgspec import Struct

from monitor.clock import iso_time
from monitor.domain.batch import Batch

_KEPT = 10


class Rejected(Struct):
    time: str
    kind: str
    rows: int
    # Of the first of those rows.
    reason: str


class LatestRejections:
    def __init__(self) -> None:
        self._kept = deque[Rejected](maxlen=_KEPT)

    def note(self, now: int, kind: str, rows: int, reason: str) -> None:
        self._kept.appendleft(Rejected(iso_time(now), kind, rows, reason))

    def note_batch(self, now: int, batch: Batch) -> None:
        for each in [each for each in batch.rejections if len(each.rows)][:_KEPT]:
            self.note(now, batch.kind, len(each.rows), each.describe(int(each.rows[0])))

    def newest_first(self) -> list[Rejected]:
        return list(self._kept)
