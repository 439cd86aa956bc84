"""Reads whole files of predictions and labels, as batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol

from monitor.clock import wall_clock
from monitor.config import Config
from monitor.domain.batch import Batch
from monitor.errors import InputError
from monitor.inputs.decode.selection import segment_key
from monitor.inputs.files.blocks import Block, read_blocks
from monitor.inputs.files.folders import files_in
from monitor.inputs.files.position import size_of
from monitor.inputs.files.reader import FileReader, Reading, display_name
from monitor.inputs.files.roles import describe_roles
from monitor.inputs.files.table import explained, open_plain


class Observer(Protocol):
    def show(self, task: str, done: float) -> None: ...

    def note_problems(self, name: str, count: int, problems: Iterable[tuple[int, str]]) -> None: ...

    def note_roles(self, name: str, roles: str) -> None: ...


class WholeFiles:
    def __init__(
        self, paths: Sequence[str], reading: Reading, config: Config, observer: Observer
    ) -> None:
        self._paths, self._reading, self._config, self._observer = paths, reading, config, observer
        # The keys of the columns that any row had, and the names of the last file's.
        self.seen, self.names = set[str](), list[str]()
        self.first_id: str | None = None

    def batches(self) -> Iterator[tuple[Batch, Callable[[Batch], None]]]:
        """Each comes with a way to list the rows that the join goes on to reject."""
        for path in self._paths:
            for each in files_in(path):
                yield from self._read(each)

    def _read(self, path: str) -> Iterator[tuple[Batch, Callable[[Batch], None]]]:
        name, seen, observer = display_name(path), set[str](), self._observer
        with explained(name), open_plain(path) as file:
            reader = FileReader(file, self._reading, self._config, path)
            for block in read_blocks(reader, wall_clock()):
                observer.show(f"Reading {name}", block.end.offset / size_of(file))
                self._note(name, block, block.rejected, block.problems)
                seen |= block.fields
                if self.first_id is None and len(block.batch.events):
                    self.first_id = str(block.batch.events.id_of(0))
                yield block.batch, partial(self._note_rejected, name, block)
        self.seen |= seen
        self.names = reader.table.names or self.names
        if reader.table.names and seen:
            observer.note_roles(name, describe_roles(reader.columns, seen))
        if self._reading.kind == "prediction" and seen:
            for segment in self._config.segments:
                if segment_key(segment) not in seen:
                    raise InputError(
                        f"{name}: no row has the segment field {segment!r}; check its spelling"
                    )

    def _note_rejected(self, name: str, block: Block, batch: Batch) -> None:
        self._note(name, block, batch.rejected_by_reason().total(), batch.errors())

    def _note(self, name: str, block: Block, count: int, by_row: Iterable[tuple[int, str]]) -> None:
        problems = ((block.line_of(row), problem) for row, problem in by_row)
        self._observer.note_problems(name, count, problems)
