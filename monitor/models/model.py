"""Keeps everything that is derived for one model in step with the ledger's rows."""

import math
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any

import numpy as np

from monitor.clock import DAY, FAR_AHEAD, HOUR, LONG_AGO
from monitor.config import Config, ModelSettings
from monitor.domain.arrays import Array
from monitor.domain.events import VERSION
from monitor.domain.grid import score_grid
from monitor.domain.model_key import ModelKey
from monitor.domain.scores import FindBaselineFile
from monitor.ledger import outcomes
from monitor.ledger.delta import Changes
from monitor.ledger.ledger import Ledger
from monitor.ledger.row_set import RowSet
from monitor.logs import log
from monitor.models.alarm.alarms import Alarms
from monitor.models.history.history import SHORTEST_STEP
from monitor.models.history.recording import record_erasure, record_labels, record_predictions
from monitor.models.labels.labelling import Labelling
from monitor.models.labels.nowcast import Kept
from monitor.models.state import ModelState
from monitor.models.windows.baseline import MINIMUM_PER_CLASS, Archive, Baseline
from monitor.models.windows.by_count import nth_labelled
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.span import Span
from monitor.models.windows.tallies.money import tally_money
from monitor.models.windows.tallies.pairing import Pairing
from monitor.models.windows.tallies.tallies import Tally
from monitor.models.windows.tallies.top_class import tally_top_class
from monitor.models.windows.windows import Windows

