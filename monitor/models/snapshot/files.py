"""One window over every row of some files. Its ratios leave out rows that would bias them."""

from dataclasses import replace

import numpy as np

from monitor.clock import LONG_AGO
from monitor.domain.cells import CELLS, FN, POSITIVE, TP, WAITING
from monitor.domain.periods import chart_length
from monitor.models.history.history import WAIT_EDGES, Entries
from monitor.models.labels.delay import settle
from monitor.models.labels.labelling import Labelling
from monitor.models.labels.withholding import Lacking
from monitor.models.model import Model
from monitor.models.snapshot.build import under_a_floor, view_of, view_window, windows_through
from monitor.models.snapshot.types import ModelView
from monitor.models.state import FEW_LABELS

EVERYTHING = "all"


def view_everything(model: Model, now: int) -> ModelView:
    settling, labelling = settle(model, now), model.labelling(now)
    judged, settled_through = settling, settling.time if settling.time < now else None
    # Labels without times show no delay, even if those of the last rows cannot have waited.
    lacks_times = settling.too_few_misses and labelling.entries.total(FN) >= FEW_LABELS
    if settling.delay_source == "horizon" or lacks_times:
        # No more labels will come to show the delay, so the rows are judged by what they show now.
        judged = replace(settling, provisional=False, too_few_misses=False)
        if settled_through is not None or lacks_times:
            is_biased, horizon = (
                _lacks_slow_labels(labelling),
                model.settings.labels.shortest_horizon,
            )
            settled_through = now - horizon if is_biased else None
            # The horizon cannot stand in for a delay that is seen to be longer.
            older = labelling.entries.between(0, (now - horizon) // labelling.step)
            is_slower = (settling.learned or 0) > horizon or _thins_out(older)
            judged = replace(judged, provisional=is_biased and is_slower)
    whole, settled = view_window(model, judged, now, EVERYTHING, LONG_AGO, now), None
    if settled_through is not None:
        settled = view_window(model, judged, now, "settled", LONG_AGO, settled_through)
        if not settled.counts.rows.any():
            settled = replace(settled, doubts=[Lacking.SETTLED_ROWS])
    first, is_timed = model.state.first_time, not model.context.untimed_rows
    last = int(model.context.ledger.state.models.latest[model.code])
    length = chart_length(last - first, int(whole.counts.rows[:, POSITIVE].sum()), is_timed)
    days, chart = model.windows.days_and_chart(length, now, is_timed)
    window = replace(
        whole,
        doubts=(settled or whole).doubts,
        periods=days,
        chart=chart,
        holds_unsettled=settling.time < now,
        settled=settled,
    )
    latest = windows_through(model, settling, now, settling.time, under_a_floor(model))
    return view_of(model, now, settling, {EVERYTHING: window}, {EVERYTHING: window} | latest)


def _lacks_slow_labels(labelling: Labelling) -> bool:
    """Whether misses take twice as long as hits, or the last rows clearly have fewer labels."""
    entries, triangle = labelling.entries, labelling.triangle
    misses, hits = (triangle.age_at(cell, 1 / 2) for cell in (FN, TP))
    is_slower = entries.unlabelled()[0] and misses > 2 * max(hits, WAIT_EDGES[0])
    return bool(is_slower) or _thins_out(entries)


def _thins_out(entries: Entries) -> bool:
    """Whether, on either side, the latest tenth of the predictions lacks clearly more labels."""
    if not len(entries.cohort):
        return False
    first, last = int(entries.cohort[0]), int(entries.cohort[-1]) + 1
    parts = (
        entries.between(first, (first + last) // 2),
        entries.between(last - (last - first + 9) // 10, last),
    )
    made = np.array([np.maximum(each.by_cell.reshape(CELLS)[:, WAITING], 1) for each in parts])
    lacking = np.array([each.unlabelled() for each in parts])
    pooled = lacking.sum(axis=0) / made.sum(axis=0)
    chance = np.sqrt(pooled * (1 - pooled) * (1 / made).sum(axis=0))
    return bool((np.diff(lacking / made, axis=0) > 3 * chance).any())
