"""Loads `baseline.file` for each model."""

from functools import cache
from itertools import islice
from typing import Literal

import numpy as np
import xxhash
from msgspec.structs import replace

from monitor.config import Config, ModelSettings
from monitor.domain.cells import is_flagged
from monitor.domain.events import NO_LABEL, UNIT_WEIGHT
from monitor.domain.model_key import ModelKey
from monitor.domain.scores import BaselineFile, Scores
from monitor.errors import ConfigError, InputError
from monitor.inputs.decode.selection import segment_key
from monitor.inputs.files.reader import Reading, read_batches

_ANY_MODEL = ""
_READING = Reading("prediction", ids_optional=True, optional=("model", "weight"))
# A model's score range, classes, threshold and positive side.
_Scale = tuple[tuple[float, float], tuple[str, ...] | None, float | str, Literal["high", "low"]]


class BaselineFiles:
    """A file with a model column serves the models that it names; one without serves any."""

    def __init__(self, config: Config) -> None:
        # Ids and times do not matter here, so they cannot be bad.
        fields = replace(config.fields, id="", time="")
        bare = replace(config, segments=config.all_segments, fields=fields)
        names_models = cache(lambda path: _names_models(path, bare))

        @cache
        def load(path: str, scale: _Scale | None) -> dict[ModelKey, BaselineFile]:
            if scale is None:
                return _load(path, bare)
            return _load(
                path,
                replace(
                    bare,
                    score_range=scale[0],
                    classes=scale[1],
                    threshold=scale[2],
                    positive_scores=scale[3],
                    models={},
                ),
            )

        def files_for(own: ModelSettings) -> dict[ModelKey, BaselineFile]:
            if not (path := own.baseline.file):
                return {}
            # A row that names its model is read by that model's settings.
            return load(
                path,
                None
                if names_models(path)
                else (own.score_range, own.classes, own.threshold, own.positive_scores),
            )

        try:
            self._shared, *own = map(files_for, config.all_settings)
            self._own = dict(zip(config.models, own, strict=True))
        except InputError as error:
            raise ConfigError(f"baseline.file: {error}") from None

    def __call__(self, model: ModelKey) -> BaselineFile | None:
        files = self._own.get(model.name, self._shared)
        return files.get(model) or files.get(model._replace(name=_ANY_MODEL))


def _names_models(path: str, config: Config) -> bool:
    first = islice(read_batches(path, _READING, config, 0), 1)
    return any("model" in raw.columns for _, raw in first)


def _load(path: str, config: Config) -> dict[ModelKey, BaselineFile]:
    parts: dict[ModelKey, list[Scores]] = {}
    for batch, raw in read_batches(path, _READING, config, 0):
        for row, problem in batch.errors():
            raise InputError(f"{path}, line {raw.line_of(row)}: {problem}")
        events = batch.events
        assert events.model
        assert events.score is not None
        weight = np.full(len(events), UNIT_WEIGHT) if events.weight is None else events.weight
        threshold = np.inf if events.threshold is None else events.threshold
        for code, model in enumerate(events.model.names):
            own = (events.model.codes == code) & (events.label != NO_LABEL) & (weight > 0)
            if own.any():
                flagged = is_flagged(events.score, threshold, config.model(model.name).flags_low)
                is_named = "model" in raw.columns
                key = model if is_named else model._replace(name=_ANY_MODEL)
                segments = {
                    k: v.take(own)
                    for k, v in events.segments.items()
                    if segment_key(k) in raw.columns
                }
                scores = Scores(
                    events.score[own], events.label[own], flagged[own], weight[own], segments
                )
                parts.setdefault(key, []).append(scores)
    if not parts:
        raise InputError(f"{path}: no row has both a score and a label")
    return {key: BaselineFile(_digest(each), each) for key, each in parts.items()}


def _digest(parts: list[Scores]) -> str:
    return xxhash.xxh3_64_hexdigest(
        b"".join(each.score.tobytes() + each.state.tobytes() for each in parts)
    )
