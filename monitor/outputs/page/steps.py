"""What the segment tables need to follow the slider."""

from collections.abc import Sequence

from msgspec import Struct

from monitor.domain.cells import NEGATIVE, POSITIVE
from monitor.domain.model_key import ModelKey
from monitor.engine.engine import Engine
from monitor.models.snapshot.segment_steps import segment_steps
from monitor.models.snapshot.types import Snapshot
from monitor.models.windows.segments import Segments
from monitor.report.schema import Amount, Report
from monitor.report.tables import cases


class Steps(Struct):
    key: ModelKey
    thresholds: Sequence[float]
    # By field and value: the negatives, then the positives, that lie between the thresholds.
    cases: dict[str, dict[str, tuple[list[Amount], list[Amount]]]]


def steps_of(key: ModelKey, thresholds: Sequence[float], tables: Segments) -> Steps:
    found = {
        field: {v: (cases(t[:, NEGATIVE]), cases(t[:, POSITIVE])) for v, t in values.items()}
        for field, values in tables.items()
    }
    return Steps(key, thresholds, found)


def saved_steps(engine: Engine, totals: Snapshot, report: Report) -> list[Steps]:
    """At every step of each curve, since a saved page cannot ask for one."""
    curves = {key: each.curve.threshold for key, each in report.each_class()}
    models, found = {each.key: each for each in engine.models.configured()}, []
    for view in (each for each in totals.models if each.settings.segments):
        (window,), key = view.windows.values(), view.key
        tables = segment_steps(models[key], curves[key], *(window.settled or window).covers)
        found.append(steps_of(key, curves[key], tables))
    return found
