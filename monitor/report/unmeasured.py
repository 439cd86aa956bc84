"""The findings that cannot be tested now. That such a one is not found says nothing good."""

from collections.abc import Iterator

import numpy as np

from monitor.domain.ratios import Ratios
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.report import absence
from monitor.report import concerns as c
from monitor.report.schema import Subject
from monitor.report.silence import what_stopped
from monitor.report.window import drift_parts

_QUIET = "predictions have stopped"


def unmeasured(model: ModelView) -> dict[Subject, str]:
    """Each with its reason. One without a segment stands for every segment's."""
    class_name, found = model.key.class_name, {}
    if what_stopped(model) is c.PREDICTIONS_STOPPED:
        found[Subject(c.LABELS_STOPPED.kind)] = _QUIET
    if not model.active:
        places = [(kind, window) for kind in c.CONCERNS for window in ("", *model.watched)]
        return found | {Subject(kind, class_name, window): _QUIET for kind, window in places}
    return found | {
        Subject(concern.kind, class_name, name): reason
        for name, window in model.watched.items()
        for concern, reason in _in_window(model, window)
    }


def _in_window(model: ModelView, window: WindowView) -> Iterator[tuple[c.Concern, str]]:
    ratios, baseline = Ratios(window.counts.operating_cells, window.withheld), model.baseline
    why = absence.reasons(model, window, ratios)
    if np.isnan(ratios.recall):
        yield from ((each, why["recall"]) for each in (c.BELOW_FLOOR, c.WEIGHTED_BELOW_FLOOR))
        if np.isnan(ratios.precision):
            yield c.COVERAGE_SKEWED, why["recall"]
    elif ratios.recall < (model.settings.alerts.recall_floor or 0):
        yield c.BELOW_FLOOR, "recall is still under the floor, but on too few positives to be sure"
    if np.isnan(ratios.unless_skewed(ratios.recall * ratios.specificity)):
        yield c.RANKING_REVERSED, why["roc_auc"]
    if not baseline.ready:
        yield c.PPV_DRIFT, why["ppv_drift"]
    elif not drift_parts(ratios, baseline.ratios)[0]:
        yield c.PPV_DRIFT, why["precision" if np.isnan(ratios.precision) else "roc_auc"]
