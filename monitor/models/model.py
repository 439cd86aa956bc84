"""Keeps everything that is derived for one model in step with the ledger's rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.config import Config
from monitor.domain.arrays import select
from monitor.domain.cells import POSITIVE, WAITING
from monitor.domain.grid import score_grid
from monitor.domain.model_key import ModelKey
from monitor.domain.scores import FindBaselineFile
from monitor.ledger import outcomes
from monitor.ledger.delta import Changes
from monitor.ledger.ledger import Ledger
from monitor.ledger.row_set import RowSet
from monitor.logs import log
from monitor.models.alarm.watch import Watch
from monitor.models.baseline import MINIMUM_PER_CLASS, Archive, Baseline
from monitor.models.counts import ScoreCounts
from monitor.models.span import Span
from monitor.models.state import ModelState
from monitor.models.windows import Windows


@dataclass(frozen=True)
class ModelContext:
    """What all of an engine's models share."""

    config: Config
    baseline_file: FindBaselineFile
    ledger: Ledger
    archive: Archive
    live: bool
    # How many engines share the model's traffic, and so its minimums and its false alarms.
    partitions: int


class Model:
    """Built afresh for each configuration. Spans start empty, and count when they are viewed."""

    def __init__(self, key: ModelKey, state: ModelState, context: ModelContext) -> None:
        self.key, self.state, self.context = key, state, context
        ledger, settings = context.ledger, context.config.model(key.name)
        self.code, self.settings = ledger.state.models.codes[key], settings
        grid = score_grid(settings.score_range, settings.exported_thresholds)
        empty = ScoreCounts(grid, settings.operating_threshold, settings.segments)
        self.windows = Windows(ledger, self.code, state, empty, context.config.timezone)
        self.baseline = Baseline(
            state.baseline,
            Span(ledger, self.code, empty.emptied()),
            context.archive,
            context.baseline_file(key),
            math.ceil(MINIMUM_PER_CLASS / context.partitions),
        )
        alarms = context.partitions * len(settings.classes or [key])
        self.watch = Watch(state.alarm, settings.alerts, context.live, alarms)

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
                model=self.key.name,
            )
        self.state.score_range = scale
        if (age := self.settings.labels.assume_negative_after) is not None:
            self.state.assume_after = int(age)

    def assume_negatives(self, now: int) -> None:
        if (age := self.state.assume_after) is not None:
            self.state.assumed_through = max(self.state.assumed_through, now - age)

    def note_predictions(self, rows: RowSet, now: int) -> None:
        state = self.state
        flagged = int(np.count_nonzero(rows.flagged_at(state.threshold)))
        state.predictions[0] += len(rows) - flagged
        state.predictions[1] += flagged
        state.first_time = min(state.first_time, int(rows.time.min()))
        state.latest_arrival = now
        self.baseline.note_predictions(rows.time)
        if (weightless := rows.state == outcomes.UNWEIGHTED).any():
            times = rows.time[weightless & (rows.flagged_at(state.threshold))]
            state.latest_weightless_flag = int(times.max(initial=state.latest_weightless_flag))
            rows = rows.where(~weightless)
        for span in self._spans():
            span.count(rows, 1)
        self.watch.note_predictions(rows, state.threshold, now)

    def note_labels(self, changes: Changes, now: int) -> None:
        state, rows = self.state, self.context.ledger.rows
        label, label_time = outcomes.state_of(changes.outcome), outcomes.time_of(changes.outcome)
        after = RowSet(rows, changes.row, label, rows["time"].take(changes.row))
        before = RowSet(rows, changes.row, changes.before, after.time)
        for span in self._spans():
            span.count(before, -1)
            span.count(after, 1)
        self.watch.note_labels(after, changes, state.threshold, now)
        flagged = after.flagged_at(state.threshold)
        state.misses += int(np.count_nonzero(~flagged & (label == POSITIVE)))
        state.misses -= int(np.count_nonzero(~flagged & (changes.before == POSITIVE)))
        state.latest_label = max(state.latest_label, int(label_time.max()))
        first = select(changes.before >= WAITING)
        cell = 2 * flagged.view(np.uint8) + label
        state.waits.add(label_time[first], changes.wait[first], cell[first], now)

    def drop_through(self, time: int) -> None:
        for span in self._spans():
            span.drop_through(time)
        self.state.latest_misses.drop_through(self.context.ledger.rows, time)

    def _spans(self) -> list[Span[Any]]:
        return [*self.windows.spans(), self.baseline.span]
