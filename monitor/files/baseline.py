"""Loads `baseline.file` for each model."""

from functools import cache

import numpy as np
import xxhash
from msgspec.structs import replace

from monitor.config import Config
from monitor.core.baseline import BaselineFile, Scores
from monitor.core.events import NO_LABEL, UNIT_WEIGHT
from monitor.errors import ConfigError, InputError
from monitor.files.reader import read_batches

_ANY_MODEL = ""
_UNREAD = "(unread)"


class BaselineFiles:
    """A file with a model column serves the models that it names; one without serves any."""

    def __init__(self, config: Config) -> None:
        # Only scores, labels, weights and models matter, so nothing else in the file can be bad.
        bare = replace(config, segments=(), fields=replace(config.fields, id=_UNREAD, time=_UNREAD))
        load = cache(lambda path, scores: _load(path, replace(bare, score_range=scores)))
        try:
            self._shared = load(config.baseline.file, config.score_range)
            self._own = {
                name: load(own.baseline.file, own.score_range)
                for name, own in config.models.items()
            }
        except InputError as error:
            raise ConfigError(f"baseline.file: {error}") from None

    def __call__(self, model: str) -> BaselineFile | None:
        files = self._own.get(model, self._shared)
        return files.get(model) or files.get(_ANY_MODEL)


def _load(path: str | None, config: Config) -> dict[str, BaselineFile]:
    if not path:
        return {}
    parts: dict[str, list[Scores]] = {}
    for batch, raw in read_batches(path, "prediction", config, 0, ids_optional=True):
        for row, problem in batch.errors():
            raise InputError(f"{path}, line {raw.line_of(row)}: {problem}")
        events = batch.events
        assert events.model
        assert events.score is not None
        weight = np.full(len(events), UNIT_WEIGHT) if events.weight is None else events.weight
        for code, name in enumerate(events.model.names):
            own = (events.model.codes == code) & (events.label != NO_LABEL) & (weight > 0)
            if own.any():
                key = name if config.fields.model in raw.columns else _ANY_MODEL
                scores = Scores(events.score[own], events.label[own], weight[own])
                parts.setdefault(key, []).append(scores)
    if not parts:
        raise InputError(f"{path}: no row has both a score and a label")
    return {name: _joined(each) for name, each in parts.items()}


def _joined(parts: list[Scores]) -> BaselineFile:
    score, state, weight = (
        np.concatenate([getattr(part, name) for part in parts]) for name in Scores.__struct_fields__
    )
    digest = xxhash.xxh3_64_hexdigest(score.tobytes() + state.tobytes() + weight.tobytes())
    return BaselineFile(digest, Scores(score, state, weight))
