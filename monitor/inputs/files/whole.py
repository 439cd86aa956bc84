"""Reads whole files of predictions and labels, as batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, Protocol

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
from monitor.inputs.files.table import Frame, explained, open_plain

# A file's or a folder's path, or a table in memory.
Input = str | Frame


class Observer(Protocol):
    def show(self, task: str, done: float) -> None: ...

    def note_problems(
        self, name: str, count: int, problems: Iterable[tuple[int, str]], unit: str
    ) -> None: ...

    def note_roles(self, name: str, roles: str) -> None: ...

    def note_warning(self, name: str, warning: str) -> None: ...

    def warn(self, name: str, problem: str) -> None: ...


def name_of(given: Input) -> str:
    return display_name(given) if isinstance(given, str) else given.name


@contextmanager
def _opened(given: Input) -> Iterator[tuple[IO[bytes] | Frame, str, int]]:
    """With its path, which may hold columns, and the size that progress is measured by."""
    if isinstance(given, str):
        with open_plain(given) as file:
            yield file, given, size_of(file)
    else:
        yield given, "", 1


class WholeFiles:
    def __init__(
        self,
        inputs: Sequence[Input],
        reading: Reading,
        config: Config,
        observer: Observer,
        cores: int,
    ) -> None:
        self.inputs, self._reading, self._config = inputs, reading, config
        self._observer, self._cores = observer, cores
        # The keys of the columns that any row had, and the names of the last file's.
        self.seen, self.names = set[str](), list[str]()
        self.first_id: str | None = None

    def batches(self) -> Iterator[tuple[Batch, Callable[[Batch], None]]]:
        """Each comes with a way to list the rows that the join goes on to reject."""
        for given in self.inputs:
            for each in files_in(given) if isinstance(given, str) else [given]:
                yield from self._read(each)

    def _read(self, given: Input) -> Iterator[tuple[Batch, Callable[[Batch], None]]]:
        name, seen, observer = name_of(given), set[str](), self._observer
        with explained(name), _opened(given) as (file, path, size):
            reader = FileReader(file, self._reading, self._config, path)
            for block in read_blocks(
                reader, wall_clock(), self._cores, partial(observer.warn, name)
            ):
                observer.show(f"Reading {name}", block.end.offset / size)
                self._note(given, block, block.rejected, block.problems)
                if block.warning:
                    observer.note_warning(name, block.warning)
                seen |= block.fields
                if self.first_id is None and len(block.batch.events):
                    self.first_id = str(block.batch.events.id_of(0))
                yield block.batch, partial(self._note_rejected, given, block)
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

    def _note_rejected(self, given: Input, block: Block, batch: Batch) -> None:
        self._note(given, block, batch.rejected_by_reason().total(), batch.errors())

    def _note(
        self, given: Input, block: Block, count: int, by_row: Iterable[tuple[int, str]]
    ) -> None:
        problems = ((block.line_of(row), problem) for row, problem in by_row)
        unit = "line" if isinstance(given, str) else "row"
        self._observer.note_problems(name_of(given), count, problems, unit)
