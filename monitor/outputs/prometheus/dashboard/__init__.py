"""The Grafana dashboard. It reads the series that `rules` records."""

from collections.abc import Iterator
from itertools import count, pairwise

from monitor.config import Config
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.dashboard.panels import FOLDED_ROWS, ROWS
from monitor.outputs.prometheus.dashboard.variables import MODEL, variables
from monitor.outputs.prometheus.dashboard.widgets import DATA_SOURCE, Json

_GRID_WIDTH = 24
_RELEASES = {
    "name": "Releases",
    "datasource": DATA_SOURCE,
    "enable": True,
    "iconColor": "purple",
    "target": {"refId": "A", "expr": f"1000 * min by (change, to) ({m.RELEASE}{{{MODEL}}})"},
    "useValueForTime": True,
    "titleFormat": "New {{change}}: {{to}}",
}


def dashboard(config: Config) -> Json:
    return {
        "uid": "threshold-monitor",
        "title": "Threshold monitor",
        "description": "Recall, precision and PPV drift. Needs threshold-monitor's rules.",
        "tags": ["threshold-monitor"],
        "schemaVersion": 39,
        "editable": True,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-3h", "to": "now"},
        "templating": {"list": variables(config)},
        "annotations": {"list": [_RELEASES]},
        "panels": list(_laid_out()),
    }


def _laid_out() -> Iterator[Json]:
    """Each row's title, then its lines of panels, which share the width evenly."""
    top, ids = 0, count(1)

    def placed(line: list[Json]) -> list[Json]:
        nonlocal top
        edges = [_GRID_WIDTH * place // len(line) for place in range(len(line) + 1)]
        height = {"row": 1, "stat": 4}.get(str(line[0]["type"]), 8)
        y, top = top, top + height
        return [
            panel
            | {"gridPos": {"x": left, "y": y, "w": right - left, "h": height}, "id": next(ids)}
            for panel, (left, right) in zip(line, pairwise(edges), strict=True)
        ]

    for title, lines in ROWS.items():
        for line in [[{"type": "row", "title": title, "collapsed": False, "panels": []}], *lines]:
            yield from placed(line)
    for title, line in FOLDED_ROWS.items():
        (heading,) = placed([{"type": "row", "title": title, "collapsed": True}])
        yield heading | {"panels": placed(line)}
