"""What a model's windows are compared with: a file of scores, or its own first predictions.

Rows stay in the ledger while their labels can change. Their raw scores then move to an archive,
so that the baseline can answer for any threshold that is configured later.
"""

import dataclasses
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from msgspec import Struct, field

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.domain.arrays import Array
from monitor.domain.cells import CELL_COUNT, CELLS, NEGATIVE, POSITIVE, WAITING, is_flagged
from monitor.domain.events import UNIT_WEIGHT, Coded
from monitor.domain.ratios import Ratios, Withheld
from monitor.domain.scores import BaselineFile, Scores
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.segments import Segments, by_value, sum_segments
from monitor.models.windows.span import Span

MINIMUM_PER_CLASS = 200
_MOST_ROWS_UNFINISHED = 500_000_000


class _Counted:
    """Scores that are outside the ledger, and so go by their segment values' names."""

    def __init__(self, counts: ScoreCounts) -> None:
        self.counts, self.segments = counts.emptied(), Segments()

    def add(self, scores: Scores) -> None:
        weight = np.full(len(scores.score), UNIT_WEIGHT) if scores.weight is None else scores.weight
        threshold = self.counts.threshold
        flagged = (
            scores.flagged
            if isinstance(threshold, str)
            else is_flagged(scores.score, threshold, self.counts.flags_low)
        )
        cell = self.counts.add_scores(scores.score, scores.state, flagged, weight)
        for name, column in scores.segments.items():
            table = np.zeros((len(column.names), *CELLS), np.int64)
            np.add.at(table.reshape(-1, CELL_COUNT), (column.codes, cell), weight)
            self.segments = sum_segments([self.segments, {name: by_value(column.names, table)}])


# Whether the counts of the predictions after one time, and through another, are in doubt.
Doubted = Callable[[int, int, ScoreCounts, Segments], object]


class Archive(Protocol):
    def put_scores(self, name: str, part: int, scores: Scores) -> None: ...

    def get_scores(self, name: str, part: int) -> Scores: ...


def _new_name() -> str:
    return secrets.token_hex(8)


class BaselineState(Struct):
    reset_at: int = LONG_AGO
    first: int = FAR_AHEAD
    last: int | None = None
    archive_name: str = field(default_factory=_new_name)
    archived_parts: int = 0
    earlier_rows: int = 0
    # A reset sets the configured file aside until its contents change.
    file_set_aside: str | None = None


@dataclass(frozen=True)
class BaselineView:
    counts: ScoreCounts
    ready: bool
    from_file: bool = False
    first: int | None = None
    # While it is being learned, the earliest that it can end.
    last: int | None = None
    segments: Segments = dataclasses.field(default_factory=dict)

    @property
    def withheld(self) -> Withheld:
        if not self.ready:
            return Withheld.EVERYTHING
        return unfair.withheld if (unfair := self.counts.unfairness) else Withheld.NOTHING

    @property
    def ratios(self) -> Ratios:
        return Ratios(self.counts.operating_cells, self.withheld)


