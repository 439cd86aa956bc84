"""Follows one pattern's files. Each file's mark is stored with the rows that it covers."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from monitor.clock import FAR_AHEAD, MINUTE, SECOND
from monitor.domain.positions import Mark, Positions, Stamp
from monitor.engine.intake import Intake
from monitor.errors import InputError
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.files.header import NoColumnError
from monitor.inputs.files.reader import Reading
from monitor.inputs.files.table import as_plain, explained, is_appendable
from monitor.inputs.follow.fingerprint import head_of
from monitor.inputs.follow.lag import Lag
from monitor.inputs.follow.listing import Found, list_files, stamp_of
from monitor.inputs.follow.marks import Marks
from monitor.inputs.follow.tail import Tail, Truncated
from monitor.logs import log

_POLL, _SLOWEST_POLL = SECOND // 4, 5 * SECOND
# Listing a large folder is not allowed more than this share of a core.
_LISTING_SHARE = 0.005
# How long a file must be left alone before it is taken to be whole.
_LANDED = 2 * SECOND
_RETRY_WHEN_FULL = 2 * SECOND
_RETRY_WHEN_FAILED = MINUTE
_NOT_UNTIL_IT_CHANGES = FAR_AHEAD

# Yields the seconds for which it has nothing to do. Returns the milliseconds until the next look.
_Look = Generator[float, None, int]


class Follower:
    def __init__(self, pattern: str, reading: Reading, marks: Marks, intake: Intake) -> None:
        self.pattern, self._reading, self._marks = pattern, reading, marks
        self._intake, self._clock = intake, intake.clock
        self.lag = Lag(max((mark.latest_time for mark in marks.of(pattern)), default=0))
        # Why each path cannot be read.
        self.failed: dict[str, str] = {}
        self._failing_since: dict[str, int] = {}
        self._next_look: dict[str, tuple[Stamp, int]] = {}
        self._work = self._passes()

    def step(self) -> float:
        """Reads at most one chunk. Returns the seconds for which there is nothing more to do."""
        try:
            return next(self._work)
        except BaseException:
            self._work = self._passes()
            raise

    def close(self) -> None:
        self._work.close()

    def _passes(self) -> Generator[float, None, None]:
        had_files = True
        while True:
            began, marks = time.thread_time(), self._marks.of(self.pattern)
            by_age = sorted(marks, key=lambda mark: -mark.first_seen)
            first_seen = {mark.origin: mark.first_seen for mark in by_age}
            files = list_files(self.pattern, first_seen, {m.inode: m.origin for m in marks})
            pause = min((time.thread_time() - began) / _LISTING_SHARE * SECOND, _SLOWEST_POLL)
            if had_files and not files:
                log.warning("no file matches yet", source=self.pattern)
            had_files = bool(files)
            finished = {mark.finished for mark in marks}
            for found in files:
                stamp, due = self._next_look.get(found.path, (None, 0))
                if found.stamp not in finished and (stamp != found.stamp or self._clock() >= due):
                    wait = yield from self._look_or_fail(found)
                    self._next_look[found.path] = found.stamp, self._clock() + wait
            self.lag.note_caught_up()
            self._forget_all_but(files)
            yield from self._rest(max(int(pause), _POLL))

    def _look_or_fail(self, found: Found) -> _Look:
        path = found.path
        try:
            # Unbuffered, so that a truncation cannot go unseen.
            with explained(path), _without_cells(), Path(path).open("rb", buffering=0) as stored:
                wait = yield from self._look(found, stored)
        except Truncated:
            return 0
        except InputError as error:
            # A file that is still landing may be unreadable for a moment.
            failing_for = self._clock() - self._failing_since.setdefault(path, self._clock())
            if max(failing_for, self._idle(found)) < _LANDED or not Path(path).exists():
                return _LANDED
            if path not in self.failed:
                log.error("cannot read a file", error=str(error))
            self.failed[path] = str(error)
            return _RETRY_WHEN_FAILED
        self.failed.pop(path, None)
        self._failing_since.pop(path, None)
        return wait

    def _look(self, found: Found, stored: IO[bytes]) -> _Look:
        stamp = stamp_of(os.fstat(stored.fileno()))
        if stamp.inode != found.stamp.inode:
            return 0
        found = Found(found.path, stamp, found.origin, found.only_if_begun)
        idle, can_grow = self._idle(found), is_appendable(stored)
        if idle < _LANDED and not can_grow:
            return _LANDED - idle
        with as_plain(stored) as file:
            claims = {stamp.inode, head_of(file)}
            if claims & self._marks.claimed:
                return 0
            # Labels may return to what an older export said, so their copies are read too.
            copies_count = self._reading.kind == "label"
            mark = self._marks.find(file, found, self.pattern, copies_count, idle >= _LANDED)
            if not mark:
                return _LANDED - idle
            if found.only_if_begun and not mark.read.size:
                return _NOT_UNTIL_IT_CHANGES
            self._marks.claimed |= claims
            try:
                tail = Tail(file, found.path, mark, self._reading, self._intake.config)
                for raw in tail.chunks(can_grow, idle):
                    if can_grow and tail.is_at_end:
                        tail.mark = replace(tail.mark, finished=stamp)
                    yield from self._commit(found.path, tail, raw)
            finally:
                self._marks.claimed -= claims
        self._store(replace(tail.mark, finished=stamp if tail.is_at_end else None))
        return _NOT_UNTIL_IT_CHANGES if idle >= tail.patience else tail.patience - idle

    def _commit(self, path: str, tail: Tail, raw: RawRows) -> Iterator[float]:
        if self.lag.note_chunk(raw.size, self._clock()):
            yield 0
        while True:
            batch = tail.reader.decoder.decode(raw, self._intake.latest_time())
            times = batch.events.time
            latest = max(tail.mark.latest_time, int(times.max(initial=0)))
            mark = replace(tail.mark, latest_time=latest, day_first=tail.reader.day_first)
            self._intake.ingest(batch, self._marks.as_positions(mark))
            if not len(batch.refused):
                break
            log.warning("paused, since limits.tracked_ids is reached", source=self.pattern)
            self.lag.note_paused(times, self._clock())
            yield from self._rest(_RETRY_WHEN_FULL)
        tail.mark = mark
        self._marks.keep(mark)
        self.lag.note_reached(latest)
        if rejected := batch.rejected_by_reason():
            first = raw.line_of(min(int(each.rows[0]) for each in batch.rejections))
            log.warning("rejected rows", source=path, first_line=first, reasons=dict(rejected))

    def _store(self, mark: Mark) -> None:
        if not self._marks.holds(mark):
            self._intake.record(self._marks.as_positions(mark))
            self._marks.keep(mark)

    def _forget_all_but(self, files: list[Found]) -> None:
        paths = {found.path for found in files}
        self.failed = {k: v for k, v in self.failed.items() if k in paths}
        self._failing_since = {k: v for k, v in self._failing_since.items() if k in paths}
        self._next_look = {k: v for k, v in self._next_look.items() if k in paths}
        if keys := self._marks.drop_orphans(self.pattern, {found.stamp.inode for found in files}):
            self._intake.record(Positions(dropped_marks=keys))

    def _idle(self, found: Found) -> int:
        return abs(self._clock() - found.stamp.changed // 1_000_000)

    def _rest(self, length: int) -> Iterator[float]:
        began = self._clock()
        yield length / SECOND
        while 0 <= (passed := self._clock() - began) < length:
            yield (length - passed) / SECOND


@contextmanager
def _without_cells() -> Iterator[None]:
    """In a file that lacks a header, the cells are data, which must stay out of the log."""
    try:
        yield
    except NoColumnError as error:
        raise InputError(error.without_cells) from None
