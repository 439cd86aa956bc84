"""The configuration that a command's --config and shortcut options add up to."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from monitor.config import Config, load_config
from monitor.config.schema import Kind
from monitor.errors import ConfigError
from monitor.inputs.files.reader import Reading

# The `fields` and `label_fields` that were given for these files, and not in a configuration.
NamedFields = Mapping[str, Mapping[str, Any]]

# The shortcuts for settings within a section.
NESTED_SHORTCUTS = {
    "positive": ("labels", "positive"),
    "negative": ("labels", "negative"),
    "label_delay": ("labels", "delay"),
    "miss_cost": ("advice", "miss_cost"),
    "false_positive_cost": ("advice", "false_positive_cost"),
    "min_recall": ("advice", "min_recall"),
    "prevalence": ("advice", "prevalence"),
    "recall_floor": ("alerts", "recall_floor"),
}


def field_shortcuts(args: Namespace) -> dict[str, dict[str, Any]]:
    return {
        "fields": _by_role("--field", args.field or ()),
        "label_fields": _by_role("--label-field", args.label_field or ()),
    }


def _by_role(option: str, pairs: Sequence[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    ids: list[str] = []
    for pair in pairs:
        role, equals, column = pair.partition("=")
        if not equals:
            raise ConfigError(f"{option} {pair}: write ROLE=COLUMN, as in {option} id=order_id")
        fields[role] = column
        if role == "id" and column not in ids:
            ids.append(column)
    return fields | ({"id": ids} if len(ids) > 1 else {})


def reading_of(named: NamedFields, kind: Kind, has_labels: bool, needs_labels: bool) -> Reading:
    """How to read the command's files. `needs_labels` holds if none can come later."""
    if kind == "label":
        return Reading(kind, expected=named["label_fields"].keys())
    # The label's column need not be in the predictions, unless the option can mean nothing else.
    insists = "label" in named["fields"] and not has_labels
    return Reading(
        kind,
        ids_optional=needs_labels and not has_labels,
        has_other_kind=has_labels,
        expected=named["fields"].keys(),
        optional=() if insists else ("label",),
    )


def in_sections(given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The settings that the nested shortcuts among these stand for."""
    sections: dict[str, dict[str, Any]] = {}
    for name, (section, key) in NESTED_SHORTCUTS.items():
        if given.get(name) is not None:
            sections.setdefault(section, {})[key] = given[name]
    return sections


def config_from(args: Namespace) -> Config:
    shortcuts: dict[str, Any] = {
        "threshold": args.threshold,
        "score_range": args.score_range,
        "segments": args.segment,
        "positive_scores": args.positive_scores,
        **field_shortcuts(args),
        "classes": args.classes,
        "models": args.compare and {args.compare[0]: {"compare_to": args.compare[1]}},
        **in_sections(vars(args)),
    }
    return load_config(args.config, {k: v for k, v in shortcuts.items() if v not in (None, {})})


def server_shortcuts(args: Namespace) -> dict[str, Any]:
    given = {key: getattr(args, key) for key in ("listen", "metrics_listen", "token_file")}
    return {"server": {key: value for key, value in given.items() if value}}
