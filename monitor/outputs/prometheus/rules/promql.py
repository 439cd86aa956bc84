"""The pieces that rules are written from."""

from collections.abc import Callable
from typing import Any, Literal

from monitor.config import Config, ModelSettings
from monitor.errors import ConfigError
from monitor.outputs.prometheus import catalog

Rule = dict[str, Any]

# Targets that agree on these labels are replicas of one monitor. A label may be absent.
MONITOR_LABELS = ("cluster", "namespace", "job")
MONITOR = ", ".join(MONITOR_LABELS)


def identity(metric: catalog.Metric, *without: str) -> str:
    """The labels that tell a metric's series apart once replicas are combined."""
    return ", ".join([MONITOR, *(label for label in metric.labels if label not in without)])


MODEL = identity(catalog.ALARM)
WINDOW = identity(catalog.PROVISIONAL)
POINT = identity(catalog.RECALL)


def quote(text: str) -> str:
    """A PromQL string that holds exactly this text."""
    if "\ufffd" in text:
        # Prometheus would load it escaped, and then fail at every evaluation.
        raise ConfigError(f"models: Prometheus cannot match {text!r}, which holds U+FFFD")

    def spell(char: str) -> str:
        if char.isprintable() and char not in '"\\':
            return char
        return "".join(f"\\x{byte:02x}" for byte in char.encode(errors="surrogatepass"))

    return f'"{"".join(map(spell, text))}"'


def cells(series: object, names: str) -> str:
    """The sum of some confusion cells, named as in `tp|fn`."""
    return f'sum without (cell) ({series}{{cell=~"{names}"}})'


def per_model(
    config: Config, series: object, expression: Callable[[str, ModelSettings], str | None]
) -> str:
    """Each model's own `expression` of its part of `series`. Empty if no model has one."""
    shared = expression("", config)
    own = {name: each for name, each in config.models.items() if expression("", each) != shared}
    others = ", ".join(f"model!={quote(name)}" for name in own)
    parts = [expression(f"{series}{{model={quote(name)}}}", each) for name, each in own.items()]
    parts.append(expression(f"{series}{{{others}}}" if own else str(series), config))
    return "\nor ".join(f"({part})" if own else part for part in parts if part)


def record(name: str, *lines: str) -> Rule:
    return {"record": name, "expr": "\n".join(lines)}


def alert(
    name: str,
    severity: Literal["critical", "warning"],
    *lines: str,
    summary: str,
    description: str,
    lasting: str | None = None,
    held_for: str | None = None,
) -> Rule:
    """In the texts, `{percent}` and `{duration}` are the value, and any other field a label."""
    timing = {"for": lasting, "keep_firing_for": held_for}
    return {
        "alert": name,
        "expr": "\n".join(lines),
        **{key: duration for key, duration in timing.items() if duration},
        "labels": {"severity": severity},
        "annotations": {
            "summary": summary.format_map(_Templates()),
            "description": description.format_map(_Templates()),
            "runbook": f"docs/alerts.md#{name.lower()}",
        },
    }


class _Templates(dict[str, str]):
    def __missing__(self, label: str) -> str:
        if label == "percent":
            return "{{ $value | humanizePercentage }}"
        if label == "duration":
            return "{{ $value | humanizeDuration }}"
        text = f'{{{{ printf "%q" $labels.{label} }}}}'
        if label == "model":
            return f"{text}{{{{ if $labels.class }}}} class {self['class']}{{{{ end }}}}"
        return text
