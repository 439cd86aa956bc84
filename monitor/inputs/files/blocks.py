"""Reads a whole file as checked events, with a large text file's blocks on several cores."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from monitor.domain.arrays import narrowed
from monitor.domain.batch import Batch
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.files.position import Position
from monitor.inputs.files.reader import FileReader
from monitor.inputs.files.text import TextTable

PROBLEMS_KEPT = 20
_WORTH_FORKING = 8


@dataclass(frozen=True)
class Block:
    batch: Batch
    fields: set[str]
    rejected: int
    # The first few, by line.
    problems: list[tuple[int, str]]
    end: Position

    def moved_down(self, lines: int) -> "Block":
        problems = [(line + lines, problem) for line, problem in self.problems]
        return replace(self, problems=problems, end=replace(self.end, line=self.end.line + lines))


def read_blocks(reader: FileReader, now: int) -> Iterator[Block]:
    """The blocks are the same on any number of cores."""

    def blocks_from(start: Position | None) -> Iterator[Block]:
        for raw, end in reader.rows(start):
            yield _block(reader.decoder.decode(raw, now), raw, end)

    blocks = blocks_from(None)
    if not (first := next(blocks, None)):
        return
    yield first
    position, table = first.end, reader.table
    starts = table.likely_block_starts(position.offset) if isinstance(table, TextTable) else []
    if len(starts) >= _WORTH_FORKING:
        from monitor.inputs.files.forked import forked_map, worker_count

        if (workers := worker_count()) > 1:
            with forked_map(lambda at: next(blocks_from(Position(at, 0))), starts, workers) as read:
                for start, block in zip(starts, read, strict=False):
                    # The guess fails when a line break turns out to lie within a quoted cell.
                    if start != position.offset:
                        break
                    yield (block := block.moved_down(position.line))
                    position = block.end
            blocks = blocks_from(position)
    yield from blocks


def _block(batch: Batch, raw: RawRows, end: Position) -> Block:
    """Slimmed down, since it may go through a pipe and then wait in memory."""
    events = batch.events
    # Only a positive's id is ever shown again.
    ids = {n: events.id_of(n) for n in np.flatnonzero(events.label == 1).tolist()}
    events = replace(
        events,
        id_of=defaultdict(str, ids).__getitem__,
        model=events.model and events.model.narrowed(),
        segments={name: column.narrowed() for name, column in events.segments.items()},
    )
    return Block(
        Batch(batch.kind, events, narrowed(batch.rows)),
        set(raw.columns),
        batch.rejected_by_reason().total(),
        [(raw.line_of(row), problem) for row, problem in islice(batch.errors(), PROBLEMS_KEPT)],
        end,
    )
