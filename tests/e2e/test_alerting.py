import time

import pytest

from monitor.outputs.prometheus.rules import recorded
from tests.support.alertmanager import alertmanager
from tests.support.rows import cells, labelled
from tests.support.served import eventually, run

HEALTHY, DROPPED = cells(tp=18, fp=2, fn=2, tn=18), cells(tp=10, fp=2, fn=10, tn=18)


@pytest.mark.parametrize(
    ("name", "dropped", "fields", "summary"),
    [
        ("ClassifierRecallDrop", DROPPED, {}, 'Recall of model "spam" has dropped.'),
        (
            "ClassifierFlagsDrop",
            cells(fn=20, tn=20),
            {"label": None},
            'Model "spam" is flagging far less than usual.',
        ),
    ],
)
def test_a_drop_and_its_end_reach_a_webhook(
    serve, prometheus, tmp_path, name, dropped, fields, summary
):
    served = serve({"alerts": {"false_alarm_every": "1h"}, "labels": {"delay": "0s"}})
    (tmp_path / "rules.yaml").write_text(run("rules", "--config", served.config_path).stdout)

    def rows(matrix, at):
        return [row | fields for row in labelled(matrix, f"{at}-", model="spam", time=at)]

    def keep_posting(matrix, until):
        def post():
            assert served.predict(rows(matrix, time.time()))["rejected"] == 0
            return until()

        return eventually(post)

    with alertmanager(tmp_path) as (address, delivered):
        managers = [{"static_configs": [{"targets": [address]}]}]
        config = {"rule_files": ["rules.yaml"], "alerting": {"alertmanagers": managers}}
        server = prometheus([served.address], config, ["--rules.alert.resend-delay=1s"])
        now = time.time()
        served.predict([row for ago in range(600, 0, -1) for row in rows(HEALTHY, now - ago / 5)])
        keep_posting(HEALTHY, until=lambda: server.value(recorded.ALARM) == 0)
        assert delivered == []

        keep_posting(dropped, until=lambda: delivered)
        assert delivered[0]["status"] == "firing"
        assert delivered[0]["annotations"]["summary"] == summary

        keep_posting(HEALTHY, until=lambda: delivered[-1]["status"] == "resolved")

    page = {"alertname": name, "severity": "critical"}
    assert all(each["labels"] == page | {"job": "monitor", "model": "spam"} for each in delivered)
