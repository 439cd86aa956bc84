"""Loads `baseline.file` for each model."""

from functools import cache
from typing import Any

import numpy as np
import xxhash
from msgspec.structs import replace

from monitor.config import Config
from monitor.config.schema import split_class
from monitor.core.baseline import BaselineFile, Scores
from monitor.core.events import NO_LABEL, UNIT_WEIGHT
from monitor.errors import ConfigError, InputError
from monitor.files.reader import Reading, read_batches

_ANY_MODEL = ""
_UNREAD = "(unread)"


class BaselineFiles:
    """A file with a model column serves the models that it names; one without serves any."""

    def __init__(self, config: Config) -> None:
        # Ids and times do not matter here, so they cannot be bad.
        fields = replace(config.fields, id=f"{_UNREAD} id", time=f"{_UNREAD} time")
        bare = replace(config, segments=config.all_segments, fields=fields, models={})

        @cache
        def load(
            path: str | None, scores: tuple[float, float], classes: Any
        ) -> dict[str, BaselineFile]:
            return _load(path, replace(bare, score_range=scores, classes=classes))

        try:
            self._shared, *own = (
                load(each.baseline.file, each.score_range, each.classes)
                for each in config.all_settings
            )
            self._own = dict(zip(config.models, own, strict=True))
        except InputError as error:
            raise ConfigError(f"baseline.file: {error}") from None

    def __call__(self, model: str) -> BaselineFile | None:
        name = split_class(model)[0]
        files = self._own.get(name, self._shared)
        return files.get(model) or files.get(_ANY_MODEL + model.removeprefix(name))


def _load(path: str | None, config: Config) -> dict[str, BaselineFile]:
    if not path:
        return {}
    parts: dict[str, list[Scores]] = {}
    for batch, raw in read_batches(path, Reading("prediction", ids_optional=True), config, 0):
        for row, problem in batch.errors():
            raise InputError(f"{path}, line {raw.line_of(row)}: {problem}")
        events = batch.events
        assert events.model
        assert events.score is not None
        weight = np.full(len(events), UNIT_WEIGHT) if events.weight is None else events.weight
        for code, name in enumerate(events.model.names):
            own = (events.model.codes == code) & (events.label != NO_LABEL) & (weight > 0)
            if own.any():
                is_named = config.fields.model in raw.columns
                key = name if is_named else _ANY_MODEL + name.removeprefix(split_class(name)[0])
                segments = {k: v.take(own) for k, v in events.segments.items() if k in raw.columns}
                scores = Scores(events.score[own], events.label[own], weight[own], segments)
                parts.setdefault(key, []).append(scores)
    if not parts:
        raise InputError(f"{path}: no row has both a score and a label")
    return {name: BaselineFile(_digest(each), each) for name, each in parts.items()}


def _digest(parts: list[Scores]) -> str:
    return xxhash.xxh3_64_hexdigest(
        b"".join(each.score.tobytes() + each.state.tobytes() for each in parts)
    )
