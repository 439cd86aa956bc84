"""The shipped dashboard, as someone who opens it sees it."""

import json
import re
from collections import defaultdict
from urllib.parse import urlencode

from tests.support.outside import PROJECT
from tests.support.served import request

DASHBOARD = json.loads((PROJECT / "deploy/grafana/dashboard.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]


def queries(title, **chosen):
    """A panel's PromQL. A variable that is not chosen is empty."""
    (panel,) = [each for each in PANELS if each["title"] == title]
    return [_filled(target["expr"], defaultdict(str, chosen)) for target in panel["targets"]]


def _filled(query, chosen):
    query = query.replace("$__rate_interval", "1m")
    return re.sub(r"\$\{(\w+):raw\}", lambda found: chosen[found[1]], query)


class Viewer:
    """Fills in the variables and runs the queries, as Grafana would."""

    def __init__(self, server, **picked):
        self._server, self.chosen, self.options = server, {}, {}
        for variable in DASHBOARD["templating"]["list"]:
            if variable["type"] == "query":
                name = variable["name"]
                options = self.options[name] = self._options(variable)
                wanted = picked.get(name, variable.get("current", {}).get("value"))
                self.chosen[name] = wanted if wanted in options else next(iter(options), "")

    def _fill(self, query):
        return _filled(query, self.chosen)

    def _options(self, variable):
        query = self._fill(variable["query"])
        if found := re.fullmatch(r"label_values\((.+), (\w+)\)", query):
            url = f"{self._server.url}/api/v1/label/{found[2]}/values?"
            texts = json.loads(request(url + urlencode({"match[]": found[1]})).data)["data"]
        else:
            results = self._server.query(re.fullmatch(r"query_result\((.+)\)", query)[1])
            texts = [f'{key}="{value}"' for labels, _ in results for key, value in labels.items()]
        matches = (re.search(variable["regex"][1:-1], text) for text in texts)
        return [each[each.lastindex or 0] for each in matches if each]

    def results(self, panel):
        return [self._server.query(self._fill(target["expr"])) for target in panel["targets"]]

    def show(self, title):
        (panel,) = [each for each in PANELS if each["title"] == title]
        return self.results(panel)[0]
