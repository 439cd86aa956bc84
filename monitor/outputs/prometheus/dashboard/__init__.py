"""The Grafana dashboard. It reads the series that `rules` records."""

from collections.abc import Iterator
from itertools import pairwise

from monitor.config import Config
from monitor.outputs.prometheus.dashboard.panels import ROWS
from monitor.outputs.prometheus.dashboard.variables import variables
from monitor.outputs.prometheus.dashboard.widgets import Json

_GRID_WIDTH = 24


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
        "panels": [panel | {"id": number} for number, panel in enumerate(_laid_out(), 1)],
    }


def _laid_out() -> Iterator[Json]:
    """Each row's title, then its lines of panels, which share the width evenly."""
    top = 0
    for title, lines in ROWS.items():
        heading = {"type": "row", "title": title, "collapsed": False, "panels": []}
        for line in [[heading], *lines]:
            edges = [_GRID_WIDTH * place // len(line) for place in range(len(line) + 1)]
            height = {"row": 1, "stat": 4}.get(str(line[0]["type"]), 8)
            for panel, (left, right) in zip(line, pairwise(edges), strict=True):
                yield panel | {"gridPos": {"x": left, "y": top, "w": right - left, "h": height}}
            top += height
