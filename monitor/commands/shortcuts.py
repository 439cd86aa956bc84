"""The configuration that a command's --config and shortcut options add up to."""

from argparse import Namespace
from typing import Any

from monitor.config import Config, load_config
from monitor.errors import ConfigError


def field_shortcuts(args: Namespace) -> dict[str, str]:
    fields = {}
    for pair in args.field or ():
        role, equals, column = pair.partition("=")
        if not equals:
            raise ConfigError(f"--field {pair}: write ROLE=COLUMN, as in --field score=probability")
        fields[role] = column
    return fields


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
        "fields": field_shortcuts(args),
        "classes": args.classes,
        "labels": {side: listed for side, listed in labels.items() if listed},
    }
    return load_config(args.config, {k: v for k, v in shortcuts.items() if v not in (None, {})})


def server_shortcuts(args: Namespace) -> dict[str, Any]:
    given = {key: getattr(args, key) for key in ("listen", "metrics_listen", "token_file")}
    return {"server": {key: value for key, value in given.items() if value}}
