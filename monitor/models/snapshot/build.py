"""Copies a model's counts into a view. Nothing here changes what is stored."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from monitor.clock import LONG_AGO
from monitor.domain.cells import CELL_COUNT, FN, FP, STATES, TN, WAITING, WAITING_UNFLAGGED
from monitor.domain.events import VERSION
from monitor.domain.ratios import Withheld
from monitor.models.alarm.scores import Shift, shift_of
from monitor.models.labels.delay import Settling, baseline_period, settle
from monitor.models.labels.fairness import Unfair
from monitor.models.labels.nowcast import nowcast
from monitor.models.labels.silence import silence_of
from monitor.models.labels.withholding import doubts_about, withheld_by
from monitor.models.model import Model
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.models.snapshot.versions import view_versions
from monitor.models.windows.counts import ScoreCounts

# The delay leaves 5% of misses to come, and is itself learned a little short.
_LATE_SHARE = 0.07
# The latest predictions are all unfair in these ways, until their labels are in.
_BY_COVERAGE = {Unfair.ONLY_POSITIVES, Unfair.ONLY_MISSES, Unfair.SKEWED}


def view_windows(
    model: Model, now: int, names: Sequence[str] | None = None, detailed: bool = False
) -> ModelView:
    """The named windows that the model has, or all of them."""
    settling = settle(model, now)
    windows = windows_through(model, settling, now, settling.time, names)
    for length in model.settings.windows if detailed else ():
        if window := windows.get(str(length)):
            windows[str(length)] = replace(
                window, periods=model.windows.periods(length, settling.time)
            )
    wanted = [model.settings.main_window, *under_a_floor(model)]
    lacking = [name for name in wanted if name not in windows]
    found = windows | windows_through(model, settling, now, settling.time, lacking)
    watched = {name: found[name] for name in wanted}
    return view_of(model, now, settling, windows, watched)


def under_a_floor(model: Model) -> list[str]:
    has_floor = model.settings.alerts.recall_floor and not model.context.untimed_rows
    return list(map(str, model.settings.windows)) if has_floor else []


def windows_through(
    model: Model, settling: Settling, now: int, end: int, names: Sequence[str] | None = None
) -> dict[str, WindowView]:
    """The windows that end at a time, with every label that is held now."""
    return {
        str(length): view_window(
            model, settling, now, str(length), model.windows.start(length, end), end
        )
        for length in model.settings.windows
        if names is None or str(length) in names
    }


def view_window(
    model: Model, settling: Settling, now: int, name: str, after: int, through: int
) -> WindowView:
    counts, segments = model.windows.count(name, after, through)
    _, misses, waiting = counts.operating_cells[0].tolist()
    could_hold = np.inf if model.state.assume_after is not None else waiting / max(misses, 1)
    late_share = min(_LATE_SHARE, could_hold) if settling.delay else 0
    doubts = doubts_about(model, settling, now, after, through, counts, segments)
    tallies = model.windows.tallies(name, after, through)
    return WindowView(counts, segments, doubts, late_share, tallies, (after, through))


def view_of(
    model: Model,
    now: int,
    settling: Settling,
    windows: dict[str, WindowView],
    watched: dict[str, WindowView],
) -> ModelView:
    state, lengths, labelling = model.state, model.settings.windows, model.labelling(now)
    ledger, length = model.context.ledger.state, model.settings.main_length
    latest, ever = model.windows.latest(now, length), labelling.entries.by_cell
    doubts = {
        *(
            doubts_about(model, settling, now, now - length, now, latest, {})
            if model.context.live
            else ()
        ),
    } - _BY_COVERAGE
    doubts |= {*next(iter(watched.values())).doubts}
    unfair = withheld_by(doubts & {*Unfair})
    # An estimate judges the other doubts itself, over its own predictions.
    no_estimate = withheld_by(
        doubts & {Unfair.NOTHING_UNFLAGGED, Unfair.VALUE_UNLABELLED, Unfair.AUDIT_ASSUMED}
    )
    recall, precision = (
        None
        if model.context.untimed_rows or ratio in no_estimate
        else model.estimates.get(
            error,
            labelling,
            partial(nowcast, labelling, error, length, state.assume_after is not None),
        )
        for ratio, error in ((Withheld.RECALL, FN), (Withheld.PRECISION, FP))
    )
    watched_since = int(ledger.watched_since[model.code])
    return ModelView(
        model.key,
        model.settings,
        (state.predictions[0] + state.left_out[0], state.predictions[1] + state.left_out[1]),
        ever * (np.arange(CELL_COUNT) % STATES != WAITING),
        None if state.latest_label == LONG_AGO else state.latest_label,
        settling,
        labelling.stalled,
        bool(ever[TN] + ever[FN] or not ever[WAITING_UNFLAGGED]),
        model.baseline.view(settling.time, baseline_period(model, now), state.assumed_through),
        windows,
        model.alarms.view(unfair),
        recall,
        precision,
        latest,
        active=int(ledger.models.latest[model.code]) > settling.time - max(lengths)
        or state.latest_arrival > now - min(lengths),
        timezone=model.context.config.timezone,
        is_timed=not model.context.untimed_rows,
        watched=watched,
        versions=model.estimates.get(VERSION, labelling, partial(view_versions, model, labelling)),
        thresholds=state.thresholds.copy(),
        scores_shift=_shift(model, now, latest) if model.context.live else None,
        silence=silence_of(state.history, state.latest_arrival, watched_since, now)
        if model.context.live
        else None,
    )


def _shift(model: Model, now: int, latest: ScoreCounts) -> Shift | None:
    length = model.settings.main_length
    return shift_of(latest, model.windows.earlier((now - length) // length * length, length))
