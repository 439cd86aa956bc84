"""Reads whole files of predictions and labels, as batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from monitor.clock import wall_clock
from monitor.config import Config
from monitor.config.schema import Kind
from monitor.domain.batch import Batch
from monitor.errors import InputError
from monitor.inputs.files.blocks import read_blocks
from monitor.inputs.files.position import size_of
from monitor.inputs.files.reader import FileReader, Reading, display_name
from monitor.inputs.files.table import explained, open_plain


class Observer(Protocol):
    def show(self, task: str, done: float) -> None: ...

    def note_problems(self, name: str, count: int, problems: Iterable[tuple[int, str]]) -> None: ...


def read_files(
    config: Config, predictions: Sequence[str], labels: Sequence[str], observer: Observer
) -> Iterator[Batch]:
    inputs: list[tuple[Kind, Sequence[str]]] = [("prediction", predictions), ("label", labels)]
    for kind, paths in inputs:
        for path in paths:
            yield from _read(path, Reading(kind, ids_optional=not labels), config, observer)


def _read(path: str, reading: Reading, config: Config, observer: Observer) -> Iterator[Batch]:
    name, seen = display_name(path), set[str]()
    with explained(name), open_plain(path) as file:
        for block in read_blocks(FileReader(file, reading, config), wall_clock()):
            observer.show(f"Reading {name}", block.end.offset / size_of(file))
            observer.note_problems(name, block.rejected, block.problems)
            seen |= block.fields
            yield block.batch
    if reading.kind == "prediction" and seen:
        for segment in set(config.segments) - seen:
            raise InputError(
                f"{name}: no row has the segment field {segment!r}; check its spelling"
            )
