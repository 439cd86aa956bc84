"""Everything that is derived for one model: its settled time, windows and baseline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct, field

from monitor.alarm.detector import AlarmState
from monitor.alarm.watch import Watch
from monitor.clock import DAY, FAR_AHEAD, LONG_AGO
from monitor.config import Config
from monitor.config.schema import split_class
from monitor.core import words
from monitor.core.arrays import Array, select
from monitor.core.baseline import MINIMUM_PER_CLASS, Archive, Baseline, BaselineFile, BaselineState
from monitor.core.counts import PeriodCounts, ScoreCounts
from monitor.core.delay import Waits
from monitor.core.delta import Changes
from monitor.core.grid import score_grid
from monitor.core.ledger import Ledger
from monitor.core.misses import LatestMisses
from monitor.core.periods import PERIODS_SHOWN, period_length, period_starts
from monitor.core.sample import Sample
from monitor.core.segments import Segments
from monitor.core.snapshot import ModelView, Settling, WindowView
from monitor.core.span import Span
from monitor.logs import log

EVERYTHING = "all"
FEW_PREDICTIONS = 100
FEW_MISSES = 5


class ModelState(Struct):
    threshold: float
    predictions: list[int] = field(default_factory=lambda: [0, 0])
    score_range: tuple[float, ...] = ()
    misses: int = 0
    first_time: int = FAR_AHEAD
    latest_arrival: int = LONG_AGO
    latest_label: int = LONG_AGO
    latest_weightless_flag: int = LONG_AGO
    # Outlives the setting, which applies to the predictions that came while it was in force.
    assume_after: int | None = None
    assumed_through: int = LONG_AGO
    waits: Waits = field(default_factory=Waits)
    baseline: BaselineState = field(default_factory=BaselineState)
    alarm: AlarmState = field(default_factory=AlarmState)
    latest_misses: LatestMisses = field(default_factory=LatestMisses)


@dataclass(frozen=True)
class Surroundings:
    config: Config
    ledger: Ledger
    archive: Archive
    live: bool
    # How many engines share the model's traffic, and so its minimums and its false alarms.
    partitions: int


class Model:
    """Built afresh for each configuration. Spans start empty, and count when they are viewed."""

    def __init__(
        self, name: str, state: ModelState, around: Surroundings, baseline_file: BaselineFile | None
    ) -> None:
        self.name, self.state, self._ledger = name, state, around.ledger
        self.code = around.ledger.state.models.codes[name]
        self.settings = around.config.model(name)
        self._timezone = around.config.timezone
        self._partitions = around.partitions
        grid = score_grid(self.settings.score_range, self.settings.exported_thresholds)
        threshold = self.settings.operating_threshold
        self._empty = ScoreCounts(grid, threshold, self.settings.segments)
        self._windows: dict[str, Span[ScoreCounts]] = {}
        self._unsettled = Span(self._ledger, self.code, ScoreCounts(grid, threshold))
        self._histories: dict[int, Span[PeriodCounts]] = {}
        counts = self._empty.emptied()
        minimum = math.ceil(MINIMUM_PER_CLASS / around.partitions)
        self.baseline = Baseline(
            state.baseline,
            Span(around.ledger, self.code, counts),
            around.archive,
            baseline_file,
            minimum,
        )
        alarms = around.partitions * len(self.settings.classes or [name])
        self.watch = Watch(state.alarm, self.settings.alerts, around.live, alarms)

    def adopt_settings(self, now: int) -> None:
        """Separate from construction, since a journal is replayed under the settings it had."""
        if self.state.threshold != self.settings.operating_threshold:
            self.state.threshold = self.settings.operating_threshold
            self.state.alarm.restart(now)
        scale = self.settings.score_range
        if self.state.score_range not in ((), scale):
            log.error(
                "score_range changed, but the scores that are held keep their old scale; if the "
                "scale really changed, give the model a new name",
                model=split_class(self.name)[0],
            )
        self.state.score_range = scale
        if (age := self.settings.labels.assume_negative_after) is not None:
            self.state.assume_after = int(age)

    def advance(self, now: int) -> None:
        if (age := self.state.assume_after) is not None:
            self.state.assumed_through = max(self.state.assumed_through, now - age)

    def note_predictions(self, sample: Sample, now: int) -> None:
        state = self.state
        flagged = int(np.count_nonzero(sample.score >= state.threshold))
        state.predictions[0] += len(sample) - flagged
        state.predictions[1] += flagged
        state.first_time = min(state.first_time, int(sample.time.min()))
        state.latest_arrival = now
        self.baseline.note_predictions(sample.time)
        if (weightless := sample.state == words.UNWEIGHTED).any():
            times = sample.time[weightless & (sample.score >= state.threshold)]
            state.latest_weightless_flag = int(times.max(initial=state.latest_weightless_flag))
            sample = sample.where(~weightless)
        for span in self._spans():
            span.count(sample, 1)
        self.watch.note_predictions(sample, state.threshold, now)

    def note_labels(self, changes: Changes, now: int) -> None:
        state, rows = self.state, self._ledger.rows
        label, label_time = words.state_of(changes.word), words.time_of(changes.word)
        after = Sample(rows, changes.row, label, rows["time"].take(changes.row))
        before = Sample(rows, changes.row, changes.before, after.time)
        for span in self._spans():
            span.count(before, -1)
            span.count(after, 1)
        self.watch.note_labels(after, changes, state.threshold, now)
        flagged = after.score >= state.threshold
        state.misses += int(np.count_nonzero(~flagged & (label == words.POSITIVE)))
        state.misses -= int(np.count_nonzero(~flagged & (changes.before == words.POSITIVE)))
        state.latest_label = max(state.latest_label, int(label_time.max()))
        first = select(changes.before >= words.WAITING)
        cell = 2 * flagged.view(np.uint8) + label
        state.waits.add(label_time[first], changes.wait[first], cell[first], now)

    def drop_through(self, time: int) -> None:
        for span in self._spans():
            span.drop_through(time)
        self.state.latest_misses.drop_through(self._ledger.rows, time)

    def settle(self, now: int) -> Settling:
        state, labels = self.state, self.settings.labels
        automatic = labels.delay.fixed is None
        known = state.waits.trusted(now) if automatic else labels.delay.fixed
        source = "horizon" if known is None else "learned" if automatic else "configured"
        delay = max(labels.horizon if known is None else known, labels.assume_negative_after or 0)
        enough = sum(state.predictions) * self._partitions >= FEW_PREDICTIONS
        settled = now
        if enough and (automatic or delay):
            due = max(
                min(state.latest_label, now) - delay,
                int(self._ledger.state.expired_through[self.code]),
            )
            settled = min(
                now,
                self._ledger.oldest(self.code, words.WAITING, due) - 1,
                self._ledger.oldest(self.code, words.ASSUMABLE, max(due, state.assumed_through))
                - 1,
            )
        provisional = automatic and now - state.first_time < labels.horizon
        too_few_misses = provisional and enough and state.misses < FEW_MISSES
        return Settling(settled, int(delay), source, provisional, too_few_misses)

    def view(self, now: int, windows: Sequence[str] | None, history: bool) -> ModelView:
        """The named windows that this model has, or all of them."""
        settling = self.settle(now)
        cut_short = (
            settling.provisional and settling.delay_source == "horizon" and settling.time < now
        )
        views = self.windows_through(settling.time, cut_short, windows, history)
        return self._view(now, settling, views, int(self.settings.baseline.period), history)

    def view_everything(self, now: int, timed: bool) -> ModelView:
        """One window over every row. Without times, row order stands for time."""
        settling = self.settle(now)
        self.watch.replay(now, None if timed else sum(self.state.predictions))
        if not timed:
            settling = Settling(now, 0, "configured", settling.provisional, settling.too_few_misses)
        has_both = settling.time < now and settling.delay_source != "horizon"
        window = WindowView(
            *self._count(EVERYTHING, LONG_AGO, now),
            self._history(FAR_AHEAD, now) if timed else {},
            holds_unsettled=settling.time < now,
            cut_short=False,
            may_omit_flags=self.state.latest_weightless_flag > LONG_AGO,
            settled_counts=self._count("settled", LONG_AGO, settling.time)[0] if has_both else None,
        )
        period = int(self.settings.baseline.period) if timed else 0
        return self._view(now, settling, {EVERYTHING: window}, period, True)

    def windows_through(
        self, time: int, cut_short: bool, names: Sequence[str] | None = None, history: bool = False
    ) -> dict[str, WindowView]:
        """The windows that end at a time, with every label that is held now."""
        return {
            str(window): WindowView(
                *self._count(str(window), time - window, time),
                self._history(window, time) if history else {},
                holds_unsettled=False,
                cut_short=cut_short,
                may_omit_flags=self.state.latest_weightless_flag > time - window,
            )
            for window in self.settings.windows
            if names is None or str(window) in names
        }

    def _view(
        self,
        now: int,
        settling: Settling,
        windows: dict[str, WindowView],
        period: int,
        detailed: bool,
    ) -> ModelView:
        state, lengths = self.state, self.settings.windows
        main = self.settings.main_length
        latest = int(self._ledger.state.models.latest[self.code])
        return ModelView(
            self.name,
            self.settings,
            (state.predictions[0], state.predictions[1]),
            None if state.latest_label == LONG_AGO else state.latest_label,
            settling,
            self.baseline.view(settling.time, period, state.assumed_through),
            windows,
            self.watch.view(self._count_segments if detailed else None, max(lengths), now),
            early=self.watch.early(now, main, settling.delay) if windows else None,
            latest=self._latest(now, main) if windows else None,
            active=latest > settling.time - max(lengths)
            or state.latest_arrival > now - min(lengths),
        )

    def _count(self, name: str, after: int, through: int) -> tuple[ScoreCounts, Segments]:
        if name not in self._windows:
            self._windows[name] = Span(self._ledger, self.code, self._empty.emptied())
        span = self._windows[name]
        span.move(after, through, self.state.assumed_through)
        return span.counts.plus(self._empty), span.named(span.counts.segments)

    def _latest(self, now: int, length: int) -> ScoreCounts:
        """A window that ends now, for what can be told without labels."""
        self._unsettled.move(now - length, now, self.state.assumed_through)
        return self._unsettled.counts.plus(self._empty)

    def _count_segments(self, name: str, after: int, through: int) -> Segments:
        return self._count(name, after, through)[1] if self.settings.segments else {}

    def _history(self, window: int, through: int) -> dict[int, Array]:
        length = period_length(window)
        starts = period_starts(length, self._timezone)
        if length not in self._histories:
            counts = PeriodCounts(starts, self.settings.operating_threshold)
            self._histories[length] = Span(self._ledger, self.code, counts)
        earliest = max(through - max(PERIODS_SHOWN * length, window), DAY)
        after = LONG_AGO if window == FAR_AHEAD else int(starts(earliest, earliest)[0]) - 1
        self._histories[length].move(after, through, self.state.assumed_through)
        return dict(sorted(self._histories[length].counts.cells.items()))

    def _spans(self) -> Iterator[Span[Any]]:
        yield from self._windows.values()
        yield from self._histories.values()
        yield self.baseline.span
        yield self._unsettled
