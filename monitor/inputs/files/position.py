import os
import sys
from dataclasses import dataclass
from typing import IO


@dataclass(frozen=True)
class Position:
    """Where reading goes on: the bytes that the rows so far depend on, and the next line."""

    offset: int
    line: int


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    if sys.platform == "win32":
        file.seek(offset)
        return file.read(size)
    # This leaves the file's own offset alone, which forked readers share.
    return os.pread(file.fileno(), size, offset)


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
