"""When predictions or labels have been silent for too long."""

from monitor.clock import DAY, HOUR, MINUTE
from monitor.models.snapshot.types import ModelView
from monitor.report import concerns as c

_LONGEST_WINDOW_WAITED = 7 * DAY
_LATE_NIGHTLY_BATCH = 30 * HOUR


def silences(model: ModelView) -> dict[c.Concern, tuple[int, int]]:
    """How long each has lasted, and how long it may: a window, and twice the model's habit."""
    if not (silence := model.silence):
        return {}
    window = min(*model.settings.windows, _LONGEST_WINDOW_WAITED)
    horizon = model.settings.labels.shortest_horizon
    for_labels = max(min(max(window, _LATE_NIGHTLY_BATCH), horizon), 2 * silence.labels_pause)
    if model.latest_label is None:
        for_labels = max(for_labels, min(model.settling.delay, horizon))
    return {
        c.PREDICTIONS_STOPPED: (
            silence.now - silence.last_prediction,
            max(window, 15 * MINUTE, 2 * silence.predictions_pause),
        ),
        c.LABELS_STOPPED: (
            max(silence.now - (silence.unlabelled_since or silence.now), 0),
            for_labels,
        ),
    }


def what_stopped(model: ModelView) -> c.Concern | None:
    """Without predictions, no labels are to be expected."""
    return next((kind for kind, (length, most) in silences(model).items() if length > most), None)


def has_just_left(model: ModelView) -> bool:
    """A model's windows can empty before its silence is told, so that is shown for a day."""
    length, most = silences(model).get(c.PREDICTIONS_STOPPED, (0, 0))
    return most < length <= most + DAY