_FALSE_ALARMS_IN_A_FILE = 0.05
# So many predictions, with so many distinct scores, should have had an unflagged one among them.
_MANY_PREDICTIONS, _VARIED_SCORES = 100, 3
_COUNTS_FOR_A_ROW = 2000
_STEPS_IN_A_FILE, _FEWEST_ROWS_IN_A_STEP = 4000, 4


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
    # For files without times, how many rows they have. Row n then stands at time n.
    untimed_rows: int = 0

    def settings_of(self, key: ModelKey) -> tuple[object, ...]:
        """All that a model is built from, to tell whether a reload changes it."""
        config, file = self.config, self.baseline_file(key)
        own = config.model(key.name)
        models = own, config.model(own.compare_to or key.name)
        return (
            [getattr(each, name) for each in models for name in ModelSettings.__struct_fields__],
            list(map(str, (*own.windows, own.labels.horizon))),
            (
                config.timezone,
                config.retention,
                config.takes("amount"),
                config.takes("version"),
                self.untimed_rows,
            ),
            file and file.whole_digest,
        )

    def false_alarm_every(self, key: ModelKey) -> int:
        if self.untimed_rows:
            return round(self.untimed_rows / _FALSE_ALARMS_IN_A_FILE)
        return int(self.config.model(key.name).alerts.false_alarm_every)

    def step(self, key: ModelKey) -> int:
        """An hour. A setting under a week speeds the clock up instead, and stands for a year."""
        if self.untimed_rows:
            return max(self.untimed_rows // _STEPS_IN_A_FILE, _FEWEST_ROWS_IN_A_STEP)
        if (every := self.false_alarm_every(key)) >= 7 * DAY:
            return HOUR
        return max(every * HOUR // (365 * DAY), SHORTEST_STEP)


class Model:
    """Built afresh when its settings change. Spans start empty, and count when they are viewed."""

    def __init__(self, key: ModelKey, state: ModelState, context: ModelContext) -> None:
        self.key, self.state, self.context = key, state, context
        ledger, settings = context.ledger, context.config.model(key.name)
        self.code, self.settings = ledger.state.models.codes[key], settings
        grid = score_grid(settings.score_range, settings.exported_thresholds)
        empty = ScoreCounts(
            grid, settings.operating_threshold, settings.segments, settings.flags_low
        )
        self._recorded = (*settings.segments, *[VERSION] * context.config.takes("version"))
        self.pairing, kinds = None, list[Tally]()
        if settings.compare_to and settings.compare_to != key.name:
            self.pairing = Pairing(ledger, context.config, key, settings.compare_to, empty)
            kinds.append(self.pairing.tally)
        if context.config.takes("amount"):
            kinds.append(partial(tally_money, empty))
        if key.class_name in (settings.classes or ()):
            kinds.append(partial(tally_top_class, ledger, key, settings))
        self.windows = Windows(ledger, self.code, state, empty, context.config.timezone, kinds)
        self.baseline = Baseline(
            state.baseline,
            Span(ledger, self.code, empty.emptied()),
            context.archive,
            context.baseline_file(key),
            math.ceil(MINIMUM_PER_CLASS / context.partitions),
        )
        alike = context.partitions * len(settings.classes or [key])
        self.alarms = Alarms(
            state,
            settings,
            ledger,
            context.false_alarm_every(key) * alike,
            not context.untimed_rows,
        )
        self.adopted: tuple[object, ...] | None = None
        self._labelling: Labelling | None = None
        self._rows_unread, self.estimates = 0, Kept()

    def adopt_settings(self, now: int) -> None:
        """Separate from construction, since a journal is replayed under the settings it had."""
        state, scale = self.state, self.settings.score_range
        self.adopted = self.context.settings_of(self.key)
        if state.history.step != (step := self.context.step(self.key)):
            for history in (state.history, *state.segment_histories.values()):
                history.change_step(step)
            state.alarms.final_through = now
        if state.score_range not in ((), scale):
            log.error(
                "score_range changed, but the scores that are held keep their old scale; if the "
                "scale really changed, give the model a new name",
                model=self.key.name,
            )
        state.score_range = scale
        if not isinstance(threshold := self.settings.operating_threshold, str):
            state.note_threshold(now if state.thresholds else LONG_AGO, threshold)
        if (age := self.settings.labels.assume_negative_after) is not None:
            state.assume_after = int(age)
            state.assumed_through = min(state.assumed_through, now - age)

    @property
    def expired_through(self) -> int:
        return int(self.context.ledger.state.expired_through[self.code])

    def labelling(self, now: int) -> Labelling:
        """Worked out again in each step, and once enough rows have come to pay for the work."""
        history, held = self.state.history, self._labelling
        is_stale = self._rows_unread * _COUNTS_FOR_A_ROW > len(history.keys)
        if not held or is_stale or held.now // history.step != now // history.step:
            self._labelling = held = Labelling(
                self.state, now, self.expired_through, self.context.live
            )
            self._rows_unread = 0
        return held

    def flags_everything(self) -> bool:
        """Whether many varied scores have come, and never an unflagged one."""
        (unflagged, flagged), ledger = self.state.predictions, self.context.ledger
        lowest = self.settings.score_range[self.settings.flags_low]
        if unflagged or flagged < _MANY_PREDICTIONS or self.settings.operating_threshold == lowest:
            return False
        first = next(ledger.scan(self.code, [(LONG_AGO, FAR_AHEAD)]), np.zeros(0, np.intp))
        return len(np.unique(ledger.rows["score"].take(first))) >= _VARIED_SCORES

    def assume_negatives(self, now: int) -> None:
        if (age := self.state.assume_after) is not None:
            self.state.assumed_through = max(self.state.assumed_through, now - age)

    def note_predictions(self, rows: RowSet, now: int) -> None:
        state, self._rows_unread = self.state, self._rows_unread + len(rows)
        flagged = int(np.count_nonzero(rows.served))
        state.predictions[0] += len(rows) - flagged
        state.predictions[1] += flagged
        state.first_time = min(state.first_time, int(rows.time.min()))
        state.latest_arrival = now
        self.baseline.note_predictions(rows.time)
        record_predictions(state, rows, self._recorded)
        if self.pairing:
            self.pairing.clear(rows.address)
        self.count(rows.where(rows.state != outcomes.UNWEIGHTED), 1)

    def note_left_out(self, by_side: tuple[int, int], now: int) -> None:
        self.state.left_out = list(map(add, self.state.left_out, by_side))
        self.state.latest_arrival = now

    def note_other_models_rows(self, addresses: Array) -> None:
        """New rows of the model that this one is compared to."""
        assert self.pairing
        waiting = self.pairing.unpaired_with(addresses)
        rows, spans = RowSet.as_stored(self.context.ledger.rows, waiting), self.windows.tally_spans
        for span in spans.values():
            span.count(rows, -1)
        self.pairing.clear(waiting)
        for span in spans.values():
            span.count(rows, 1)

    def note_erasure(self, rows: RowSet) -> None:
        """Given a copy of the rows, which the ledger has blanked."""
        self._labelling = None
        record_erasure(self.state, rows)
        self.state.latest_misses.drop_through(self.context.ledger.rows, LONG_AGO)

    def count(self, rows: RowSet, sign: int) -> None:
        for span in self._spans():
            span.count(rows, sign)

    def note_labels(self, changes: Changes, now: int) -> None:
        rows, self._rows_unread = self.context.ledger.rows, self._rows_unread + len(changes.row)
        time = rows["time"].take(changes.row)
        after = RowSet(rows, changes.row, outcomes.state_of(changes.outcome), time)
        before = RowSet(rows, changes.row, changes.before, time)
        self.count(before, -1)
        self.count(after, 1)
        if self.context.untimed_rows:
            changes.wait = np.zeros_like(changes.wait)
        record_labels(self.state, after, changes, self._recorded, now)

    def oldest_needed(self) -> int:
        """The time after which its windows by count may need rows, however late they settle."""
        most = max(each.labels or 0 for each in self.settings.windows)
        if not most:
            return FAR_AHEAD
        ledger, final = self.context.ledger, self.expired_through
        oldest = min(max(ledger.state.forgotten_through, self.state.first_time - 1), final)
        first = nth_labelled(ledger, self.code, self.state.assumed_through, final, oldest, most)
        return oldest if first is None else first - 1

    def drop_through(self, time: int) -> None:
        for span in self._spans():
            span.drop_through(time)
        self.state.latest_misses.drop_through(self.context.ledger.rows, time)

    def _spans(self) -> list[Span[Any]]:
        return [*self.windows.spans(), self.baseline.span]
