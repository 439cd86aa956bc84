"""Remembers how much of each file was read, by its contents rather than its name.

A file that begins with the bytes already read is the same file, whether it has been appended to,
renamed, copied or compressed. Any other is new, and is read from its start.
"""

import secrets
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import IO, Any

from msgspec.structs import replace

from monitor.clock import DAY, Clock
from monitor.domain.positions import Fingerprint, Mark, Positions
from monitor.inputs.files.position import size_of
from monitor.inputs.follow.fingerprint import (
    extended,
    fits_edges,
    fits_whole,
    goes_past,
    head_of,
    possible_openings,
)
from monitor.inputs.follow.listing import Found

# A log that keeps growing is checked in full only so often, and by its edges in between.
_RECHECKED_BYTES_A_MILLISECOND = 5000
_ALWAYS_RECHECKED = 1 << 20
# A mark outlives its file for a while, since a compressed copy may still turn up.
_ORPHANS_KEPT_FOR = 7 * DAY
_ORPHANS_KEPT_FOR_A_PATH = 100


class Marks:
    """One scope's marks."""

    def __init__(self, scope: str, marks: Collection[Mark], clock: Clock) -> None:
        self._scope, self._clock = scope, clock
        self._by_key: dict[str, Mark] = {}
        self._by_opening = defaultdict[int, set[str]](set)
        # In order.
        self._sizes_by_head = defaultdict[int, list[int]](list)
        self._by_origin = defaultdict[str, set[str]](set)
        self._newest_by_inode: dict[int, str] = {}
        self._checked_at: dict[str, int] = {}
        self._orphaned_at: dict[str, int] = {}
        self._serial = 0
        # The inodes and heads of the files that are open, which a second source must leave alone.
        self.claimed: set[int] = set()
        for mark in sorted(marks, key=lambda mark: mark.serial):
            if mark.scope == scope:
                self.keep(mark)

    def of(self, pattern: str) -> list[Mark]:
        """Oldest first."""
        return [mark for mark in self._by_key.values() if mark.pattern == pattern]

    def find(
        self, file: IO[bytes], found: Found, pattern: str, copies_count: bool, has_landed: bool
    ) -> Mark | None:
        """The file's own mark, one taken over from the file that it came from, or a new one.

        None while the file may be a copy under way. With `copies_count`, only rotation makes two
        files the same.
        """
        alike = self._sizes_by_head.get(head_of(file))
        if not (has_landed or copies_count) and alike and 0 < size_of(file) < alike[-1]:
            return None
        own = self._by_key.get(self._newest_by_inode.get(found.stamp.inode, ""))
        keys = set[str]().union(
            self._by_origin.get(found.origin, ()),
            *(self._by_opening.get(opening, ()) for opening in possible_openings(file)),
        )
        marks = [self._by_key[key] for key in keys]
        for mark in sorted(marks, key=lambda mark: (-mark.read.size, mark is not own)):
            was_rotated = found.is_rotated and mark.origin == found.origin
            if copies_count and mark is not own and not was_rotated:
                continue
            if goes_past(mark.read, file):
                if not has_landed:
                    return None
                if was_rotated and mark.has_grown:
                    # The log was read on between the copy and the truncation.
                    shorter = replace(mark, read=extended(Fingerprint(), file, size_of(file)))
                    return _taken_over(shorter, found, pattern, _new_key())
            elif (mark.read.size or mark is own) and self._fits(mark, file, mark is own):
                return _taken_over(mark, found, pattern, mark.key if mark is own else _new_key())
        stamp = found.stamp
        return Mark(_new_key(), self._scope, pattern, found.origin, stamp.changed, stamp.inode)

    def as_positions(self, mark: Mark) -> Positions:
        return Positions({mark.key: replace(mark, serial=self._serial + 1)})

    def keep(self, mark: Mark) -> None:
        """Call this once the mark is stored."""
        self._remove(mark.key)
        self._serial = max(self._serial + 1, mark.serial)
        self._by_key[mark.key] = mark
        self._by_opening[mark.read.opening].add(mark.key)
        insort(self._sizes_by_head[mark.read.heads[-1]], mark.read.size)
        self._by_origin[mark.origin].add(mark.key)
        self._newest_by_inode[mark.inode] = mark.key

    def holds(self, mark: Mark) -> bool:
        return self._by_key.get(mark.key) == mark

    def drop_orphans(self, pattern: str, inodes: Collection[int]) -> list[str]:
        """Forget old marks whose files are not among `inodes`, and return their keys."""
        now, dropped, newer = self._clock(), [], Counter[str]()
        for mark in reversed(self.of(pattern)):
            if mark.inode in inodes and self._newest_by_inode.get(mark.inode) == mark.key:
                self._orphaned_at.pop(mark.key, None)
                continue
            newer[mark.origin] += 1
            age = now - self._orphaned_at.setdefault(mark.key, now)
            if age > _ORPHANS_KEPT_FOR or newer[mark.origin] > _ORPHANS_KEPT_FOR_A_PATH:
                dropped.append(mark.key)
                self._remove(mark.key)
                self._checked_at.pop(mark.key, None)
                del self._orphaned_at[mark.key]
        return dropped

    def _fits(self, mark: Mark, file: IO[bytes], is_own: bool) -> bool:
        if mark.read.size > size_of(file) or not fits_edges(mark.read, file):
            return False
        now = self._clock()
        if is_own and mark.key in self._checked_at and size_of(file) > mark.size_seen:
            affordable = (now - self._checked_at[mark.key]) * _RECHECKED_BYTES_A_MILLISECOND
            if mark.read.size > _ALWAYS_RECHECKED + affordable:
                return True
        if fits := fits_whole(mark.read, file):
            self._checked_at[mark.key] = now
        else:
            self._checked_at.pop(mark.key, None)
        return fits

    def _remove(self, key: str) -> None:
        if mark := self._by_key.pop(key, None):
            _unlist(self._by_opening, mark.read.opening, key)
            sizes = self._sizes_by_head[head := mark.read.heads[-1]]
            del sizes[bisect_left(sizes, mark.read.size)]
            if not sizes:
                del self._sizes_by_head[head]
            _unlist(self._by_origin, mark.origin, key)
            if self._newest_by_inode.get(mark.inode) == key:
                del self._newest_by_inode[mark.inode]


def _taken_over(mark: Mark, found: Found, pattern: str, key: str) -> Mark:
    if key != mark.key:
        has_grown = mark.has_grown and mark.origin == found.origin
        mark = replace(mark, key=key, inode=found.stamp.inode, size_seen=0, has_grown=has_grown)
    return replace(mark, pattern=pattern, origin=found.origin)


def _unlist(index: dict[Any, set[str]], under: object, key: str) -> None:
    index[under].discard(key)
    if not index[under]:
        del index[under]


def _new_key() -> str:
    return secrets.token_hex(8)
