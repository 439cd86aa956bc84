"""Refuses a file whose columns would take a role, or lack one, without the user knowing."""

from collections.abc import Collection, Mapping

import numpy as np

from monitor.config import Config
from monitor.config.schema import Fields
from monitor.domain.arrays import Array, first_seen
from monitor.errors import InputError
from monitor.inputs.decode.ids import id_column, read_ids
from monitor.inputs.decode.raw import RawRows, is_blank, is_missing, quoted
from monitor.inputs.decode.selection import role_of
from monitor.inputs.decode.text import as_text, distinct


def check_weight(columns: Mapping[str, str], fields: Fields, is_json: bool) -> None:
    """An event's `weight` was written for the monitor. A table's is as likely a feature."""
    name = columns.get("weight")
    if name and "weight" not in fields.given and not (is_json and name == "weight"):
        raise InputError(
            f"the column {quoted(name)} could be a feature, or how many cases each row stands "
            'for. To ignore it, pass --field weight= or set fields.weight to ""; to count by it, '
            "pass --field weight=weight or set fields.weight to weight"
        )


def check_model(raw: RawRows, name: str, fields: Fields, config: Config) -> str | None:
    """For a column that has the role by its name alone, and may split one classifier into many.

    Spelled `model`, it more likely names models, so the warning is returned and not raised.
    """
    if "model" in fields.given:
        return None
    values, codes = distinct(raw.columns["model"])
    used = (values[code] for code in np.bincount(codes).nonzero()[0].tolist())
    models = [text for value in used if not is_blank(value) and (text := as_text(value))]
    if len(models) < 2 or config.models.keys() & models or _share_an_id(raw, fields, codes):
        return None
    problem = (
        f"the column {quoted(name)} splits the rows into models such as {quoted(models[0])} and "
        f"{quoted(models[1])}, but could be a feature. To ignore it, pass --field model= or set "
        'fields.model to ""; if it names the classifier, pass --field model=model or set '
        "fields.model to model"
    )
    if name != "model":
        raise InputError(problem)
    return problem


def _share_an_id(raw: RawRows, fields: Fields, models: Array) -> bool:
    if not (column := id_column(raw, len(fields.id_parts))):
        return False
    ids = read_ids(column)
    usable = ~ids.unusable
    keys, models = ids.key[usable], models[usable]
    return bool((models.take(first_seen(keys)) != models).any())


def check_own_labels(raw: RawRows, name: str) -> None:
    """For predictions whose labels come from elsewhere, which they can only if they have ids."""
    ids = next((column for key, column in raw.columns.items() if role_of(key) == "id"), ())
    pairs = zip(raw.columns["label"], ids, strict=False)
    if not all(is_missing(label) or is_blank(id) for label, id in pairs):
        raise InputError(
            f"the predictions have their own column {quoted(name)}, beside the labels. If it is "
            "the predicted class and the score is the confidence in it, pass --field "
            "predicted=label; to ignore it, --field label=; if it is the truth, --field "
            "label=label. In a configuration, set the same under `fields`"
        )


def describe_roles(columns: Mapping[str, str], seen: Collection[str]) -> str:
    by_role: dict[str, list[str]] = {}
    for key, name in columns.items():
        if key in seen:
            by_role.setdefault(role_of(key), []).append(quoted(name))
    return ", ".join(f"{role} from {' + '.join(names)}" for role, names in by_role.items())
