"""Which files a source covers: those that its pattern matches, and what rotation made of them."""

import glob
import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from monitor.domain.positions import Stamp
from monitor.inputs.files.folders import is_data

_ROTATION_SUFFIX = re.compile(r"(?:[.-]\d[\d_-]*)?(?:\.gz)?")


@dataclass(frozen=True)
class Found:
    path: str
    stamp: Stamp
    # The name that the file had before any rotation.
    origin: str
    only_if_begun: bool = False

    @property
    def is_rotated(self) -> bool:
        return self.path != self.origin


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns)


def list_files(
    pattern: str, first_seen: Mapping[str, int], origins: Mapping[int, str]
) -> list[Found]:
    """Oldest first, so that a later export's corrections come later.

    For the files read so far, `first_seen` goes by origin, and `origins` by inode.
    """
    matched = dict(_matching(pattern))
    found = {
        path: Found(path, stamp, _rotated_from(path, matched, first_seen) or path)
        for path, stamp in matched.items()
    }
    for path, inode in _neighbours(first_seen):
        if path in found:
            continue
        by_name = _rotated_from(path, first_seen)
        if (origin := by_name or origins.get(inode)) and (stamp := _stamp_if_data(path)):
            # An inode's number is reused, so by itself it proves nothing.
            is_new = by_name and stamp.changed > first_seen[origin]
            found[path] = Found(path, stamp, origin, only_if_begun=not is_new)
    return sorted(
        found.values(), key=lambda each: (each.stamp.changed, not each.is_rotated, each.path)
    )


def _matching(pattern: str) -> Iterator[tuple[str, Stamp]]:
    # A folder's name stands for the files in it.
    for each in (pattern,) if "*" in Path(pattern).name else (pattern, f"{pattern}/*"):
        for path in glob.iglob(each, recursive=True):  # noqa: PTH207 (it may be absolute)
            if stamp := _stamp_if_data(path):
                yield str(Path(path)), stamp
            elif "=" in Path(path).name and "**" not in pattern:
                # A folder such as model=a is a part of its parent's table.
                yield from _matching(f"{glob.escape(path)}/*")


def _neighbours(paths: Mapping[str, object]) -> Iterator[tuple[str, int]]:
    for folder in {Path(path).parent for path in paths}:
        with suppress(OSError), os.scandir(folder) as entries:
            yield from ((str(folder / entry.name), entry.inode()) for entry in entries)


def _rotated_from(path: str, *known: Mapping[str, object]) -> str | None:
    """As app.log.1 and app.log-20260305.gz come from app.log."""
    for mark in re.finditer(r"[.-](?=[^/]*$)", path):
        name = path[: mark.start()]
        if any(name in each for each in known) and _ROTATION_SUFFIX.fullmatch(path, mark.start()):
            return name
    return None


def _stamp_if_data(path: str) -> Stamp | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return stamp_of(status) if stat.S_ISREG(status.st_mode) and is_data(Path(path).name) else None
