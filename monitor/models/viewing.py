"""Copies a model's counts into a view. Nothing here changes what is stored."""

from collections.abc import Sequence

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.models.model import Model
from monitor.models.segments import Segments
from monitor.models.settling import Settling, settle
from monitor.models.views import ModelView, WindowView

EVERYTHING = "all"


def view_windows(
    model: Model, now: int, names: Sequence[str] | None = None, detailed: bool = False
) -> ModelView:
    """The named windows that the model has, or all of them."""
    settling = settle(model, now)
    cut_short = settling.provisional and settling.delay_source == "horizon" and settling.time < now
    windows = windows_through(model, settling.time, cut_short, names, detailed)
    return _view(model, now, settling, windows, int(model.settings.baseline.period), detailed)


def view_everything(model: Model, now: int, timed: bool) -> ModelView:
    """One window over every row. Without times, row order stands for time."""
    settling, count = settle(model, now), model.windows.count
    if not timed:
        settling = Settling(now, 0, "configured", settling.provisional, settling.too_few_misses)
    has_both = settling.time < now and settling.delay_source != "horizon"
    window = WindowView(
        *count(EVERYTHING, LONG_AGO, now),
        model.windows.periods(FAR_AHEAD, now) if timed else {},
        holds_unsettled=settling.time < now,
        cut_short=False,
        may_omit_flags=model.state.latest_weightless_flag > LONG_AGO,
        settled_counts=count("settled", LONG_AGO, settling.time)[0] if has_both else None,
    )
    period = int(model.settings.baseline.period) if timed else 0
    return _view(model, now, settling, {EVERYTHING: window}, period, True)


def windows_through(
    model: Model,
    time: int,
    cut_short: bool,
    names: Sequence[str] | None = None,
    detailed: bool = False,
) -> dict[str, WindowView]:
    """The windows that end at a time, with every label that is held now."""
    return {
        str(window): WindowView(
            *model.windows.count(str(window), time - window, time),
            model.windows.periods(window, time) if detailed else {},
            holds_unsettled=False,
            cut_short=cut_short,
            may_omit_flags=model.state.latest_weightless_flag > time - window,
        )
        for window in model.settings.windows
        if names is None or str(window) in names
    }


def _view(
    model: Model,
    now: int,
    settling: Settling,
    windows: dict[str, WindowView],
    period: int,
    detailed: bool,
) -> ModelView:
    state, settings = model.state, model.settings
    lengths, main = settings.windows, settings.main_length
    latest = int(model.context.ledger.state.models.latest[model.code])

    def count_segments(name: str, after: int, through: int) -> Segments:
        return model.windows.count(name, after, through)[1] if settings.segments else {}

    return ModelView(
        model.key,
        settings,
        (state.predictions[0], state.predictions[1]),
        None if state.latest_label == LONG_AGO else state.latest_label,
        settling,
        model.baseline.view(settling.time, period, state.assumed_through),
        windows,
        model.watch.view(count_segments if detailed else None, max(lengths), now),
        early=model.watch.early(now, main, settling.delay) if windows else None,
        latest=model.windows.latest(now, main) if windows else None,
        active=latest > settling.time - max(lengths) or state.latest_arrival > now - min(lengths),
    )
