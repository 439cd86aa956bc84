"""Prints docs/metrics.md from the catalog: `python -m monitor.outputs.prometheus.reference`."""

from monitor.outputs.prometheus.catalog import CATALOG

_INTRODUCTION = """\
# Metric reference

<!-- Generated from monitor/outputs/prometheus/catalog.py by `make generated`. -->

`GET /metrics` serves these in Prometheus's text format or in OpenMetrics, beside the usual
`process_*` metrics. [What the numbers mean](numbers.md) defines each ratio and says when it is
absent. Thresholds are spelled in their shortest form (`0.5`, `5`), and windows as configured.

Only a multiclass model's series have the label `class`.

Ratios cannot be averaged. To combine models or replicas, sum the cells and then divide.
"""
_SECTIONS = {"classifier_": "The classifier", "threshold_monitor_": "The monitor itself"}


def metric_reference() -> str:
    lines = [_INTRODUCTION]
    for prefix, title in _SECTIONS.items():
        lines += [
            f"## {title}\n",
            "| Metric | Type | Labels | Meaning |",
            "| --- | --- | --- | --- |",
        ]
        for metric in CATALOG:
            if metric.name.startswith(prefix):
                labels = ", ".join(f"`{label}`" for label in metric.labels)
                lines.append(f"| `{metric.name}` | {metric.kind} | {labels} | {metric.help} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(metric_reference(), end="")
