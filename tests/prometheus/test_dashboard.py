import json
import time

import pytest

from monitor.outputs.prometheus import catalog as m
from tests.prometheus.viewer import DASHBOARD, FOLDED, PANELS, Viewer, queries
from tests.support.node import complaints, link_package
from tests.support.outside import PROJECT
from tests.support.promtool import check_rules, gives, series, steps
from tests.support.rows import cells, labelled
from tests.support.served import free_port, run

PLUGINS = {"stat": "Stat", "table": "Table", "timeseries": "TimeSeries", "trend": "Trend"}
# JSON holds an enum's value where the schema has the enum.
AS_JSON = """\
type Json<T> = T extends string ? `${T}` : T extends object ? {[K in keyof T]: Json<T[K]>} : T;
"""


def typed_source(dashboard):
    """TypeScript that compiles only if the dashboard fits Grafana's types."""
    raw = "@grafana/schema/dist/esm/raw"
    lines = [AS_JSON, f"import type * as core from '{raw}/dashboard/x/Dashboard_types.gen';"]
    for kind, name in PLUGINS.items():
        path = f"{raw}/composable/{kind}/panelcfg/x/{name}PanelCfg_types.gen"
        lines.append(f"import type * as {kind} from '{path}';")
    # An annotation's other keys belong to its data source, which the schema leaves open.
    shared = "name", "datasource", "enable", "iconColor"
    annotations = [{key: each[key] for key in shared} for each in dashboard["annotations"]["list"]]
    values = [("core.Dashboard", dashboard | {"annotations": {"list": annotations}})]
    for panel in (each for top in dashboard["panels"] for each in top.get("panels") or [top]):
        if (kind := panel["type"]) != "row":
            values += [("core.Panel", panel), (f"{kind}.Options", panel["options"])]
            values += [
                (f"{kind}.FieldConfig", {each["id"].removeprefix("custom."): each["value"]})
                for override in panel["fieldConfig"]["overrides"]
                for each in override["properties"]
                if each["id"].startswith("custom.")
            ]
    lines += [f"const v{n}: Json<{t}> = {json.dumps(v)};" for n, (t, v) in enumerate(values)]
    return "\n".join(lines)


def test_the_dashboard_fits_grafanas_schema(tmp_path):
    link_package(tmp_path, "@grafana/schema")
    spoiled = json.dumps(DASHBOARD).replace('"bottom"', '"under"').replace("gridPos", "gridPoss")
    (tmp_path / "good.ts").write_text(typed_source(DASHBOARD))
    (tmp_path / "bad.ts").write_text(typed_source(json.loads(spoiled)))
    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "--lib", "es2020"]
    assert complaints(tmp_path, "tsc", *options, "good.ts") == ""
    refused = complaints(tmp_path, "tsc", *options, "bad.ts")
    assert "under" in refused
    assert "gridPoss" in refused


def test_every_query_returns_data_from_the_demo_and_the_charts_outlast_it(serve, prometheus):
    demo = serve(command="demo", port=free_port())
    rules = {"rule_files": [str(PROJECT / "deploy/prometheus/demo-rules.yaml")]}
    server = prometheus([demo.address], rules)
    # One query lists the firing alerts, so there has to be one.
    viewer = Viewer(server, server.moment_with('ALERTS{alertstate="firing"}'))
    picked = {"job": "monitor", "model": "spam", "window": "30s", "threshold": "0.5"}
    assert viewer.chosen == picked | {"namespace": "", "cluster": "", "class": ""}
    assert (len(viewer.options["window"]), len(viewer.options["threshold"])) == (3, 19)
    assert [panel["title"] for panel in PANELS if not all(viewer.results(panel))] == []
    (releases,) = DASHBOARD["annotations"]["list"]
    marked = viewer.results({"targets": [releases["target"] | {"instant": True}]})
    assert "v2" in str(marked)
    rules = [rule for group in server.get("rules")["groups"] for rule in group["rules"]]
    assert [rule for rule in rules if rule["health"] == "err"] == []

    demo.kill()
    later = Viewer(server, end=time.time() + 600)
    assert (later.chosen, later.charts()) == (viewer.chosen, viewer.charts())
    assert later.show("Recall") == []


def test_the_threshold_picker_opens_on_the_threshold_in_use(serve, prometheus):
    served = serve({"threshold": 0.3})
    served.predict(labelled(cells(tp=1)))
    server = prometheus([served.address])
    for threshold in (0.3, 0.7, 0.4):
        served.reload({"threshold": threshold})
        moment = server.moment_with(f'{m.OPERATING_THRESHOLD}{{threshold="{threshold}"}}')
        assert Viewer(server, moment).chosen["threshold"] == str(threshold)


