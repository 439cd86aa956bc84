"""What an alert says: its texts as Prometheus's templates, and its links."""

from dataclasses import dataclass

from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.promql import MODEL, Rule

_PERCENT = "{{ . | first | value | humanizePercentage }}"


@dataclass(frozen=True)
class Links:
    monitor: str | None = None
    runbook: str | None = None

    def added_to(self, rule: Rule) -> Rule:
        if not (name := rule.get("alert")):
            return rule
        links = {"runbook": f"See {name} in threshold-monitor's manual, under Alerts."}
        if self.runbook:
            links = dict.fromkeys(("runbook", "runbook_url"), f"{self.runbook}#{name.lower()}")
        if self.monitor:
            links["monitor_url"] = self.monitor + _view() * name.startswith("Classifier")
        return rule | {"annotations": rule["annotations"] | links}


def _view() -> str:
    """The page's own address for the alert's model."""
    further = (
        f"{{{{ with $labels.{label} }}}}&{label}={{{{ . | urlquery }}}}{{{{ end }}}}"
        for label in ("class", "window")
    )
    return "#model={{ $labels.model | urlquery }}" + "".join(further)


def fall(alarm: str) -> str:
    """From what, to what, where and since when. A part that is not known is left out."""
    own = f'alarm="{alarm}"'
    also = ("segment", "value")
    levels = f" from {_PERCENT}" + _looked_up(
        r.DROP_LEVEL, f" to about {_PERCENT}", f'{own},level="since"', *also
    )
    where = (
        ', mostly in {{ . | first | label "segment" | printf "%q" }}'
        ' = {{ . | first | label "value" | printf "%q" }}'
    )
    when = ', starting around {{ (. | first | value | toTime).UTC.Format "2006-01-02 15:04 MST" }}'
    release = ', after the release of {{ . | first | label "model_version" | printf "%q" }}'
    return (
        _looked_up(r.DROP_LEVEL, levels, f'{own},level="reference"', *also)
        + _looked_up(r.DROP_MOSTLY_IN, where) * (alarm == "recall")
        + _looked_up(r.DROP_START, when, own, *also)
        + _looked_up(r.DROP_RELEASE, release, own, *also)
    )


def place() -> str:
    """The segment value, for an alert that may have one."""
    segment, value = (f'{{{{ printf "%q" $labels.{each} }}}}' for each in ("segment", "value"))
    return f"{{{{ if $labels.segment }}}} where {segment} is {value}{{{{ end }}}}"


def floor() -> str:
    return _looked_up(r.FLOOR, f" of {_PERCENT}")


def _looked_up(series: str, text: str, fixed: str = "", *also: str) -> str:
    """The text, if the alert's model has that series. `also` are more of its labels to match."""
    labels = [*MODEL.split(", "), *also]
    matchers = ",".join([*(f"{label}=%q" for label in labels), *filter(None, [fixed])])
    values = " ".join(f"$labels.{label}" for label in labels)
    return f"{{{{ with printf `{series}{{{matchers}}}` {values} | query }}}}{text}{{{{ end }}}}"
