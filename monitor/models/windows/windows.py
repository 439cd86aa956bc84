"""A model's counts over ranges of time. They are a cache of the ledger, and are never stored."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from monitor.clock import DAY, LONG_AGO
from monitor.config.values import Window
from monitor.domain.arrays import Array
from monitor.domain.cells import WAITING
from monitor.domain.periods import (
    PERIODS_SHOWN,
    Chart,
    every_nth_day,
    parts_of_days,
    period_length,
    period_starts,
    regroup,
    runs_of_rows,
)
from monitor.ledger.ledger import Ledger
from monitor.models.state import ModelState
from monitor.models.windows.by_count import nth_labelled
from monitor.models.windows.counts import PeriodCounts, ScoreCounts
from monitor.models.windows.segments import Segments
from monitor.models.windows.span import Span
from monitor.models.windows.tallies.tallies import Tables, Tallies, Tally

_EARLIER = 7


class Windows:
    def __init__(
        self,
        ledger: Ledger,
        code: int,
        state: ModelState,
        empty: ScoreCounts,
        timezone: str,
        kinds: Sequence[Tally],
    ) -> None:
        self._ledger, self._code, self._state = ledger, code, state
        self._empty, self._timezone = empty, timezone
        self._kinds = kinds
        self.tally_spans: dict[str, Span[Tallies]] = {}
        self._by_name: dict[str, Span[ScoreCounts]] = {}
        self._by_period: dict[int, Span[PeriodCounts]] = {}
        self._unsettled = Span(ledger, code, empty.plus(empty))
        self._earlier = Span(ledger, code, empty.plus(empty))

    def count(self, name: str, after: int, through: int) -> tuple[ScoreCounts, Segments]:
        """A name that is asked for again counts only the rows that its edges have passed."""
        if name not in self._by_name:
            self._by_name[name] = Span(self._ledger, self._code, self._empty.emptied())
        span = self._by_name[name]
        span.move(after, through, self._state.assumed_through)
        return span.counts.plus(self._empty), span.named(span.counts.segments)

    def tallies(self, name: str, after: int, through: int) -> Tables:
        if not self._kinds:
            return {}
        if name not in self.tally_spans:
            self.tally_spans[name] = Span(self._ledger, self._code, Tallies(self._kinds))
        self.tally_spans[name].move(after, through, self._state.assumed_through)
        return dict(self.tally_spans[name].counts.tables)

    def start(self, window: Window, through: int) -> int:
        """The time after which it begins. By count, it holds every row if too few have labels."""
        if not window.labels:
            return through - window
        state, span = self._state, self._by_name.get(str(window))
        oldest = min(max(self._ledger.state.forgotten_through, state.first_time - 1), through)
        # From where it began last time, only the difference has to be looked for.
        after = max(span.after, oldest) if span and span.after < through else through
        held = self.count(str(window), after, through)[0].rows[:, :WAITING].sum()
        find = partial(nth_labelled, self._ledger, self._code, state.assumed_through, after)
        surplus = int(held) - window.labels
        first = find(through, surplus + 1) if surplus >= 0 else find(oldest, -surplus)
        return oldest if first is None else first - 1

    def latest(self, now: int, length: int) -> ScoreCounts:
        """A window that ends now, for what can be told without labels."""
        self._unsettled.move(now - length, now, self._state.assumed_through)
        return self._unsettled.counts.plus(self._empty)

    def earlier(self, through: int, length: int) -> ScoreCounts:
        """Several such windows that end at a time, to set the latest against."""
        self._earlier.move(through - _EARLIER * length, through, self._state.assumed_through)
        return self._earlier.counts

    def periods(self, window: int, through: int) -> dict[int, Array]:
        """Cells by the start of each period that led up to a window's end."""
        length = period_length(window)
        starts = period_starts(length, self._timezone)
        if length not in self._by_period:
            counts = PeriodCounts(starts, self._empty.threshold, self._empty.flags_low)
            self._by_period[length] = Span(self._ledger, self._code, counts)
        earliest = max(through - max(PERIODS_SHOWN * length, window), DAY)
        after = int(starts(earliest, earliest)[0]) - 1
        self._by_period[length].move(after, through, self._state.assumed_through)
        return dict(sorted(self._by_period[length].counts.cells.items()))

    def days_and_chart(
        self, length: int, through: int, timed: bool
    ) -> tuple[dict[int, Array], Chart]:
        """Every row, by day and in periods of a length, from one pass. Rows alone have no days."""
        starts = parts_of_days(min(length, DAY), self._timezone) if timed else runs_of_rows(length)
        counts = PeriodCounts(starts, self._empty.threshold, self._empty.flags_low)
        span = Span(self._ledger, self._code, counts)
        span.move(LONG_AGO, through, self._state.assumed_through)
        parts = dict(sorted(span.counts.cells.items()))
        if not timed:
            return {}, Chart(length, parts)
        days = regroup(parts, period_starts(DAY, self._timezone))
        # Dates with no time of day would leave all but one part of each day empty.
        if len(parts) == len(days):
            length = max(length, DAY)
            parts = regroup(days, every_nth_day(length // DAY, self._timezone))
        return days, Chart(length, parts)

    def spans(self) -> Iterator[Span[Any]]:
        yield from self._by_name.values()
        yield from self._by_period.values()
        yield from self.tally_spans.values()
        yield from (self._unsettled, self._earlier)