class Baseline:
    def __init__(
        self,
        state: BaselineState,
        span: Span[ScoreCounts],
        archive: Archive,
        file: BaselineFile | None,
        minimum: int,
    ) -> None:
        self._state, self.span, self._archive, self._minimum = state, span, archive, minimum
        counts = span.counts
        self._archived = _Counted(counts)
        for part in range(state.archived_parts):
            self._archived.add(archive.get_scores(state.archive_name, part))
        self._from_file: _Counted | None = None
        if file and file.digest != state.file_set_aside:
            self._from_file = _Counted(counts)
            for scores in file.parts:
                self._from_file.add(scores)

    def note_predictions(self, time: Array) -> None:
        state = self._state
        earlier = time[(time > state.reset_at) & (time < state.first)]
        if len(earlier) and not state.archived_parts:
            state.earlier_rows += len(earlier)
            # Older history starts a finished baseline again, but a few stragglers do not.
            if state.last is None or state.earlier_rows >= self._minimum // 2:
                state.first, state.last, state.earlier_rows = int(earlier.min()), None, 0

    def can_close(self, now: int, period: int) -> bool:
        state = self._state
        return not self._from_file and state.last is None and now >= state.first + period - 1

    def leave_out(self, start: int, end: int, period: int, forgotten_through: int) -> None:
        """Begin after some predictions that lost labels, if its period would hold any."""
        if start - period < self._state.first < end:
            self._begin_again(max(end, forgotten_through + 1))

    def close_if_complete(
        self, settled: int, period: int, assumed_through: int, is_doubted: Doubted
    ) -> None:
        """Fix its end, once its period has settled and it holds enough of both labels."""
        if not self.can_close(settled, period):
            return
        due = self._state.first + period - 1
        # Count no further than is needed: a backfill may have settled far past the period.
        for through in (min(settled, max(due, self.span.through)), settled):
            self.span.move(self._state.first - 1, through, assumed_through)
            if self._is_large_enough():
                counts = self.span.counts
                if is_doubted(self.span.after, through, counts, self.span.named(counts.segments)):
                    return
                self._state.last = max(due, self._time_of_minimum(assumed_through))
                return

    def view(self, settled: int, period: int, assumed_through: int) -> BaselineView:
        if self._from_file:
            return BaselineView(
                self._from_file.counts, True, from_file=True, segments=self._from_file.segments
            )
        state = self._state
        if state.first == FAR_AHEAD:
            return BaselineView(self._archived.counts, ready=False)
        due = state.first + period - 1
        self.span.move(
            state.first - 1, settled if state.last is None else state.last, assumed_through
        )
        return BaselineView(
            self._archived.counts.plus(self.span.counts),
            ready=state.last is not None and settled >= state.last,
            first=state.first,
            last=due if state.last is None else state.last,
            segments=sum_segments(
                [self._archived.segments, self.span.named(self.span.counts.segments)]
            ),
        )

    def archive_through(self, time: int, assumed_through: int) -> list[Scores]:
        """Store the rows that the ledger is about to forget. They count once `keep` is called."""
        state, parts = self._state, list[Scores]()
        last = time if state.last is None else min(time, state.last)
        if self._from_file:
            return parts
        for stored in self.span.scan([(state.first - 1, last)]):
            held = stored.assuming(assumed_through)
            weight = held.weight if (held.weight != UNIT_WEIGHT).any() else None
            segments = {}
            for name in self.span.counts.segments:
                # Only these rows' values, so that no other is kept here after it is erased.
                used, codes = np.unique(held.segment(name), return_inverse=True)
                names = self.span.value_names(name)
                segments[name] = Coded([names[n] for n in used.tolist()], codes.astype(np.uint16))
            scores = Scores(held.score, held.state.astype(np.uint8), held.served, weight, segments)
            self._archive.put_scores(state.archive_name, state.archived_parts + len(parts), scores)
            parts.append(scores)
        return parts

    def keep(self, parts: list[Scores], forgotten_through: int, period: int) -> None:
        state = self._state
        for scores in parts:
            self._archived.add(scores)
        state.archived_parts += len(parts)
        rows = (self._archived.counts.rows + self.span.counts.rows).sum(axis=0)
        is_hopeless = not rows[:WAITING].all() or rows.sum() > _MOST_ROWS_UNFINISHED
        if is_hopeless and state.last is None and forgotten_through >= state.first + period:
            # Otherwise, a model that never gets both labels would archive all its rows for good.
            self._begin_again(forgotten_through + 1)
        if self._from_file and not state.archived_parts and state.first <= forgotten_through:
            # Should the file be taken out of the configuration, learn from what is still held.
            state.first, state.last = forgotten_through + 1, None

    def _begin_again(self, first: int) -> None:
        state, self._archived = self._state, _Counted(self.span.counts)
        state.first, state.archive_name, state.archived_parts = first, _new_name(), 0

    def _is_large_enough(self) -> bool:
        rows = (self._archived.counts.rows + self.span.counts.rows).sum(axis=0)
        return bool(min(rows[NEGATIVE], rows[POSITIVE]) >= self._minimum)

    def _time_of_minimum(self, assumed_through: int) -> int:
        """The time of the prediction that brought the rarer class up to the minimum."""
        wanted = self._minimum - self._archived.counts.rows.sum(axis=0)
        earliest = {label: np.zeros(0, np.int64) for label in (NEGATIVE, POSITIVE)}
        for stored in self.span.scan([(self.span.after, self.span.through)]):
            held = stored.assuming(assumed_through)
            for label, times in earliest.items():
                merged = np.concatenate([times, held.time[held.state == label]])
                earliest[label] = np.sort(merged)[: max(wanted[label], 0)]
        return max(int(times.max(initial=self.span.after)) for times in earliest.values())
