"""Each version of a model, beside those that served with it or the one before."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.domain.cells import FN, FP, STATES, WAITING, WAITING_FLAGGED
from monitor.domain.events import VERSION
from monitor.models.history.history import Entries
from monitor.models.labels.labelling import Labelling
from monitor.models.labels.nowcast import Estimate, estimate_among
from monitor.models.model import Model

VERSIONS_SHOWN = 50
# Recall, and precision.
Estimates = tuple[Estimate | None, Estimate | None]


@dataclass(frozen=True)
class VersionView:
    name: str
    first: int
    last: int
    predictions: int
    flagged: int
    estimates: Estimates
    # The versions that it is set against, and whether they served at the same time.
    against: list[str]
    is_beside: bool
    # Its own and theirs, over the times that are compared.
    ours: Estimates
    theirs: Estimates


def view_versions(model: Model, labelling: Labelling) -> list[VersionView]:
    """The latest, oldest first."""
    if not (history := model.state.segment_histories.get(VERSION)):
        return []
    entries, names = history.entries(), model.context.ledger.value_names(VERSION)
    made = entries.take((entries.cell % STATES == WAITING) & (entries.rows > 0))
    codes, starts = np.unique(made.value, return_index=True)
    in_order = [code for code in codes[starts.argsort()].tolist() if names[code]]

    def estimates(rows: Entries) -> Estimates:
        assumes = model.state.assume_after is not None
        return estimate_among(labelling, rows, FN, assumes), estimate_among(
            labelling, rows, FP, assumes
        )

    views: list[VersionView] = []
    for code in in_order[-VERSIONS_SHOWN:]:
        cohorts = made.cohort[made.value == code]
        first, stop = int(cohorts[0]), int(cohorts[-1]) + 1
        during = entries.between(first, stop)
        own, others = during.take(during.value == code), during.take(during.value != code)
        shared = np.intersect1d(cohorts, others.cohort)
        # Any release shares an hour with the version that it replaces.
        is_beside = len(shared) > max(2, len(np.unique(cohorts)) / 2)
        ours = whole = estimates(own)
        against, theirs = ([views[-1].name], views[-1].estimates) if views else ([], (None, None))
        if is_beside:
            against = [names[each] for each in np.unique(others.value).tolist() if names[each]]
            ours, theirs = (
                _by_chance_alone(estimates(each.take(np.isin(each.cohort, shared))))
                for each in (own, others)
            )
        traffic, flagged = int(own.by_cell[WAITING::STATES].sum()), own.total(WAITING_FLAGGED)
        times = first * history.step, min(stop * history.step, labelling.now)
        views.append(
            VersionView(
                names[code], *times, traffic, flagged, whole, against, is_beside, ours, theirs
            )
        )
    return views


def _by_chance_alone(found: Estimates) -> Estimates:
    """Versions that serve together have their labels scaled alike, so any error in that cancels."""
    recall, precision = (each and replace(each, doubt=0) for each in found)
    return recall, precision
