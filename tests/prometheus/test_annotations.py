"""What an alert says, from a real monitor's scrape, against that monitor's own findings."""

import pytest
import yaml

from monitor.clock import DAY
from tests.support import promtool
from tests.support.inprocess import START, Monitor
from tests.support.rows import cells, labelled
from tests.support.served import run

SETTINGS = {"segments": ["channel"], "labels": {"delay": "0s"}, "alerts": {"recall_floor": 0.8}}
LINKS = "--monitor-url", "https://example.org/tm/", "--runbook-url", "https://example.org/alerts"


def test_an_alert_has_the_numbers_the_start_the_segment_and_the_links(tmp_path):
    monitor = Monitor(block_bits=16, now=START + 30 * DAY, **SETTINGS)
    rows = []
    for day in range(30):
        for channel in ("email", "sms"):
            hits = 30 if channel == "sms" and day >= 24 else 90
            own = {"model": "a&b", "channel": channel, "time": START + day * DAY + DAY // 2}
            rows += labelled(cells(hits, 10, 100 - hits, 90), f"{day}{channel}", **own)
    monitor.predict(rows)
    findings = {each["alert"]: each for each in monitor.report(model="a&b")["findings"]}
    began = findings["ClassifierRecallDrop"]["since"][:16].replace("T", " ")
    assert findings["ClassifierRecallDrop"]["text"] == (
        f"Recall fell from 90% to about 60%, mostly in channel = sms, starting around {began} UTC."
    )

    def page(name, summary, description, view="", **labels):
        runbook = f"https://example.org/alerts#{name.lower()}"
        annotations = {"summary": summary, "description": description, "runbook": runbook}
        annotations |= {"runbook_url": runbook, "monitor_url": f"{LINKS[1]}#model=a%26b{view}"}
        labels |= {"job": "j", "model": "a&b", "severity": findings[name]["severity"]}
        return {"exp_labels": labels, "exp_annotations": annotations}

    drop = page(
        "ClassifierRecallDrop",
        'Recall of model "a&b" has dropped.',
        'Recall fell from 90% to about 60%, mostly in "channel" = "sms", '
        f"starting around {began} UTC.",
    )
    floors = [
        page(
            "ClassifierRecallBelowFloor",
            'Recall of model "a&b" is under its floor.',
            f'In window "{window}", recall is {recall}, under the floor of 80%.',
            f"&window={window}",
            window=window,
            threshold="0.5",
        )
        for window, recall in (("24h", "60%"), ("7d", "64.29%"))
    ]
    inputs = [
        {"series": promtool.selector(name, labels), "values": f"{float(value)!r}x5"}
        for name, labels, value in promtool.scraped(monitor)
    ]
    alerts = [
        {"alertname": name, "eval_time": "5m", "exp_alerts": pages}
        for name, pages in (
            ("ClassifierRecallDrop", [drop]),
            ("ClassifierRecallBelowFloor", floors),
        )
    ]
    test = {"interval": "1m", "input_series": inputs, "alert_rule_test": alerts}
    (tmp_path / "config.yaml").write_text(yaml.dump(SETTINGS))
    rules = run("rules", "--config", tmp_path / "config.yaml", *LINKS).stdout
    promtool.run_suite(tmp_path, rules, test)


@pytest.mark.parametrize(("options", "page"), [((), "https://configured/"), (LINKS[:2], LINKS[1])])
def test_alerts_link_to_the_configured_page_unless_another_is_given(tmp_path, options, page):
    (tmp_path / "config.yaml").write_text("alerts: {monitor_url: 'https://configured/'}")
    rules = promtool.every_rule(run("rules", "--config", tmp_path / "config.yaml", *options).stdout)
    links = (rule["annotations"]["monitor_url"] for rule in rules if "alert" in rule)
    assert {link.partition("#")[0] for link in links} == {page}


@pytest.mark.parametrize(
    "url", ["docs/alerts.md", "https://a/{{ .Value }}", "https://a/#b", "https://me:secret@a/"]
)
def test_a_link_that_would_not_work_is_refused(url):
    result = run("rules", "--runbook-url", url)
    assert (result.returncode, "must start with http" in result.stderr) == (2, True)
