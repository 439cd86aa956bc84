"""The kinds of panel, in Grafana's JSON."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

Json = dict[str, Any]
# Each query's PromQL, by its legend.
Queries = Mapping[str, str]

DATA_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
SHARE = "percentunit"

_LEGEND = {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []}
_TOOLTIP = {"mode": "multi", "sort": "none"}


def stat(title: str, description: str, query: str, unit: str = "none", **field: Any) -> Json:
    """The value now. An instant query, so that a number gone absent is not shown stale."""
    options = {
        "reduceOptions": {"calcs": ["last"]},
        "orientation": "auto",
        "colorMode": "background" if "mappings" in field else "none",
        "graphMode": "none",
        "justifyMode": "auto",
        "textMode": "value",
        "wideLayout": True,
        "showPercentChange": False,
        "percentChangeColorMode": "standard",
    }
    neutral = {"noValue": "absent", "color": {"mode": "fixed", "fixedColor": "transparent"}}
    panel = _panel("stat", title, description, {title: query}, options, unit, instant=True)
    panel["fieldConfig"]["defaults"] |= neutral | field
    return panel


def flag(title: str, description: str, query: str, off: str, on: str, color: str) -> Json:
    words = {"0": {"text": off, "color": "green"}, "1": {"text": on, "color": color}}
    return stat(title, description, query, mappings=[{"type": "value", "options": words}])


def lines(title: str, description: str, queries: Queries, unit: str = SHARE) -> Json:
    options = {"legend": _LEGEND, "tooltip": _TOOLTIP}
    return _panel("timeseries", title, description, queries, options, unit, instant=False)


def banded_lines(title: str, description: str, queries: Queries) -> Json:
    """Shades between the series `upper` and `lower`, and dashes `baseline` and `floor`."""
    edge = {"custom.lineWidth": 0, "color": {"mode": "fixed", "fixedColor": "green"}}
    dashed = {"custom.lineStyle": {"fill": "dash", "dash": [8, 8]}}
    styles: dict[str, Json] = {
        "upper": edge | {"custom.fillBelowTo": "lower", "custom.fillOpacity": 15},
        "lower": edge,
        "baseline": dashed | {"color": {"mode": "fixed", "fixedColor": "blue"}},
        "floor": dashed | {"color": {"mode": "fixed", "fixedColor": "red"}},
    }
    panel = lines(title, description, queries)
    panel["fieldConfig"]["overrides"] = [
        {
            "matcher": {"id": "byName", "options": name},
            "properties": [{"id": key, "value": value} for key, value in style.items()],
        }
        for name, style in styles.items()
    ]
    return panel


def matrix(title: str, description: str, query: str, row: str, column: str) -> Json:
    """A table with one label's values down the side and another's across the top."""
    options = {"showHeader": True, "frameIndex": 0}
    panel = _panel("table", title, description, {"": query}, options, "locale", instant=True)
    return _pivoted(panel, row, column)


def curves(title: str, description: str, query: str, x: str, series: str) -> Json:
    """Shares against the numeric label `x`, one curve for each value of the label `series`."""
    # The pivot names its first column after both labels.
    x_field = f"{x}\\{series}"
    options = {"legend": _LEGEND, "tooltip": _TOOLTIP, "xField": x_field}
    panel = _panel("trend", title, description, {"": query}, options, SHARE, instant=True)
    to_number = {"targetField": x_field, "destinationType": "number"}
    _pivoted(panel, x, series)["transformations"] += [
        {"id": "convertFieldType", "options": {"conversions": [to_number]}},
        {"id": "sortBy", "options": {"sort": [{"field": x_field}]}},
    ]
    plain = [{"id": "unit", "value": "none"}]
    panel["fieldConfig"]["overrides"] = [
        {"matcher": {"id": "byName", "options": x_field}, "properties": plain}
    ]
    return panel


def _pivoted(panel: Json, row: str, column: str) -> Json:
    fields = {"rowField": row, "columnField": column, "valueField": "Value", "emptyValue": "null"}
    panel["targets"][0]["format"] = "table"
    panel["transformations"] = [{"id": "groupingToMatrix", "options": fields}]
    return panel


def _panel(
    kind: str,
    title: str,
    description: str,
    queries: Queries,
    options: Json,
    unit: str,
    instant: bool,
) -> Json:
    targets = [
        {
            "refId": key,
            "expr": query,
            "legendFormat": legend,
            "instant": instant,
            "range": not instant,
        }
        for key, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False)
    ]
    return {
        "type": kind,
        "title": title,
        "description": description,
        "datasource": DATA_SOURCE,
        "targets": targets,
        "options": options,
        "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
    }
