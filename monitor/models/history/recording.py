"""Counts a model's new predictions and labels into its histories."""

from collections.abc import Callable

import numpy as np

from monitor.domain.arrays import Array, Selection, select
from monitor.domain.cells import FN, POSITIVE, WAITING, cell_of
from monitor.domain.events import VERSION
from monitor.ledger import outcomes
from monitor.ledger.delta import Changes
from monitor.ledger.row_set import RowSet
from monitor.models.history.history import (
    AGES,
    KNOWN,
    RECEIVED,
    WAIT_EDGES,
    WEIGHTLESS,
    History,
    key_of,
    wait_bucket,
)
from monitor.models.state import ModelState

_Change = Callable[[History, Array, Array | None], None]

# Segments have many values, so their history takes this many steps as one, to stay small.
SEGMENT_STRIDE = 3
_STRIDE_BUCKET = np.arange(len(AGES))
_STRIDE_BUCKET[1 : WAIT_EDGES.searchsorted(SEGMENT_STRIDE)] = WAIT_EDGES.searchsorted(
    SEGMENT_STRIDE
)
_STRIDE_BUCKET[WEIGHTLESS] = 0


def record_predictions(state: ModelState, rows: RowSet, segments: tuple[str, ...]) -> None:
    history = state.history
    cohort, cell = rows.time // history.step, cell_of(rows.served, WAITING)
    is_weightless = rows.state == outcomes.UNWEIGHTED
    bucket = is_weightless * WEIGHTLESS if is_weightless.any() else 0
    history.add(key_of(cohort, 0, bucket, cell))
    state.alarms.note_news(int(cohort.min()) * history.step)
    for name in segments:
        own = state.segment_histories.setdefault(name, History(history.step))
        own.add(_segment_key(name, cohort, rows.segment(name), bucket, cell))


def record_labels(
    state: ModelState, rows: RowSet, changes: Changes, segments: tuple[str, ...], now: int
) -> None:
    history, step = state.history, state.history.step
    cohort, bucket = rows.time // step, wait_bucket(changes.wait, step)
    known, weight = rows.time + np.maximum(changes.wait, 0), rows.unusual_weights
    values = {name: rows.segment(name) for name in segments}

    def count(wanted: Selection, label: Array, change: _Change) -> None:
        cell, weights = cell_of(rows.served[wanted], label[wanted]), None
        if not len(cell):
            return
        if weight is not None:
            weights = weight[wanted]
        change(history, key_of(cohort[wanted], 0, bucket[wanted], cell), weights)
        for name, value in values.items():
            own = state.segment_histories.setdefault(name, History(step))
            change(
                own,
                _segment_key(name, cohort[wanted], value[wanted], bucket[wanted], cell),
                weights,
            )

    has_label = rows.state <= POSITIVE
    count(given := select(has_label), rows.state, History.add)
    count((has_label & (changes.before <= POSITIVE)).nonzero()[0], changes.before, History.subtract)
    count(retracted := (~has_label).nonzero()[0], changes.before, History.take_back)
    state.alarms.note_news(int(rows.time[retracted].min(initial=known.min())))
    # A retraction is no sign that labels are coming.
    if has_label.any():
        cell, label_time = cell_of(rows.served, rows.state), outcomes.time_of(changes.outcome)
        _note_arrivals(state, cell[given], known[given], label_time[given], now)
        state.longest_wait = max(state.longest_wait, int(changes.wait[given].max()))


def record_erasure(state: ModelState, rows: RowSet) -> None:
    """The rows are in their stored states, with any of weight 0."""
    history, step = state.history, state.history.step
    label_time = outcomes.time_of(rows.rows["outcome"].take(rows.address))
    cohort, wait = rows.time // step, wait_bucket(np.maximum(label_time - rows.time, 0), step)
    waiting, cell = cell_of(rows.served, WAITING), cell_of(rows.served, rows.state)
    labelled = (rows.state <= POSITIVE) & (rows.weight > 0)
    weightless = (rows.weight == 0) * WEIGHTLESS
    history.take_back(key_of(cohort, 0, weightless, waiting))
    history.take_back(key_of(cohort, 0, wait, cell)[labelled], rows.weight[labelled])
    for name, own in state.segment_histories.items():
        value = rows.segment(name)
        own.take_back(_segment_key(name, cohort, value, weightless, waiting))
        own.take_back(
            _segment_key(name, cohort, value, wait, cell)[labelled], rows.weight[labelled]
        )
    state.alarms.note_news(int(rows.time.min()))


def _note_arrivals(
    state: ModelState, cell: Array, known: Array, label_time: Array, now: int
) -> None:
    history = state.history
    history.add(key_of(known // history.step, 0, KNOWN, cell))
    history.add_counts(RECEIVED, now // history.step, np.bincount(cell))
    state.latest_label = max(state.latest_label, int(label_time.max()))


def _segment_key(name: str, cohort: Array, value: Array, bucket: Array | int, cell: Array) -> Array:
    if name == VERSION:
        # Few versions serve at a time, so their history is small as it is.
        return key_of(cohort, value, bucket, cell)
    # Misses keep their own cohort, so that an alarm's evidence can count them exactly.
    cohort = np.where(cell == FN, cohort, _strided(cohort))
    return key_of(cohort, value, _STRIDE_BUCKET.take(bucket), cell)


def _strided(cohort: Array) -> Array:
    return np.asarray(cohort // SEGMENT_STRIDE * SEGMENT_STRIDE)
