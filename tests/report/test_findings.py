"""Each finding, against the alerts that Prometheus raises on the same monitor's scrapes."""

import pytest

from monitor.clock import DAY, HOUR, MINUTE
from monitor.report.wording import percents
from tests.support.inprocess import Monitor
from tests.support.promtool import FIRING, check_rules, gives, scraped
from tests.support.rows import cells, json_lines, labelled

SETTINGS = {
    "thresholds": [0.95],
    "windows": ["4h"],
    "labels": {"delay": "0s"},
    "baseline": {"period": "1h"},
    "alerts": {"recall_floor": 0.7},
}
HEALTHY, CHANGE = cells(90, 10, 10, 90), 12


def unlabelled(rows, keep=lambda row: False):
    return [row if keep(row) else row | {"label": None} for row in rows]


# From the change on: each hour's rows, for how many hours, and the findings at the end.
STORIES = {
    "healthy": (labelled(HEALTHY), 8, []),
    "predictions stop": ([], 6, ["predictions_stopped"]),
    "labels stop": (unlabelled(labelled(HEALTHY)), 34, ["labels_stopped"]),
    "recall collapses": (
        labelled(cells(30, 10, 70, 90)),
        8,
        ["recall_drop", "recall_below_floor", "ppv_drift"],
    ),
    "the same in weighted rows": (
        labelled(cells(30, 10, 70, 90), weight=3),
        8,
        ["recall_drop", "recall_below_floor", "ppv_drift"],
    ),
    "a light dip in heavy rows": (
        labelled(cells(2, 0, 1, 3), weight=100),
        8,
        ["weighted_recall_below_floor"],
    ),
    "false positives flood": (labelled(cells(90, 60, 10, 40)), 8, ["precision_drop", "ppv_drift"]),
    "the scores are reversed": (
        labelled(cells(10, 90, 90, 10)),
        8,
        ["recall_drop", "precision_drop", "ranking_reversed", "recall_below_floor", "ppv_drift"],
    ),
    "few unflagged rows are labelled": (
        unlabelled(labelled(HEALTHY), lambda row: row["score"] > 0.5 or row["id"][-1] in "012"),
        8,
        ["label_coverage_skewed"],
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_findings_and_alerts_agree(tmp_path, story):
    changed, hours, kinds = STORIES[story]
    monitor, history, end = Monitor(block_bits=16, **SETTINGS), {}, CHANGE + hours
    # A young model is assumed to wobble.
    for ago in range(21 * DAY, 0, -4 * HOUR):
        monitor.predict(labelled(HEALTHY, f"{ago}-", time=monitor.now - ago))
    for hour in range(end + 1):
        monitor.wait(HOUR)
        rows = labelled(HEALTHY) if hour < CHANGE else changed
        monitor.predict([row | {"id": f"{hour}-{row['id']}"} for row in rows])
        for name, labels, value in scraped(monitor):
            history.setdefault((name, *labels.items()), {})[hour] = value
    findings = monitor.report()["findings"]
    # A day must pass before this one is an alert.
    findings = [each for each in findings if each["kind"] != "alarm_not_armed"]
    assert [each["kind"] for each in findings] == kinds
    inputs = [
        (name, dict(labels), lambda minute, by_hour=by_hour: by_hour.get(minute // 60))
        for (name, *labels), by_hour in history.items()
    ]
    alerts = [({"alertname": f["alert"], "severity": f["severity"]}, 1) for f in findings]
    check = gives(f"group by (alertname, severity) ({FIRING})", alerts, end * 60)
    check_rules(tmp_path, inputs, [check], SETTINGS, step=15)


def test_a_silence_says_how_long_and_is_listed_once_for_all_classes():
    monitor = Monitor(classes=["cat", "dog"])
    for day in range(5):
        monitor.predict({"id": day, "scores": [0.9, 0.1], "label": None if day else "cat"})
        monitor.wait(DAY if day < 4 else MINUTE)
    stopped = [each for each in monitor.report()["findings"] if each["kind"] == "labels_stopped"]
    assert [each["text"].partition(",")[0] for each in stopped] == [
        "Predictions have been coming for 3 days with no label"
    ]
    monitor.wait(4 * DAY)
    assert monitor.report()["findings"][0]["text"].startswith("No prediction has come for 4 days")


def test_the_terminal_and_check_give_the_same_sentences(cli, tmp_path):
    early = labelled(cells(tp=900, tn=900), "a", time="2026-03-01T00:00:00Z")
    late = labelled(cells(tp=10, fn=30), "b", time="2026-03-05T00:00:00Z")
    (tmp_path / "rows.jsonl").write_bytes(json_lines(early + late))
    command = f"report --predictions {tmp_path}/rows.jsonl --recall-floor 0.8 --check"
    findings = cli(f"{command} --json").models["default"]["findings"]
    assert "Recall is 25% over the latest 24h window, under the floor of 80%." in [
        each["text"] for each in findings
    ]
    result = cli(command)
    assert result.status == 3
    for each in findings:
        assert each["text"] in result.err
        assert each["text"] in " ".join(result.out.split())


@pytest.mark.parametrize(
    ("shares", "said"),
    [((0.909, 0.741), ["91%", "74%"]), ((0.797, 0.8), ["79.7%", "80.0%"]), ((0.998,), ["99.8%"])],
)
def test_rounding_hides_no_difference(shares, said):
    assert percents(*shares) == said


def test_the_terminals_days_are_not_all_unsettled_zeros(cli, tmp_path):
    rows = [
        row
        for day in range(1, 31)
        for row in unlabelled(
            labelled(HEALTHY, f"{day}-", time=f"2026-03-{day:02}"), lambda _, day=day: day < 10
        )
    ]
    (tmp_path / "rows.jsonl").write_bytes(json_lines(rows))
    shown = cli(f"report --predictions {tmp_path}/rows.jsonl --label-delay 21d").out
    assert "2026-03-08" in shown
    assert "2026-03-30 (unsettled)" not in shown
