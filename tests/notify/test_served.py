"""A real `serve`, real Apprise and a webhook on loopback."""

import json
import time

import pytest

from tests.support.rows import cells, labelled
from tests.support.served import eventually, request, run

HEALTHY, DROPPED = cells(tp=18, fp=2, fn=2, tn=18), cells(tp=10, fp=2, fn=10, tn=18)
NO_DELAY = {"labels": {"delay": "0s"}}


def rows(matrix, at):
    return labelled(matrix, f"case-{at}-", model="spam", time=at)


def test_a_fall_and_its_end_are_each_delivered_once_through_a_restart(serve, webhooks, tmp_path):
    hook = webhooks()
    (tmp_path / "urls").write_text(f"# On call\n\n{hook.url}\n")
    config = NO_DELAY | {"alerts": {"false_alarm_every": "1h", "notify": "urls"}}

    def keep_posting(matrix, until):
        def post():
            assert served.predict(rows(matrix, time.time()))["rejected"] == 0
            return until()

        return eventually(post)

    served, now = serve(config), time.time()
    served.predict([row for ago in range(600, 0, -1) for row in rows(HEALTHY, now - ago / 5)])
    hook.is_up = False
    keep_posting(DROPPED, until=lambda: hook.refused > 1)
    assert served.get("/v1/page")["undelivered"] == 1
    served.kill()

    hook.is_up, logs = True, served.log_text
    served = serve(config)
    keep_posting(DROPPED, until=lambda: hook.messages)
    assert served.stop() == 0

    logs += served.log_text
    served = serve(config)
    assert b"case-" not in (
        stored := (tmp_path / "threshold-monitor-data/notices.json").read_bytes()
    )
    keep_posting(HEALTHY, until=lambda: "success" in [each["type"] for each in hook.messages])
    assert hook.titles() == ["Critical: spam: recall drop", "Ended: spam: recall drop"]
    assert hook.messages[0]["message"].startswith("Recall fell from 90% to about ")
    assert "s3cret" not in logs + served.log_text + stored.decode()
    assert "urls, line 3" in logs


def test_a_forgotten_models_finding_ends(serve, webhooks, tmp_path):
    hook = webhooks()
    (tmp_path / "urls").write_text(hook.url)
    served = serve(NO_DELAY)
    served.predict(rows(cells(tp=50, fn=50), time.time()))
    served.reload(NO_DELAY | {"windows": ["1h"], "alerts": {"recall_floor": 0.9, "notify": "urls"}})
    eventually(lambda: hook.messages)
    assert request(served.url + "/v1/models?model=spam", method="DELETE").status == 200
    eventually(lambda: hook.messages[1:])
    assert hook.titles() == [f"{word}: spam: recall below floor" for word in ("Critical", "Ended")]
    assert hook.messages[1]["message"].startswith("The model is no longer monitored here.")
    eventually(lambda: "spam" not in (tmp_path / "threshold-monitor-data/notices.json").read_text())


def test_a_source_that_stays_down_is_told_before_there_is_a_model(serve, webhooks, tmp_path):
    hook, record = webhooks(), tmp_path / "threshold-monitor-data/notices.json"
    (tmp_path / "urls").write_text(hook.url)
    source = {"sql": {"url": "sqlite:///none.db", "cursor": "n"}, "labels": "select * from t"}
    config = {"alerts": {"notify": "urls"}, "sources": [source]}
    served = serve(config)
    eventually(record.exists)
    assert (served.stop(), hook.messages) == (0, [])
    # In place of waiting ten minutes.
    (finding,) = json.loads(record.read_text())["open"]
    record.write_text(json.dumps({"open": [finding | {"first_seen": 0}]}))
    serve(config)
    eventually(lambda: hook.messages)
    assert hook.titles() == ["Warning: sources[0].labels: source down"]
    assert "unable to open database file" in hook.messages[0]["message"]


@pytest.mark.parametrize(
    ("setting", "content", "said"),
    [
        ("urls", "json://127.0.0.1:1/a\nnowhere://s3cret\n", "urls, line 2: is not one URL"),
        ("urls", "# None yet\n", "has no URL"),
        ("missing", "", "cannot read"),
        ("json://127.0.0.1:1/s3cret", "", "put the URL in a file"),
    ],
)
def test_a_bad_file_stops_the_start_and_shows_no_secret(tmp_path, setting, content, said):
    (tmp_path / "urls").write_text(content)
    (tmp_path / "config.yaml").write_text(f"alerts: {{notify: '{setting}'}}")
    result = run("serve", "--config", "config.yaml", "--listen", "127.0.0.1:0", cwd=tmp_path)
    assert (result.returncode, said in result.stderr) == (2, True), result.stderr
    assert "s3cret" not in result.stderr