def test_the_same_dashboard_shows_each_model_of_another_configuration(serve, prometheus, tmp_path):
    names = ["a.c", "abc", 'say "hi"', "back\\slash's", "{{x}} $model", "a, b)", "é|.*"]
    served = serve({"threshold": 0.7, "windows": ["2h"], "labels": {"delay": "0s"}})
    for misses, name in enumerate([*names, "back`tick", "line\nbreak"], 1):
        matrix = cells(tp=10, fp=20, fn=misses, tn=30)
        assert served.predict(labelled(matrix, str(misses), model=name))["rejected"] == 0
    (tmp_path / "rules.yaml").write_text(run("rules", "--config", served.config_path).stdout)
    server = prometheus([served.address], {"rule_files": ["rules.yaml"]})
    moment = server.moment_with()
    assert sorted(Viewer(server, moment).options["model"]) == sorted(names)
    for misses, name in enumerate(names, 1):
        viewer = Viewer(server, moment, model=name)
        assert (viewer.chosen["window"], viewer.chosen["threshold"]) == ("2h", "0.7")
        assert [value for _, value in viewer.show("Recall")] == [pytest.approx(10 / (10 + misses))]
        assert {(at["truth"], at["decision"]): n for at, n in viewer.show("Confusion matrix")} == {
            ("positive", "flagged"): 10,
            ("negative", "flagged"): 20,
            ("positive", "not flagged"): misses,
            ("negative", "not flagged"): 30,
        }


def test_the_folded_rows_show_comparisons_money_and_classes(serve, prometheus):
    served = serve({"classes": ["a", "b"], "compare_to": "v1", "fields": {"amount": "amount"}})
    for model, scores in (("v1", [0.6, 0.4]), ("v2", [0.9, 0.8])):
        rows = [{"id": each, "label": each, "amount": 5} for each in "ab"]
        served.predict([row | {"model": model, "scores": scores} for row in rows])
    rules = {"rule_files": [str(PROJECT / "deploy/prometheus/demo-rules.yaml")]}
    server = prometheus([served.address], rules)
    viewer = Viewer(server, server.moment_with(), model="v2")
    assert all(all(viewer.results(each)) for each in FOLDED)
    (shown,) = viewer.results(FOLDED[-1])
    assert {(at["class"], at["predicted"]): n for at, n in shown} == {("a", "a"): 1, ("b", "a"): 1}


def test_each_alarm_has_a_panel_that_follows_the_worst_replica(tmp_path):
    panels = {
        "Recall alarm": (m.ALARM, {}),
        "Segment recall alarm": (m.SEGMENT_ALARM, {"segment": "channel", "value": "sms"}),
        "Precision alarm": (m.PRECISION_ALARM, {}),
        "Watching": (m.ARMED, {}),
        "Label feeds": (m.STALLED, {"flagged": "false"}),
        "Horizon": (m.OUTRUN, {}),
    }
    inputs, checks = [], []
    for title, (metric, labels) in panels.items():
        fine = int(metric is m.ARMED)
        inputs += series(metric, 1 - fine, model=title, instance="b", **labels)
        for model in panels:
            inputs += series(metric, fine, model=model, **labels)
            (query,) = queries(title, job="j", model=model)
            checks.append(gives(query, [({}, int(model == title))]))
    check_rules(tmp_path, inputs, checks)


def test_the_alarms_chart_has_no_line_for_each_quiet_segment_value(tmp_path):
    levels = {"email": 0, "chat": 0, "sms": steps(0, {2: 1})}
    inputs = [
        each
        for value, level in levels.items()
        for each in series(m.SEGMENT_ALARM, level, model="m", segment="channel", value=value)
    ]
    query = f"sum by (value) ({queries('Alarms', job='j', model='m')[1]})"
    checks = [gives(query, [({"value": "none"}, 0)], 1), gives(query, [({"value": "sms"}, 1)], 2)]
    check_rules(tmp_path, inputs, checks)


def test_it_opens_on_the_configurations_main_window():
    printed = json.loads(run("dashboard", "--config", PROJECT / "config/screening.yaml").stdout)
    variables = {each["name"]: each for each in printed["templating"]["list"]}
    assert variables["window"]["current"]["value"] == "90d"
