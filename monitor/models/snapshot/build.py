"""Copies a model's counts into a view. Nothing here changes what is stored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.clock import LONG_AGO
from monitor.domain.cells import CELLS, FN, POSITIVE, TN, WAITING, WAITING_UNFLAGGED
from monitor.domain.periods import chart_length
from monitor.models.history.history import Entries
from monitor.models.labels.delay import misses_lag
from monitor.models.labels.nowcast import Early, early_estimates
from monitor.models.labels.settling import Settling, baseline_period, settle
from monitor.models.labels.silence import arrivals_of
from monitor.models.labels.withholding import Doubt, doubt_about
from monitor.models.model import Model
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.models.state import FEW_LABELS
from monitor.models.windows.counts import ScoreCounts

EVERYTHING = "all"
# The delay leaves 5% of misses to come, and is itself learned a little short.
_LATE_SHARE = 0.07
_DOUBTS_OF_THE_DELAY = (Doubt.DELAY_UNKNOWN, Doubt.TOO_FEW_MISSES, Doubt.HORIZON_OUTRUN)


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
    view = _view(model, now, settling, windows)
    if not detailed:
        return view
    wanted = [model.settings.main_window, *_under_a_floor(model)]
    lacking = [name for name in wanted if name not in windows]
    found = windows | windows_through(model, settling, now, settling.time, lacking)
    watched = {name: found[name] for name in wanted}
    return replace(view, watched=watched, arrivals=arrivals_of(model, now))


def _under_a_floor(model: Model) -> list[str]:
    has_floor = model.settings.alerts.recall_floor and not model.context.untimed_rows
    return list(map(str, model.settings.windows)) if has_floor else []


def windows_through(
    model: Model, settling: Settling, now: int, end: int, names: Sequence[str] | None = None
) -> dict[str, WindowView]:
    """The windows that end at a time, with every label that is held now."""
    return {
        str(length): _window(
            model, settling, now, str(length), model.windows.start(length, end), end
        )
        for length in model.settings.windows
        if names is None or str(length) in names
    }


def view_everything(model: Model, now: int) -> ModelView:
    """One window over every row of some files. Its ratios leave out rows that would bias them."""
    settling, entries = settle(model, now), model.labelling(now).entries
    judged, settled_through = settling, settling.time if settling.time < now else None
    # Labels without times show no delay, even if those of the last rows cannot have waited.
    lacks_times = settling.too_few_misses and entries.total(FN) >= FEW_LABELS
    if settling.delay_source == "horizon" or lacks_times:
        # No more labels will come to show the delay, so the rows are judged by what they show now.
        judged = replace(settling, provisional=False, too_few_misses=False)
        if settled_through is not None or lacks_times:
            is_biased = _labels_thin_out(entries) or (
                entries.unlabelled()[0] and misses_lag(entries)
            )
            horizon = model.settings.labels.horizon
            settled_through = now - horizon if is_biased else None
            # The horizon cannot stand in for a delay that is seen to be longer.
            is_slower = (model.labelling(now).learned_delay or 0) > horizon
            judged = replace(judged, provisional=bool(is_biased) and is_slower)
    whole, settled = _window(model, judged, now, EVERYTHING, LONG_AGO, now), None
    if settled_through is not None:
        settled = _window(model, judged, now, "settled", LONG_AGO, settled_through)
        if not settled.counts.rows.any():
            settled = replace(settled, doubt=Doubt.NOTHING_SETTLED)
    first, is_timed = model.state.first_time, not model.context.untimed_rows
    last = int(model.context.ledger.state.models.latest[model.code])
    length = chart_length(last - first, int(whole.counts.rows[:, POSITIVE].sum()), is_timed)
    days, chart = model.windows.days_and_chart(length, now, is_timed)
    window = replace(
        whole,
        doubt=(settled or whole).doubt,
        periods=days,
        chart=chart,
        holds_unsettled=settling.time < now,
        settled=settled,
    )
    latest = windows_through(model, settling, now, settling.time, _under_a_floor(model))
    view = _view(model, now, settling, {EVERYTHING: window})
    return replace(view, watched=view.windows | latest)


def _labels_thin_out(entries: Entries) -> bool:
    """Whether, on either side, the latest tenth of the predictions lacks clearly more labels."""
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


def _window(
    model: Model, settling: Settling, now: int, name: str, after: int, through: int
) -> WindowView:
    counts, segments = model.windows.count(name, after, through)
    _, misses, waiting = counts.operating_cells[0].tolist()
    could_hold = np.inf if model.state.assume_after is not None else waiting / max(misses, 1)
    late_share = min(_LATE_SHARE, could_hold) if settling.delay else 0
    doubt = doubt_about(model, settling, now, after, through, counts, segments)
    tallies = model.windows.tallies(name, after, through)
    return WindowView(counts, segments, doubt, late_share, tallies, (after, through))


def _view(model: Model, now: int, settling: Settling, windows: dict[str, WindowView]) -> ModelView:
    state, lengths, labelling = model.state, model.settings.windows, model.labelling(now)
    latest_row = int(model.context.ledger.state.models.latest[model.code])
    latest = model.windows.latest(now, model.settings.main_length) if windows else None
    ever = labelling.entries.by_cell
    return ModelView(
        model.key,
        model.settings,
        (state.predictions[0] + state.left_out[0], state.predictions[1] + state.left_out[1]),
        None if state.latest_label == LONG_AGO else state.latest_label,
        settling,
        frozenset(labelling.stalled),
        bool(ever[TN] + ever[FN] or not ever[WAITING_UNFLAGGED]),
        model.baseline.view(settling.time, baseline_period(model, now), state.assumed_through),
        windows,
        model.alarms.view(),
        early=_early(model, settling, now, latest) if latest else None,
        latest=latest,
        active=latest_row > settling.time - max(lengths)
        or state.latest_arrival > now - min(lengths),
        timezone=model.context.config.timezone,
    )


def _early(model: Model, settling: Settling, now: int, latest: ScoreCounts) -> Early | None:
    labelling, step, length = (
        model.labelling(now),
        model.state.history.step,
        model.settings.main_length,
    )
    doubt = doubt_about(model, settling, now, now - length, now, latest, {})
    if model.context.untimed_rows or doubt not in (None, *_DOUBTS_OF_THE_DELAY):
        return None
    # The share of labels that is due can be told only once the slow ones have been seen to come.
    delay = (
        min(settling.delay, labelling.learned_delay or 0)
        if settling.delay_source == "learned"
        else settling.delay
    )
    has_seen_slow = now - labelling.began > delay and now - labelling.loaded_through > delay / 2
    knows_delay = (
        settling.delay_source != "horizon"
        and not settling.too_few_misses
        and not settling.outruns_horizon
    )
    last = min(now, labelling.delivered_through) // step - 1
    inputs = last, delay if knows_delay and has_seen_slow else None
    if model.early[0] != (model.alarms.revision, inputs):
        # The cohorts that an outage touched would teach the wrong waits.
        reach = labelling.learned_delay or 0
        past = (*labelling.outages, *labelling.backlogs)
        touched = [((each.start - reach) // step, each.end // step) for each in past if each.end]
        touched += [(each.first, each.stop) for each in labelling.shortfalls]
        found = early_estimates(labelling.entries.without(touched), step, last, length, inputs[1])
        if found and model.state.assume_after is not None:
            # Most false positives get no label, so the labels so far say nothing of precision.
            found = replace(found, precision=None) if found.recall else None
        model.early = (model.alarms.revision, inputs), found
    return model.early[1]
