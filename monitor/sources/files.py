"""Follows logs and folders of exports. Each file's mark is stored with the rows that it covers."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

import structlog
from msgspec.structs import replace

from monitor.clock import SECOND
from monitor.config.schema import Source
from monitor.core.events import NO_TIME
from monitor.errors import InputError
from monitor.export import catalog
from monitor.export.series import Sample
from monitor.files.position import size_of
from monitor.files.reader import FileReader, Reading
from monitor.files.table import as_plain, explained, is_appendable
from monitor.ingest.raw import RawRows
from monitor.shards import Shards
from monitor.sources.listing import Found, list_files
from monitor.sources.marks import Mark, Marks, Stamp, as_positions
from monitor.sources.runner import OnEngineThread

_POLL_SECONDS = 0.25
# Listing a large folder is not allowed more than this share of a core.
_LISTING_SHARE = 0.005
_FULL_SECONDS = 2
# How long a file must be left alone before it is taken to be whole.
_LANDED_SECONDS = 2
_LAST_LINE_SECONDS = 5
_LAST_LINE_OF_A_LOG_SECONDS = 600
_MARK_KEPT_SECONDS = 7 * 86400

log = structlog.get_logger()


@dataclass
class _Followed:
    pattern: str
    reading: Reading
    # By path, the state in which a file needs no more reading.
    done: dict[str, Stamp] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    # When a file that was left for later is next worth a look.
    postponed: dict[str, tuple[Stamp, float]] = field(default_factory=dict)
    seen_to_grow: set[int] = field(default_factory=set)
    reached: int | None = None


class FollowedFiles:
    def __init__(self, sources: list[Source], shards: Shards, on_engine: OnEngineThread) -> None:
        self._shards, self._on_engine = shards, on_engine
        self._marks = Marks(on_engine(lambda: dict(shards.main.positions)))
        self._last_seen: dict[str, float] = {}
        self._followed = [
            _Followed(
                pattern,
                Reading(kind, each.fields, each.label, each.model, each.format == "sagemaker"),
            )
            for kind in ("prediction", "label")
            for each in sources
            if (pattern := each.location(kind))
        ]
        self._work: Iterator[float] = self._passes()

    def poll(self) -> float:
        try:
            return next(self._work)
        except BaseException:
            self._work = self._passes()
            raise

    def samples(self) -> Iterator[Sample]:
        now = self._shards.main.clock()
        for pattern in dict.fromkeys(each.pattern for each in self._followed):
            own = [each for each in self._followed if each.pattern == pattern]
            lag = max(now - (each.reached or now) for each in own)
            yield catalog.SOURCE_UP, (pattern,), not any(each.failed for each in own)
            yield catalog.SOURCE_LAG, (pattern,), max(lag, 0) / SECOND

    def close(self) -> None:
        self._shards.files_reached = None

    def _passes(self) -> Iterator[float]:
        """Yields after each chunk, and takes the sources in turns, so that none is starved."""
        turns = [self._follow(each) for each in self._followed]
        while True:
            pause = min(next(turn) for turn in turns)
            lagging = [each.reached for each in self._followed if each.reached]
            self._shards.files_reached = min(lagging, default=None)
            yield pause

    def _follow(self, followed: _Followed) -> Iterator[float]:
        kind = followed.reading.kind
        while True:
            began = time.thread_time()
            marks = [
                m
                for m in self._marks.by_key.values()
                if (m.kind, m.pattern) == (kind, followed.pattern)
            ]
            files = list_files(followed.pattern, marks)
            pause = max(_POLL_SECONDS, min((time.thread_time() - began) / _LISTING_SHARE, 5))
            finished = {mark.finished for mark in marks}
            for path, found in files.items():
                stamp, due = followed.postponed.get(path, (None, 0))
                is_waiting = stamp == found.stamp and time.time() < due
                if (
                    found.stamp not in finished
                    and followed.done.get(path) != found.stamp
                    and not is_waiting
                ):
                    yield from self._try_to_read(followed, path, found)
            followed.reached = None
            followed.failed &= files.keys()
            followed.done = {path: stamp for path, stamp in followed.done.items() if path in files}
            followed.postponed = {
                path: each for path, each in followed.postponed.items() if path in files
            }
            self._drop_old_marks(marks, {found.stamp[0] for found in files.values()})
            yield from _rest(pause)

    def _try_to_read(self, followed: _Followed, path: str, found: Found) -> Iterator[float]:
        try:
            with explained(path), Path(path).open("rb") as stored, ExitStack() as opened:
                yield from self._read(followed, path, found, stored, opened)
            followed.failed.discard(path)
        except InputError as error:
            if _idle_seconds(found) < _LANDED_SECONDS:
                _postpone(followed, path, found, _LANDED_SECONDS)
            elif Path(path).exists():
                if path not in followed.failed:
                    log.error("cannot read a file", error=str(error))
                followed.failed.add(path)
                _postpone(followed, path, found, _idle_seconds(found) + 60)

    def _read(
        self, followed: _Followed, path: str, found: Found, stored: IO[bytes], opened: ExitStack
    ) -> Iterator[float]:
        inode, idle = os.fstat(stored.fileno()).st_ino, _idle_seconds(found)
        is_log = is_appendable(stored)
        if idle < _LANDED_SECONDS and (path != found.origin or not is_log):
            return _postpone(followed, path, found, _LANDED_SECONDS)
        file = opened.enter_context(as_plain(stored))
        mark = self._marks.find(file, followed.reading.kind, followed.pattern, found.origin, inode)
        if found.only_if_begun and not mark.offset:
            followed.done[path] = found.stamp
            return None
        if mark.key in self._marks.by_key and mark.finished and mark.finished != found.stamp:
            followed.seen_to_grow.add(inode)

        reader = FileReader(file, followed.reading, self._shards.config)
        # A last line without its break is whole in an export, but in a log it may be half written.
        patience = (
            _LAST_LINE_OF_A_LOG_SECONDS if inode in followed.seen_to_grow else _LAST_LINE_SECONDS
        )
        finished = not is_log or reader.seems_whole(idle >= patience)
        for raw, position in reader.rows(mark.position, finished):
            moved = mark.moved_to(position, file)
            if position.offset == size_of(file) == found.stamp[1] and is_log:
                moved = replace(moved, finished=found.stamp)
            yield from self._commit(followed, path, reader, raw, moved)
            mark = moved
        if mark.offset < size_of(file) and idle < patience:
            return _postpone(followed, path, found, patience)
        followed.done[path] = found.stamp
        if mark.offset == size_of(file) and mark.offset and mark.finished != found.stamp:
            self._store(replace(mark, finished=found.stamp))
        return None

    def _commit(
        self, followed: _Followed, path: str, reader: FileReader, raw: RawRows, mark: Mark
    ) -> Iterator[float]:
        while True:
            batch = reader.decoder.decode(raw, self._shards.latest_time())
            self._on_engine(partial(self._shards.ingest, batch, as_positions(mark)))
            if not len(batch.refused):
                break
            log.warning("paused, since limits.tracked_ids is reached", source=followed.pattern)
            yield from _rest(_FULL_SECONDS)
        self._marks.by_key[mark.key] = mark
        if rejected := batch.rejected_by_reason():
            first = raw.line_of(min(int(each.rows[0]) for each in batch.rejections))
            log.warning("rejected rows", source=path, first_line=first, reasons=dict(rejected))
        if not mark.finished and (latest := int(batch.events.time.max(initial=NO_TIME))) != NO_TIME:
            followed.reached = latest
        yield 0

    def _store(self, mark: Mark) -> None:
        self._on_engine(lambda: self._shards.main.record(as_positions(mark)))
        self._marks.by_key[mark.key] = mark

    def _drop_old_marks(self, marks: list[Mark], inodes: set[int]) -> None:
        """A mark outlives its file for a while, since a compressed copy may still turn up."""
        now, old = time.monotonic(), []
        latest = {mark.inode: mark.key for mark in sorted(marks, key=lambda mark: mark.created)}
        for mark in marks:
            if mark.inode in inodes and latest[mark.inode] == mark.key:
                self._last_seen.pop(mark.key, None)
            elif now - self._last_seen.setdefault(mark.key, now) > _MARK_KEPT_SECONDS:
                old.append(mark.key)
        if old:
            self._on_engine(lambda: self._shards.main.record(dict.fromkeys(old)))
        for key in old:
            self._marks.forget(key)
            del self._last_seen[key]


def _rest(seconds: float) -> Iterator[float]:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        yield left


def _idle_seconds(found: Found) -> float:
    return abs(time.time() - found.stamp[2] / 1e9)


def _postpone(followed: _Followed, path: str, found: Found, until_idle: float) -> None:
    followed.postponed[path] = found.stamp, time.time() + until_idle - _idle_seconds(found)
