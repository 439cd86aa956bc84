import json
import re
import subprocess
from datetime import datetime

import pytest
import yaml
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from monitor.clock import DAY, HOUR, SECOND, iso_time, wall_clock
from monitor.config import parse_config
from monitor.outputs.prometheus.rules import recorded
from monitor.outputs.prometheus.rules.totals import further_records, total_records, verdict_records
from tests.commands.conftest import cli  # noqa: F401
from tests.prometheus.viewer import PANELS, Viewer
from tests.support.alarm_runs import from_then
from tests.support.inprocess import START
from tests.support.outside import program
from tests.support.prometheus import Prometheus
from tests.support.rows import cells, json_lines, labelled
from tests.support.served import run
from tests.support.traffic import simulate

MODEL = 'say "hi" \\ é'
CONFIG = {
    "timezone": "Asia/Kathmandu",
    "thresholds": [0.05],
    "windows": ["24h"],
    "segments": ["region"],
    "labels": {"delay": "12h"},
    "baseline": {"period": "1d"},
    "alerts": {"recall_floor": 0.7},
}


def seconds(iso):
    return datetime.fromisoformat(iso).timestamp()


def series(text):
    """Each series' values by time. The strict parser refuses any fault of order or syntax."""
    found = {}
    for family in text_string_to_metric_families(text):
        for name, labels, value, time, *_ in family.samples:
            found.setdefault((name, *labels.values()), {})[time.sec * SECOND] = value
    return found


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """The report on some days in which recall falls, and a Prometheus that holds their backfill."""
    folder = tmp_path_factory.mktemp("backfill")
    traffic = simulate(0, 4, recall=from_then(0.9, 0.4, 2), miss_wait=2 * HOUR)
    predictions = [
        {"id": n, "score": score, "time": START + time, "model": MODEL, "region": "ab"[n % 2]}
        for n, (score, time) in enumerate(
            zip(traffic.score.tolist(), traffic.time.tolist(), strict=True)
        )
    ]
    labels = [
        {"id": n, "label": int(traffic.label[n]), "time": START + int(known)}
        for n, known in enumerate(traffic.known)
        if known < 4 * DAY
    ]
    (folder / "p.jsonl").write_bytes(json_lines(predictions))
    (folder / "l.jsonl").write_bytes(json_lines(labels))
    (folder / "c.yaml").write_text(yaml.safe_dump(CONFIG))
    inputs = ["--predictions", "p.jsonl", "--labels", "l.jsonl", "--config", "c.yaml"]
    report = json.loads(run("report", *inputs, "--json", cwd=folder).stdout)["models"][MODEL]
    target = ["--target-label", "job=monitor", "--target-label", "instance=a:1"]
    printed = run("backfill", *inputs, *target, cwd=folder)
    assert printed.returncode == 0, printed.stderr
    (folder / "history.om").write_text(printed.stdout)
    create = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=72h"]
    subprocess.run([program("promtool"), *create, "history.om", "tsdb"], cwd=folder, check=True)
    with Prometheus(folder) as server:
        yield report, server, printed.stdout


def test_prometheus_gives_the_reports_days_at_each_midnight(imported):
    report, server, _ = imported
    at = '{threshold="0.5", job="monitor", instance="a:1"}'
    days = [each for each in report["periods"] if each["settled"]]
    assert len(days) == 3
    for day in days:
        end = seconds(day["start"]) + DAY // SECOND
        found = server.query(f"classifier_confusion_matrix{at}", time=end)
        assert {labels["cell"]: n for labels, n in found} == day["confusion"]
        assert {labels["model"] for labels, _ in found} == {MODEL}
        drift = day["ppv_drift"] if end > seconds(report["baseline"]["end"]) else None
        for name, expected in (day | {"ppv_drift": drift}).items():
            if name in ("recall", "precision", "ppv_drift"):
                assert server.value(f"classifier_{name}_ratio{at}", time=end) == expected


def test_promtool_drops_no_sample(imported):
    report, server, text = imported
    printed = sum(not line.startswith("#") for line in text.splitlines())
    names = re.findall(r"# TYPE (\S+)", text)
    count = "sum(count_over_time({}[30d]))".format
    assert sum(server.value(count(name), time=report["settled"]) for name in names) == printed


def test_each_series_begins_and_ends_when_it_should(imported):
    report, _, text = imported
    found = series(text)
    alarm = found["classifier_recall_drop_alarm", MODEL, "monitor", "a:1"]
    baseline = found[recorded.BASELINE_RECALL, MODEL, "0.5", "monitor"]
    fired = min(time for time, firing in alarm.items() if firing)
    assert 0 <= fired / SECOND - seconds(report["alarms"][0]["time"]) < 300
    assert 0 < min(baseline) / SECOND - seconds(report["baseline"]["end"]) <= 300
    assert -1 < seconds(report["settled"]) - max(alarm) / SECOND < 300
    live_only = ("threshold_monitor", "estimated", "score_drift", "settled", "delay", "_total")
    assert [key for key in found if any(word in key[0] for word in live_only)] == []


