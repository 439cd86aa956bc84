"""The pieces that rules are written from."""

import re
from collections.abc import Callable
from typing import Any

from monitor.clock import rough_duration
from monitor.config import Config, ModelSettings
from monitor.errors import ConfigError
from monitor.outputs.prometheus import catalog
from monitor.report.concerns import Concern, Severity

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

_OF_A_MODEL = {metric.name for metric in catalog.CATALOG if "model" in metric.labels}
_STRING = r'"(?:[^"\\]|\\.)*"'
# A string, to be passed over, or else a selector with any function of time around it.
_READ = re.compile(
    rf'{_STRING}|(\w+_over_time\()?(?P<name>[\w:]+)(?:\{{(?:{_STRING}|[^"}}])*\}})?(?(1)\[\w+\][^)]*\))'
)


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


def with_exported_models(rule: Rule) -> Rule:
    """Where a target has a label `model`, Prometheus renames the monitor's to `exported_model`.

    So each read of a model's series puts it back. Models can be picked only from recorded ones.
    """

    def renamed(found: re.Match[str]) -> str:
        if found["name"] not in _OF_A_MODEL:
            return found[0]
        return f'label_replace({found[0]}, "model", "$1", "exported_model", "(?s)(.+)")'

    return rule | {"expr": _READ.sub(renamed, rule["expr"])}


def record(name: str, *lines: str) -> Rule:
    return {"record": name, "expr": "\n".join(lines)}


def alert(
    name: str,
    severity: Severity,
    *lines: str,
    summary: str,
    description: str,
    lasting: str | None = None,
    held_for: str | None = None,
    **templates: str,
) -> Rule:
    """In the texts, `{percent}` and `{duration}` are the value, and any other field is one
    of the `templates` or else a label.
    """
    timing = {"for": lasting, "keep_firing_for": held_for}
    return {
        "alert": name,
        "expr": "\n".join(lines),
        **{key: duration for key, duration in timing.items() if duration},
        "labels": {"severity": severity},
        "annotations": {
            "summary": summary.format_map(_Templates(templates)),
            "description": description.format_map(_Templates(templates)),
        },
    }


def alert_on(concern: Concern, *lines: str, **texts: str) -> Rule:
    """The alert for a kind of finding."""
    waits = {"lasting": concern.lasting, "held_for": concern.held_for}
    timing = {key: rough_duration(length) for key, length in waits.items() if length}
    return alert(concern.alert, concern.severity, *lines, **timing, **texts)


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
