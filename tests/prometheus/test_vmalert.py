"""The rules under a real vmalert, which writes recorded series later than Prometheus does."""

import json
import re
import subprocess
import time
from contextlib import contextmanager

from monitor.config import parse_config
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import rule_file
from tests.support.inprocess import Monitor
from tests.support.outside import program
from tests.support.promtool import scraped, selector
from tests.support.rows import cells, labelled
from tests.support.served import eventually, free_port, request

SETTINGS = {"labels": {"delay": "0s"}, "alerts": {"recall_floor": 0.8}}
FOUND = "recall_drop", "flags_drop", "labels_stopped", "predictions_stopped"


@contextmanager
def running(folder, name, *options):
    address = f"127.0.0.1:{free_port()}"
    command = [program(name), f"-httpListenAddr={address}", *options]
    with (
        (folder / f"{name}.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stderr=log) as process,
    ):
        try:
            eventually(lambda: is_up(f"http://{address}"))
            yield f"http://{address}"
        finally:
            process.kill()


def is_up(url):
    try:
        return request(f"{url}/health").status == 200
    except OSError:
        return False


def test_alerts_on_findings_and_on_totals_fire(tmp_path):
    monitor = Monitor(**SETTINGS)
    monitor.predict(labelled(cells(700, 50, 300, 900)))
    own = {"job": "j", "instance": "a", "model": "default"}
    samples = [
        (name, labels, 1 if name == m.FINDING.name and labels["kind"] in FOUND else value)
        for name, labels, value in scraped(monitor)
        if name != m.SILENCE.name
    ] + [(m.SILENCE.name, own | {"kind": kind}, 7200) for kind in FOUND[2:]]
    now = int(time.time() * 1000)
    lines = [
        f"{selector(name, labels)} {value} {now + seconds * 1000}\n"
        for name, labels, value in samples
        for seconds in range(-600, 300, 15)
    ]
    # How long an alert waits is tested with promtool.
    rules = re.sub(r" +for: \w+\n", "", rule_file(parse_config(SETTINGS)))
    (tmp_path / "rules.yaml").write_text(rules)
    with running(tmp_path, "victoria-metrics", "-search.latencyOffset=1s") as store:
        request(f"{store}/api/v1/import/prometheus", "".join(lines).encode())
        options = [f"-datasource.url={store}", f"-remoteWrite.url={store}", "-notifier.blackhole"]
        timing = ["-evaluationInterval=2s", "-rule.evalDelay=2s"]
        with running(tmp_path, "vmalert", "-rule=rules.yaml", *options, *timing) as vmalert:

            def firing():
                groups = json.loads(request(f"{vmalert}/api/v1/rules").data)["data"]["groups"]
                rules = [rule for group in groups for rule in group["rules"]]
                assert [rule["lastError"] for rule in rules if rule["lastError"]] == []
                return {rule["name"] for rule in rules if rule["state"] == "firing"}

            expected = {"RecallDrop", "FlagsDrop", "LabelsStopped", "PredictionsStopped"}
            expected = {f"Classifier{each}" for each in (*expected, "RecallBelowFloor")}
            eventually(lambda: firing() == expected)
