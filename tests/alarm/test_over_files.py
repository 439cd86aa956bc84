import json

import numpy as np
import pandas as pd
import pytest

from monitor.clock import DAY, HOUR
from tests.support.alarm_runs import alarm_days
from tests.support.inprocess import START
from tests.support.outside import public_file
from tests.support.rows import cells, json_lines, labelled
from tests.support.served import run
from tests.support.traffic import simulate


def check(*options, **where):
    printed = run("report", "--check", "--json", *options, **where)
    return printed.returncode, json.loads(printed.stdout)["models"]["default"]


def test_a_file_gives_the_alarms_that_the_live_monitor_raised(tmp_path):
    traffic = simulate(
        3, 30, recall=lambda day: 0.7 if 15 <= day < 20 else 0.9, negatives=lambda day: 100
    )
    ((fired, cleared),) = alarm_days(0, 0, {}, step=HOUR, traffic=traffic)
    order = np.random.default_rng(0).permutation(len(traffic.time))
    rows = [f"{n},{traffic.score[n]},{START + traffic.time[n]}\n" for n in order]
    labels = [
        f"{n},{traffic.label[n]},{START + traffic.known[n]}\n"
        for n in order
        if traffic.known[n] < 30 * DAY
    ]
    (tmp_path / "p.csv").write_text("id,score,time\n" + "".join(rows))
    (tmp_path / "l.csv").write_text("id,label,time\n" + "".join(labels))
    status, report = check("--predictions", "p.csv", "--labels", "l.csv", cwd=tmp_path)
    (alarm,) = report["alarms"]
    days = [
        (np.datetime64(alarm[key][:-1], "ms").astype(int) - START) / DAY
        for key in ("time", "cleared")
    ]
    assert (status, days) == (0, pytest.approx([fired, cleared], abs=0.5))


def test_with_its_days_as_dates_no_finding_calls_a_rise_a_fall(tmp_path):
    table = pd.read_csv(public_file("elec2_logreg.csv.gz"))
    table["time"] = pd.Timestamp("1996-05-07") + pd.to_timedelta(table.day, "D")
    table.to_csv(tmp_path / "p.csv", columns=["id", "time", "score", "label"], index=False)
    _, report = check("--predictions", tmp_path / "p.csv")
    assert [each for each in report["findings"] if "Precision fell" in each["text"]] == []


def test_electricity_prices_alarm_as_recall_falls():
    status, report = check("--predictions", public_file("elec2_logreg.csv.gz"))
    assert status == 3
    # Recall is under 0.35 from day 180 to day 540, at 48 rows a day.
    assert any(
        each["row"] < 200 * 48 and (each["cleared"] or 1e9) > 540 * 48 for each in report["alarms"]
    )


def test_shuffled_mammograms_never_do():
    status, report = check("--predictions", public_file("mammography_logreg.csv"))
    assert (status, report["alarms"]) == (0, [])


@pytest.mark.parametrize(("floor", "status"), [(0.85, 0), (0.9, 3)])
def test_check_judges_the_floor_by_the_upper_bound(tmp_path, floor, status):
    (tmp_path / "p.jsonl").write_bytes(json_lines(labelled(cells(tp=80, fn=20))))
    (tmp_path / "c.yaml").write_text(f"alerts: {{recall_floor: {floor}}}")
    assert check("--predictions", "p.jsonl", "--config", "c.yaml", cwd=tmp_path)[0] == status