def test_the_recorded_series_are_what_the_rules_would_record(imported):
    report, server, _ = imported
    time = seconds(report["settled"]) // 300 * 300

    def values(query, added=None):
        return {
            frozenset((labels | (added or {}) | {"__name__": ""}).items()): value
            for labels, value in server.query(query, time=time)
        }

    by_name = {}
    for rule in (*verdict_records(parse_config(CONFIG)), *total_records(), *further_records()):
        by_name.setdefault(rule["record"], {}).update(values(rule["expr"], rule.get("labels")))
    # This history has one binary model and no amounts, and its recall falls in every segment.
    unused = re.compile("paired|difference|class_matrix|amount|mostly_in|release")
    empty = {name for name in by_name if not by_name[name] and not unused.search(name)}
    assert empty == {recorded.PARTIAL, recorded.SETTLED, recorded.LAST_LABEL, recorded.FINDING}
    for name, expected in by_name.items():
        assert values(name) == pytest.approx(expected, abs=1e-9), name


def test_the_dashboard_has_history_without_gaps(imported):
    report, server, _ = imported
    end = seconds(report["settled"])
    every_minute = f'count_over_time({recorded.RECALL}{{threshold="0.5"}}[2d:1m])'
    assert server.value(every_minute, time=end) == 2 * 24 * 60
    viewer = Viewer(server, end)
    assert (viewer.chosen["job"], viewer.chosen["window"]) == ("monitor", "24h")
    empty = [each["title"] for each in PANELS if not any(viewer.results(each))]
    charts = [each for each in empty if re.search("recall|precision|ppv|matrix", each, re.I)]
    assert charts == ["Early recall"]


def test_the_dashboard_shows_history_that_ended_before_its_time_range_does(imported):
    report, server, _ = imported
    end, week = seconds(report["settled"]), 7 * DAY // SECOND
    at_the_end, later = (Viewer(server, end + hours * 3600, week) for hours in (0, 3))
    assert (later.chosen["window"], later.chosen["threshold"]) == ("24h", "0.5")
    assert later.charts() == at_the_end.charts() >= {"Recall over time", "PPV drift by cause"}


def rows_at(time, matrix, **fields):
    return labelled(matrix, str(time), time=iso_time(time), **fields)


EDGES = json_lines(
    rows_at(START, cells(tp=1))
    + rows_at(START + HOUR - 1, cells(fn=1))
    + rows_at(START + HOUR, cells(tp=3))
    + rows_at(START + 3 * HOUR, cells(tn=1))
)
TIMED = "backfill --predictions p.jsonl --step 1h"


def test_a_window_holds_its_start_and_not_its_end(cli):  # noqa: F811
    result = cli(TIMED, {"p.jsonl": EDGES})
    recall = series(result.out)["classifier_recall_ratio", "default", "1h", "0.5"]
    assert recall == {START + HOUR: 0.5, START + 2 * HOUR: 1}
    assert "gaps" in result.err
    part = cli(f"{TIMED} --start {iso_time(START + HOUR + 1)} --end {iso_time(START + 2 * HOUR)}")
    assert {time for each in series(part.out).values() for time in each} == {START + 2 * HOUR}


def test_each_model_and_class_has_its_own_span(cli):  # noqa: F811
    late = {"model": "pets", "score": "dog", "label": "cat", "time": START + 2 * HOUR}
    config = yaml.safe_dump({"models": {"pets": {"classes": ["cat", "dog"]}}})
    result = cli(
        f"{TIMED} --config c.yaml", {"p.jsonl": EDGES + json_lines([late]), "c.yaml": config}
    )
    found = series(result.out)
    assert found[recorded.RECALL, "pets", "1h", "0.5", "cat"] == {START + 3 * HOUR: 0}
    assert list(found[recorded.MAIN_WINDOW, "pets", "24h", "dog"]) == [START + 3 * HOUR]


def test_rejected_rows_and_recent_times_are_pointed_out(cli):  # noqa: F811
    now = wall_clock()
    rows = rows_at(now - 2 * HOUR, cells(tp=1)) + rows_at(now, cells(tn=1)) + [{"score": 7}]
    result = cli(TIMED, {"p.jsonl": json_lines(rows)})
    assert (result.status, result.out[-6:]) == (1, "# EOF\n")
    assert "Rejected 1 row" in result.err
    assert "last 3 hours" in result.err


@pytest.mark.parametrize(
    ("options", "rows", "status", "message"),
    [
        ("", b'{"score": 1, "label": 1}', 1, "--field time=COLUMN"),
        ("", b"\n", 1, "p.jsonl"),
        ("--start 2026-06-01", EDGES, 1, "nothing to print"),
        ("--end soon", EDGES, 2, "--end: 'soon' is not a time"),
        ("--step 0s", EDGES, 2, "at least 1s"),
        ("--step 5", EDGES, 2, "not a duration"),
        ("--target-label job", EDGES, 2, "NAME=VALUE"),
        ("--target-label __name__=x", EDGES, 2, "NAME=VALUE"),
        ("--target-label model=x", EDGES, 2, "sets model itself"),
        ("--step 1s", EDGES + b'{"score": 1, "label": 1, "time": 1e9}', 2, "--start and --end"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_refusals_print_no_samples(cli, options, rows, status, message):  # noqa: F811
    result = cli(f"{TIMED} {options}", {"p.jsonl": rows})
    assert (result.status, result.out) == (status, "")
    assert message in result.err
