"""The configuration that a command's --config and shortcut options add up to."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from monitor.config import Config, load_config
from monitor.config.schema import Kind
from monitor.errors import ConfigError
from monitor.inputs.files.reader import Reading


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


def reading_of(args: Namespace, kind: Kind, needs_labels: bool) -> Reading:
    """How to read the command's files. `needs_labels` holds if none can come later."""
    named = field_shortcuts(args)
    if kind == "label":
        return Reading(kind, expected=named["label_fields"].keys())
    # The label's column need not be in the predictions, unless the option can mean nothing else.
    insists = "label" in named["fields"] and not args.labels
    return Reading(
        kind,
        ids_optional=needs_labels and not args.labels,
        has_other_kind=bool(args.labels),
        expected=named["fields"].keys(),
        optional=() if insists else ("label",),
    )


def config_from(args: Namespace) -> Config:
    labels = {"positive": args.positive, "negative": args.negative, "delay": args.label_delay}
    advice = {
        key: getattr(args, key)
        for key in ("miss_cost", "false_positive_cost", "min_recall", "prevalence")
    }
    shortcuts: dict[str, Any] = {
        "advice": {key: value for key, value in advice.items() if value is not None},
        "alerts": {} if args.recall_floor is None else {"recall_floor": args.recall_floor},
        "threshold": args.threshold,
        "score_range": args.score_range,
        "segments": args.segment,
        "positive_scores": args.positive_scores,
        **field_shortcuts(args),
        "classes": args.classes,
        "labels": {side: listed for side, listed in labels.items() if listed},
    }
    return load_config(args.config, {k: v for k, v in shortcuts.items() if v not in (None, {})})


def server_shortcuts(args: Namespace) -> dict[str, Any]:
    given = {key: getattr(args, key) for key in ("listen", "metrics_listen", "token_file")}
    return {"server": {key: value for key, value in given.items() if value}}
