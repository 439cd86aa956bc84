"""Reads one file on from its mark, as far as its rows are whole."""

from collections.abc import Iterator
from typing import IO

from msgspec.structs import replace

from monitor.clock import MINUTE, SECOND
from monitor.config import Config
from monitor.domain.positions import Mark
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.files.position import Position, size_of
from monitor.inputs.files.reader import FileReader, Reading
from monitor.inputs.follow.fingerprint import extended, fits_edges, head_of

# How long a last line without its break must be left alone. In a log it may be half written.
_EXPORT_PATIENCE = 5 * SECOND
_LOG_PATIENCE = 10 * MINUTE
_WRITE_BUFFER = 4096


class Truncated(Exception):
    """The file was emptied or rewritten while it was being read."""


class Tail:
    def __init__(
        self, file: IO[bytes], path: str, mark: Mark, reading: Reading, config: Config
    ) -> None:
        self._file, self._size = file, size_of(file)
        self._head = head_of(file, self._size)
        has_grown = mark.has_grown or 0 < mark.size_seen < self._size
        self.mark = replace(mark, size_seen=self._size, has_grown=has_grown, finished=None)
        self.reader = FileReader(file, reading, config, path, mark.day_first)
        self.patience = _LOG_PATIENCE

    @property
    def is_at_end(self) -> bool:
        return self.mark.read.size == self._size

    def chunks(self, can_grow: bool, idle: int) -> Iterator[RawRows]:
        """With each chunk, `mark` moves past it. Afterwards, `patience` is for what is left."""
        yield from self._read(not can_grow or self.reader.seems_whole(idle >= _LOG_PATIENCE))
        # Only now is it known where the last row begins, since a cell may hold line breaks.
        may_be_a_log = self.mark.has_grown or self._size % _WRITE_BUFFER == 0
        if self.is_at_end or may_be_a_log or self.reader.cut_could_matter(self.mark.read.size):
            return
        self.patience = _EXPORT_PATIENCE
        if idle >= self.patience:
            yield from self._read(finished=True)

    def _read(self, finished: bool) -> Iterator[RawRows]:
        start = Position(self.mark.read.size, self.mark.line) if self.mark.read.size else None
        for raw, position in self.reader.rows(start, finished):
            read = extended(self.mark.read, self._file, position.offset)
            if not self._is_intact():
                raise Truncated
            self.mark = replace(self.mark, read=read, line=position.line)
            yield raw

    def _is_intact(self) -> bool:
        return (
            size_of(self._file) >= self._size
            and head_of(self._file, self._size) == self._head
            and fits_edges(self.mark.read, self._file)
        )
