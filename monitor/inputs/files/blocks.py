"""Reads a whole file as checked events, with a large text file's blocks on several cores."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from monitor.domain.arrays import Array, narrowed
from monitor.domain.batch import Batch
from monitor.domain.events import NO_LABEL
from monitor.forked import shared_map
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
    # The first few, by row.
    problems: list[tuple[int, str]]
    # Each row's line. A number is the first row's, where each of the others is on the next line.
    lines: Array | int
    end: Position
    warning: str | None

    def line_of(self, row: int) -> int:
        return self.lines + row if isinstance(self.lines, int) else int(self.lines[row])

    def moved_down(self, lines: int) -> "Block":
        end = replace(self.end, line=self.end.line + lines)
        return replace(self, lines=self.lines + lines, end=end)


def read_blocks(
    reader: FileReader, now: int, cores: int, warn: Callable[[str], object]
) -> Iterator[Block]:
    """The blocks are the same on any number of cores."""

    def blocks_from(start: Position | None) -> Iterator[Block]:
        line = (start or reader.table.start).line
        for raw, end in reader.rows(start):
            yield _block(reader.decoder.decode(raw, now), raw, line, end, reader.warning)
            line = end.line

    blocks = blocks_from(None)
    if not (first := next(blocks, None)):
        return
    yield first
    position, table = first.end, reader.table
    starts = table.likely_block_starts(position.offset) if isinstance(table, TextTable) else []
    if cores > 1 and len(starts) >= _WORTH_FORKING:

        def block_at(offset: int) -> tuple[Block, int]:
            """With the line that it was taken to start on, which a worker cannot know."""
            return next(blocks_from(Position(offset, position.line))), position.line

        with closing(shared_map(block_at, starts, cores, warn)) as read:
            for start in starts:
                # The guess fails when a line break turns out to lie within a quoted cell.
                if start != position.offset:
                    break
                block, line = next(read)
                yield (block := block.moved_down(position.line - line))
                position = block.end
        blocks = blocks_from(position)
    yield from blocks


def _block(
    batch: Batch, raw: RawRows, first_line: int, end: Position, warning: str | None
) -> Block:
    """Slimmed down, since it may go through a pipe and then wait in memory."""
    events = batch.events
    # Only a positive's id is ever shown again, and the first as an example.
    shown = [0, *np.flatnonzero(events.label == 1).tolist()] if len(events) else []
    ids = zip(shown, map(events.id_of, shown), strict=True)
    lines: Array | int = first_line
    if end.line - first_line != raw.size:
        lines = np.fromiter(map(raw.line_of, range(raw.size)), np.int64)
    events = replace(
        events,
        id_of=defaultdict(str, ids).__getitem__,
        model=events.model and events.model.narrowed(),
        scope=events.scope if (events.label != NO_LABEL).any() else None,
        segments={name: column.narrowed() for name, column in events.segments.items()},
    )
    return Block(
        Batch(batch.kind, events, narrowed(batch.rows), unknown_labels=batch.unknown_labels),
        set(raw.columns),
        batch.rejected_by_reason().total(),
        list(islice(batch.errors(), PROBLEMS_KEPT)),
        lines,
        end,
        warning,
    )
