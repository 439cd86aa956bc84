"""What an engine holds, as of its last advance. Nothing here changes what is stored."""

from collections.abc import Callable

from monitor.domain.model_key import ModelKey
from monitor.engine.engine import Engine
from monitor.models.model import Model
from monitor.models.snapshot.cases import Cases
from monitor.models.snapshot.types import ModelView, Snapshot

# Given a model, and the time that its windows may not pass.
Viewer = Callable[[Model, int], ModelView]


def snapshot_of(engine: Engine, view: Viewer, only: str | None = None) -> Snapshot:
    """Of every model, or `only` of the one with that name."""
    views = [view(model, engine.counted_through) for model in engine.models.configured(only)]
    counts, tracked = dict(engine.state.counts), engine.ledger.state.tracked
    unmatched = engine.unmatched_labels() if engine.models.context.live and not only else None
    return Snapshot(engine.now, views, counts, tracked, engine.config.limits, unmatched)


def model_of(engine: Engine, key: ModelKey) -> Model | None:
    return next((each for each in engine.models.configured(key.name) if each.key == key), None)


def cases_of(engine: Engine) -> Cases:
    return Cases(engine.ledger, engine.models.by_code(), engine.config.all_classes)
