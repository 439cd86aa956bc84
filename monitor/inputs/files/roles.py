"""Refuses a file whose columns would take a role, or lack one, without the user knowing."""

from collections.abc import Collection, Mapping

from monitor.config.schema import Fields
from monitor.errors import InputError
from monitor.inputs.decode.raw import RawRows, is_blank, is_missing, quoted
from monitor.inputs.decode.selection import role_of


def check_weight(columns: Mapping[str, str], fields: Fields, is_json: bool) -> None:
    """An event's `weight` was written for the monitor. A table's is as likely a feature."""
    name = columns.get("weight")
    if name and "weight" not in fields.given and not (is_json and name == "weight"):
        raise InputError(
            f"the column {quoted(name)} could be a feature, or how many cases each row stands "
            'for. To ignore it, pass --field weight= or set fields.weight to ""; to count by it, '
            "pass --field weight=weight or set fields.weight to weight"
        )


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
