"""The shipped dashboard, as someone who opens it sees it."""

import json
import re
from collections import defaultdict

from tests.support.outside import PROJECT

DASHBOARD = json.loads((PROJECT / "deploy/grafana/dashboard.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
FOLDED = [panel for row in DASHBOARD["panels"] for panel in row.get("panels", ())]


def queries(title, **chosen):
    """A panel's PromQL. A variable that is not chosen is empty."""
    (panel,) = [each for each in PANELS if each["title"] == title]
    return [_filled(target["expr"], defaultdict(str, chosen)) for target in panel["targets"]]


def _filled(query, chosen, seconds=900):
    query = query.replace("$__rate_interval", "1m").replace("$__range", f"{seconds}s")
    return re.sub(r"\$\{(\w+):raw\}", lambda found: chosen[found[1]], query)


class Viewer:
    """Fills in the variables and runs the queries, as Grafana would."""

    def __init__(self, server, end, seconds=900, **picked):
        """The time range is the `seconds` up to `end`."""
        self._server, self.chosen, self.options = server, {}, {}
        self._end, self._seconds = end, seconds
        self._range = {"start": self._end - seconds, "end": self._end}
        for variable in DASHBOARD["templating"]["list"]:
            if variable["type"] == "query":
                name = variable["name"]
                options = self.options[name] = self._options(variable)
                wanted = picked.get(name, variable.get("current", {}).get("value"))
                self.chosen[name] = wanted if wanted in options else next(iter(options), "")

    def _fill(self, query):
        return _filled(query, self.chosen, self._seconds)

    def _options(self, variable):
        query = self._fill(variable["query"])
        if found := re.fullmatch(r"label_values\((.+), (\w+)\)", query):
            texts = self._server.get(
                f"label/{found[2]}/values", {"match[]": found[1]} | self._range
            )
        else:
            promql = re.fullmatch(r"query_result\((.+)\)", query)[1]
            results = self._server.query(promql, time=self._end)
            texts = [f'{key}="{value}"' for labels, _ in results for key, value in labels.items()]
        matches = (re.search(variable["regex"][1:-1], text) for text in texts)
        return [each[each.lastindex or 0] for each in matches if each]

    def results(self, panel):
        """For each query, its series as their labels and their last value."""
        return [self._result(target) for target in panel["targets"]]

    def _result(self, target):
        query = self._fill(target["expr"])
        if target["instant"]:
            return self._server.query(query, time=self._end)
        asked = {"query": query, "step": self._seconds / 900} | self._range
        found = self._server.get("query_range", asked)["result"]
        return [(each["metric"], float(each["values"][-1][1])) for each in found]

    def charts(self):
        """The titles of the panels over time in which every query draws a line."""
        over_time = (panel for panel in PANELS if panel["type"] == "timeseries")
        return {panel["title"] for panel in over_time if all(self.results(panel))}

    def show(self, title):
        (panel,) = [each for each in PANELS if each["title"] == title]
        return self.results(panel)[0]
