"""`threshold: served`, by every way in, against a count by hand."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

from monitor.client import Client, Stats
from monitor.outputs.prometheus.rules import recorded
from tests.prometheus.viewer import Viewer
from tests.support.inprocess import Monitor
from tests.support.promtool import check_rules, firing, gives, scraped
from tests.support.rows import cells, json_lines, labelled
from tests.support.served import eventually, run

SETTINGS = {"threshold": "served", "windows": ["1h"], "labels": {"delay": "0s"}}
NO_DECISION = "has no 'flagged' or 'threshold', which `threshold: served` needs"


def decided(count=300):
    """Rows with a decision, a threshold or both. No one threshold would give their decisions."""
    random, rows = np.random.default_rng(0), []
    for n in range(count):
        label = int(random.random() < 0.4)
        own = {"flagged": bool(random.random() < 0.2 + 0.6 * label)}
        limit = {"threshold": int(random.integers(1, 10)) / 10}
        row = {"id": f"r{n}", "score": int(random.integers(0, 11)) / 10, "label": label}
        rows.append(row | (own, limit, own | limit)[n % 3])
    return rows


def by_hand(rows, is_flagged):
    names = {(True, 1): "tp", (True, 0): "fp", (False, 1): "fn", (False, 0): "tn"}
    return cells(**Counter(names[is_flagged(row), row["label"]] for row in rows))


def as_served(row):
    return row["flagged"] if "flagged" in row else row["score"] >= row["threshold"]


ROWS = decided()
UNDECIDED = {"id": "undecided", "score": 0.9, "label": 1}
SERVED, AT_HALF = by_hand(ROWS, as_served), by_hand(ROWS, lambda row: row["score"] >= 0.5)
RECALL = SERVED["tp"] / (SERVED["tp"] + SERVED["fn"])


def written(path, rows):
    if path.suffix == ".jsonl":
        path.write_bytes(json_lines(rows))
        return path
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def counts(monitor, **labels):
    scrape = monitor.scrape()
    return [scrape.cells(threshold=each, **labels) for each in ("served", "0.5")]


def test_posted_predictions_are_judged_as_served_when_their_labels_come_after_a_crash(serve):
    monitor = serve(SETTINGS)
    assert monitor.predict([row | {"label": None} for row in ROWS])["rejected"] == 0
    monitor.kill()
    monitor = serve(SETTINGS)
    monitor.label([{"id": row["id"], "label": row["label"]} for row in ROWS])
    assert counts(monitor) == [SERVED, AT_HALF]
    scrape, report = monitor.scrape(), monitor.get("/v1/report")["models"]["default"]
    assert scrape.value("classifier_operating_threshold_info", threshold="served") == 1
    assert scrape.value("classifier_recall_ratio", threshold="served") == pytest.approx(RECALL)
    assert scrape.value("classifier_predictions_total", flagged="true") == sum(map(as_served, ROWS))
    assert (report["threshold"], report["confusion"]) == ("served", SERVED)
    missed = {row["id"] for row in ROWS if row["label"] and not as_served(row)}
    assert {each["id"] for each in monitor.get("/v1/misses")["misses"]} == missed


@pytest.mark.parametrize(
    ("decision", "reason"),
    [
        ({}, NO_DECISION),
        ({"flagged": None, "threshold": ""}, NO_DECISION),
        ({"flagged": "maybe", "threshold": 0.5}, "must be true or false"),
        ({"threshold": "high"}, "is not a number"),
    ],
)
def test_a_row_without_a_usable_decision_is_rejected_with_the_reason(decision, reason):
    monitor = Monitor(**SETTINGS)
    reply = monitor.predict([*ROWS, UNDECIDED | decision])
    (error,) = reply["errors"]
    assert (reply["status"], error["line"]) == (400, len(ROWS) + 1)
    assert reason in error["reason"]
    assert counts(monitor) == [SERVED, AT_HALF]
    rejected = "threshold_monitor_rejected_events_total"
    assert monitor.scrape().value(rejected, kind="prediction", reason="decision") == 1


def test_the_client_sends_decisions_singly_and_as_columns(serve, caplog):
    monitor = serve(SETTINGS | {"fields": {"flagged": "blocked", "threshold": "limit"}})
    columns = {
        name: np.array([row.get(name, np.nan) for row in ROWS])
        for name in ("score", "label", "flagged", "threshold")
    }
    plain = {name: columns[name] for name in ("score", "label")}
    with Client(monitor.url) as client:
        for row in [*ROWS, UNDECIDED]:
            client.predict(**row, model="singly")
        client.predict_many(**columns, model="gaps")
        client.predict_many(**plain, flagged=np.array([*map(as_served, ROWS)]), model="booleans")
        client.predict_many(**plain, threshold=0.5, model="one threshold")
        assert client.flush(60)
        assert client.stats == Stats(accepted=4 * len(ROWS), rejected=1)
    for model in ("singly", "gaps", "booleans"):
        assert counts(monitor, model=model) == [SERVED, AT_HALF]
    assert counts(monitor, model="one threshold") == [AT_HALF, AT_HALF]
    assert "`threshold: served` needs" in caplog.text


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_report_judges_a_file_as_served(tmp_path, name):
    path = written(tmp_path / name, [*ROWS, UNDECIDED])
    result = run("report", "--predictions", path, "--threshold", "served", "--json")
    assert result.returncode == 1
    assert NO_DECISION in result.stderr
    report = json.loads(result.stdout)["models"]["default"]
    points = {each["threshold"]: each["confusion"] for each in report["thresholds"]}
    assert [report["confusion"], points["served"], points[0.5]] == [SERVED, SERVED, AT_HALF]


def test_the_terminal_shows_the_served_decisions_and_that_they_beat_any_threshold(tmp_path):
    path = written(tmp_path / "rows.csv", ROWS)
    shown = " ".join(run("report", "--predictions", path, "--threshold", "served").stdout.split())
    assert shown.startswith("Model default as served")
    assert "served * {tp} {fp} {fn} {tn}".format(**SERVED) + f" {RECALL:.4f}" in shown
    assert "cost less than any one threshold" in shown


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_send_carries_decisions_to_the_one_model_that_takes_them(serve, tmp_path, name):
    monitor = serve(SETTINGS | {"threshold": 0.5, "models": {"own": {"threshold": "served"}}})
    rows = [
        row | {"id": model + row["id"], "model": model}
        for model, each in (("own", [*ROWS, UNDECIDED]), ("fixed", ROWS))
        for row in each
    ]
    result = run("send", "--url", monitor.url, "--predictions", written(tmp_path / name, rows))
    assert result.returncode == 1
    assert NO_DECISION in result.stderr
    assert counts(monitor, model="own") == [SERVED, AT_HALF]
    assert counts(monitor, model="fixed") == [{}, AT_HALF]


def test_a_followed_file_has_its_own_names_for_the_decision(serve, tmp_path):
    names = {"flagged": "blocked", "threshold": "limit"}
    rows = [{names.get(key, key): each for key, each in row.items()} for row in [UNDECIDED, *ROWS]]
    source = {"predictions": str(written(tmp_path / "rows.csv", rows)), "fields": names}
    monitor = serve(SETTINGS | {"sources": [source]})
    eventually(lambda: monitor.scrape().events("prediction", "accepted") == len(ROWS))
    assert counts(monitor) == [SERVED, AT_HALF]
    assert monitor.scrape().events("prediction", "rejected") == 1
    assert monitor.await_log("rejected rows")["reasons"] == {"decision": 1}


def test_each_class_is_judged_at_the_rows_own_threshold():
    monitor = Monitor(**SETTINGS, classes=["cat", "dog"])
    row = {"scores": [0.6, 0.4], "label": "dog"}
    reply = monitor.predict(
        [row | {"threshold": 0.3}, row | {"threshold": 0.7}, row | {"flagged": 1}]
    )
    assert [each["line"] for each in reply["errors"]] == [3]
    classes = monitor.report()["classes"]
    assert classes["cat"]["confusion"] == cells(fp=1, tn=1)
    assert classes["dog"]["confusion"] == cells(tp=1, fn=1)


def test_alerts_go_by_the_decisions_of_all_replicas_and_not_by_the_scores(tmp_path):
    settings = SETTINGS | {"thresholds": [0.5], "alerts": {"recall_floor": 0.8}}

    def inputs(rows):
        replicas = {name: Monitor(**settings) for name in "ab"}
        for monitor, own in zip(replicas.values(), (rows[:30], rows[30:]), strict=True):
            monitor.predict(own)
        return [each for name, one in replicas.items() for each in scraped(one, instance=name)]

    hits = labelled(cells(tp=100, tn=100))
    let_through = [row | {"flagged": n < 50} for n, row in enumerate(hits)]
    recall = gives(f'sum({recorded.RECALL}{{threshold="served"}})', [({}, 0.5)])
    checks = [recall, firing(5, "ClassifierRecallBelowFloor")]
    check_rules(tmp_path, inputs(let_through), checks, settings)
    caught = [row | {"score": 0.1, "flagged": row["label"]} for row in hits]
    check_rules(tmp_path, inputs(caught), [firing(5)], settings)


def test_the_dashboard_opens_on_the_served_decisions(serve, prometheus, tmp_path):
    monitor = serve(SETTINGS)
    monitor.predict(ROWS)
    (tmp_path / "rules.yaml").write_text(run("rules", "--config", monitor.config_path).stdout)
    server = prometheus([monitor.address], {"rule_files": ["rules.yaml"]})
    viewer = Viewer(server, server.moment_with())
    assert viewer.chosen["threshold"] == "served"
    assert [value for _, value in viewer.show("Recall")] == [pytest.approx(RECALL)]
    assert {at["cell"]: n for at, n in viewer.show("Confusion matrix")} == SERVED
    thresholds = {at["threshold"] for at, _ in viewer.show("Trade-off across thresholds")}
    assert thresholds == set(viewer.options["threshold"]) - {"served"}
