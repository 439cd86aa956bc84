"""The same events raise the same alarms, however they reach the monitor."""

import json

import numpy as np
import pytest

from monitor.clock import DAY, wall_clock
from tests.support.alarm_runs import from_then
from tests.support.inprocess import Monitor
from tests.support.served import Served, eventually, run
from tests.support.traffic import feed, simulate

DAYS = 180
SETTINGS = {"labels": {"horizon": "200d", "delay": "90d"}}
FILES = ["--predictions", "p.csv", "--labels", "l.csv"]
START = wall_clock() - DAYS * DAY


def verdicts(report):
    return [
        (each["kind"], each["time"], each["began"], each["cleared"]) for each in report["alarms"]
    ]


@pytest.fixture(scope="module")
def chargebacks():
    """They come 10 to 90 days late, and recall fell from 0.8 to 0.5 45 days ago."""
    few = dict.fromkeys(("positives", "negatives"), lambda day: 200)
    traffic = simulate(0, DAYS, recall=from_then(0.8, 0.5, DAYS - 45), **few)
    waits = np.random.default_rng(0).integers(10 * DAY, 90 * DAY, len(traffic.time))
    traffic.known = traffic.arrives = traffic.time + waits
    return traffic


@pytest.fixture(scope="module")
def lived(chargebacks):
    monitor = Monitor(block_bits=16, now=START, **SETTINGS)
    for _ in feed(monitor, chargebacks, DAY):
        pass
    ((kind, _, _, cleared),) = found = verdicts(monitor.report())
    assert (kind, cleared) == ("recall", None)
    return found


@pytest.fixture
def folder(tmp_path, chargebacks):
    made = enumerate(zip(chargebacks.score, START + chargebacks.time, strict=True))
    known = enumerate(zip(chargebacks.label, START + chargebacks.known, strict=True))
    scores = [f"{n},{score},{time}\n" for n, (score, time) in made]
    labels = [f"{n},{label},{time}\n" for n, (label, time) in known if time < START + DAYS * DAY]
    (tmp_path / "p.csv").write_text("id,score,time\n" + "".join(scores))
    (tmp_path / "l.csv").write_text("id,label,time\n" + "".join(labels))
    return tmp_path


def served_verdicts(served):
    return verdicts(served.get("/v1/report")["models"].get("default", {"alarms": []}))


def test_report(folder, lived):
    (folder / "c.yaml").write_text(json.dumps(SETTINGS))
    printed = run("report", *FILES, "--config", "c.yaml", "--check", "--json", cwd=folder)
    report = json.loads(printed.stdout)["models"]["default"]
    assert (printed.returncode, verdicts(report)) == (3, lived)


def test_send(folder, lived):
    with Served(folder, SETTINGS) as served:
        assert run("send", *FILES, "--url", served.url, cwd=folder).returncode == 0
        eventually(lambda: served_verdicts(served) == lived)
        assert served.scrape().value("classifier_recall_drop_alarm") == 1


def test_followed_files(folder, lived):
    sources = [{"predictions": str(folder / "p.csv")}, {"labels": str(folder / "l.csv")}]
    with Served(folder, SETTINGS | {"sources": sources}) as served:
        eventually(lambda: served_verdicts(served) == lived)
        assert served.scrape().value("classifier_recall_drop_alarm") == 1
