"""Which files a source covers: those that its pattern matches, and what rotation made of them."""

import glob
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from monitor.sources.marks import Mark, Stamp

# Hidden files, Excel's lock files, and downloads under way.
_NOT_DATA = re.compile(r"^[.~]|\.(tmp|part|partial|crdownload|crc|swp)$|^_SUCCESS$", re.IGNORECASE)
_ROTATED = re.compile(r"(.+?)[.-]\d[\d_-]*(?:\.gz)?")


@dataclass(frozen=True)
class Found:
    stamp: Stamp
    # The path that the pattern matched, which a rotated file no longer has.
    origin: str
    only_if_begun: bool = False


def list_files(pattern: str, marks: Iterable[Mark]) -> dict[str, Found]:
    """By path, oldest first, so that a later export's corrections come later."""
    pattern = f"{glob.escape(pattern)}/*" if Path(pattern).is_dir() else pattern
    found = {
        path: Found(stamp, path)
        for path in glob.iglob(pattern, recursive=True)  # noqa: PTH207 (it may be absolute)
        if not _NOT_DATA.search(Path(path).name) and (stamp := _stamp(path))
    }
    by_folder = defaultdict[Path, list[Mark]](list)
    for mark in marks:
        by_folder[Path(mark.path).parent].append(mark)
    known = {Path(path) for path in found}
    for folder, own in by_folder.items():
        found |= {path: each for path, each in _rotated(folder, own) if Path(path) not in known}
    return dict(sorted(found.items(), key=lambda item: (item[1].stamp[2], item[0])))


def _rotated(folder: Path, marks: list[Mark]) -> Iterator[tuple[str, Found]]:
    """Files that were renamed, or rotated since the monitor first read there."""
    by_inode = {mark.inode: mark for mark in marks}
    by_name = {Path(mark.path).name: mark for mark in marks}
    since = min(mark.created for mark in marks)
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            name = _ROTATED.fullmatch(entry.name)
            original = by_name.get(name[1]) if name else None
            mark = original or by_inode.get(entry.inode())
            if mark and not _NOT_DATA.search(entry.name) and (stamp := _stamp(entry.path)):
                # An inode's number is reused, so by itself it proves nothing.
                yield entry.path, Found(stamp, mark.path, not original or stamp[2] < since)


def _stamp(path: str) -> Stamp | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return (status.st_ino, status.st_size, status.st_mtime_ns) if is_file else None
