import os
from dataclasses import dataclass
from typing import IO


@dataclass(frozen=True)
class Position:
    """Where reading goes on: the bytes that the rows so far depend on, and the next line."""

    offset: int
    line: int


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    """Leaves the file's own offset alone, since forked readers share it."""
    return os.pread(file.fileno(), size, offset)


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
