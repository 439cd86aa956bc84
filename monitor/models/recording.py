"""Counts a model's new predictions and labels into its histories."""

import numpy as np

from monitor.domain.arrays import Array, select
from monitor.domain.cells import FN, POSITIVE, WAITING, cell_of
from monitor.ledger import outcomes
from monitor.ledger.delta import Changes
from monitor.ledger.row_set import RowSet
from monitor.models.history import (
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

# Segments have many values, so their history takes this many steps as one, to stay small.
SEGMENT_STRIDE = 3
_STRIDE_BUCKET = np.arange(len(AGES))
_STRIDE_BUCKET[1 : WAIT_EDGES.searchsorted(SEGMENT_STRIDE)] = WAIT_EDGES.searchsorted(
    SEGMENT_STRIDE
)


def record_predictions(state: ModelState, rows: RowSet, segments: tuple[str, ...]) -> None:
    history = state.history
    cohort, cell = rows.time // history.step, cell_of(rows.served, WAITING)
    bucket = (rows.state == outcomes.UNWEIGHTED) * WEIGHTLESS
    history.add(key_of(cohort, 0, bucket, cell))
    state.alarms.note_news(int(cohort.min()) * history.step)
    for name in segments:
        own = state.segment_histories.setdefault(name, History(history.step))
        own.add(key_of(_strided(cohort), rows.segment(name), 0, cell))


def record_labels(
    state: ModelState, rows: RowSet, changes: Changes, segments: tuple[str, ...], now: int
) -> None:
    history, step = state.history, state.history.step
    cohort, bucket = rows.time // step, wait_bucket(changes.wait, step)
    known, weight = rows.time + np.maximum(changes.wait, 0), rows.unusual_weights
    cell, values = cell_of(rows.served, rows.state), {name: rows.segment(name) for name in segments}

    def count(wanted: Array | slice, cell: Array, sign: int) -> None:
        weights, cohorts = None if weight is None else weight[wanted], cohort[wanted]
        history.add(key_of(cohorts, 0, bucket[wanted], cell), sign, weights)
        if values:
            # Misses keep their own cohort, so that an alarm's evidence can count them exactly.
            cohorts = np.where(cell == FN, cohorts, _strided(cohorts))
            buckets = _STRIDE_BUCKET.take(bucket[wanted])
        for name, value in values.items():
            own = state.segment_histories.setdefault(name, History(step))
            own.add(key_of(cohorts, value[wanted], buckets, cell), sign, weights)

    count(slice(None), cell, 1)
    if len(undone := np.flatnonzero(changes.before <= POSITIVE)):
        count(undone, cell_of(rows.served[undone], changes.before[undone]), -1)
    history.add(key_of(known // step, 0, KNOWN, cell))
    history.add_counts(RECEIVED, now // step, np.bincount(cell))
    state.alarms.note_news(int(known.min()))
    state.longest_wait = max(state.longest_wait, int(changes.wait.max()))
    label_time = outcomes.time_of(changes.outcome)
    state.latest_label = max(state.latest_label, int(label_time.max()))
    known = np.maximum(known, label_time)
    for number, latest in enumerate(state.last_few_known):
        if len(own_times := known[select(cell == number)]):
            times = np.partition(np.append(latest, own_times), len(own_times))
            latest[:] = times[len(own_times) :]


def _strided(cohort: Array) -> Array:
    return np.asarray(cohort // SEGMENT_STRIDE * SEGMENT_STRIDE)
