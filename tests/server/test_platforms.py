"""The serving platforms' own logs, through the real commands."""

import json
from base64 import b64encode

import pytest

from monitor.clock import iso_time, wall_clock
from tests.platforms.payloads import (
    SELDON_MODEL,
    capture,
    ground_truth,
    kserve_headers,
    ndarray,
    output,
    seldon_headers,
    v2,
)
from tests.support.rows import cells, json_lines
from tests.support.served import eventually, request, run

AT = {"window": "1h", "threshold": "0.5"}
SCORES, TRUTHS = [0.9, 0.8, 0.2, 0.1, 0.3], [1, 0, 1, 0, 0]
CONFUSION = cells(tp=1, fp=1, fn=1, tn=2)
PAIRS = [[1 - score, score] for score in SCORES]


def test_kserve_and_seldon_events_give_the_plain_counts(serve):
    served, now = serve({"segments": ["region"]}), iso_time(wall_clock())
    v2_reply = v2(output("predict", [5], SCORES), id="k2")
    for headers, body, accepted in (
        (kserve_headers("k1", {"Region": ["eu"]}), {"predictions": PAIRS}, 5),
        (kserve_headers(inferenceservicename="other"), v2_reply | {"model_name": "other"}, 5),
        (kserve_headers(type="org.kubeflow.serving.inference.request"), {"instances": [1]}, 0),
        (kserve_headers(component="transformer"), {"predictions": PAIRS}, 0),
        (seldon_headers("s1"), ndarray(PAIRS), 5),
        (seldon_headers("s1", "feedback"), {"truth": ndarray(TRUTHS)}, 5),
    ):
        reply = served.post("/v1/cloudevents", body, headers | {"Ce-Time": now})
        assert reply == {"status": 200, "accepted": accepted, "rejected": 0}
    for id in ("k1", "k2"):
        served.label([{"id": f"{id}-item-{n}", "label": truth} for n, truth in enumerate(TRUTHS)])
    scrape = served.scrape()
    for model in ("mail", "other", SELDON_MODEL):
        assert scrape.cells(model=model, **AT) == CONFUSION
    assert scrape.cells("classifier_segment_confusion_matrix", value="eu", window="1h") == CONFUSION
    assert "Ce-Type" in served.post("/v1/cloudevents", {})["error"]


def test_a_logger_gives_the_token_as_a_password_and_fields_may_be_renamed(serve, tmp_path):
    (tmp_path / "token").write_text("abc")
    served = serve({"server": {"token_file": "token"}, "fields": {"id": "order_id"}})
    token = {"Authorization": b"Basic " + b64encode(b"monitor:abc")}
    headers = kserve_headers(metadata={"Order-Id": ["o7"]}, time=iso_time(wall_clock()))
    assert served.post("/v1/cloudevents", {"predictions": [0.9]}, headers)["status"] == 401
    assert served.post("/v1/cloudevents", {"predictions": [0.9]}, headers | token)["status"] == 200
    assert request(served.url + "/v1/events?id=o7", headers=token).status == 200


@pytest.fixture
def sagemaker_files(tmp_path):
    now = iso_time(wall_clock())
    captures = [
        capture(str(score), "BASE64", eventId=f"e{n}", inferenceTime=now)
        for n, score in enumerate(SCORES)
    ]
    truths = [ground_truth(str(truth), f"e{n}") for n, truth in enumerate(TRUTHS)]
    for folder, lines in (("capture", captures), ("truth", truths)):
        (tmp_path / folder / "02/16").mkdir(parents=True)
        (tmp_path / folder / "02/16/a.jsonl").write_bytes(json_lines(lines).rstrip())
    return ["--predictions", "capture/02/16/a.jsonl", "--labels", "truth/02/16/a.jsonl"]


def test_sagemaker_files_are_recognised_by_report_and_send(serve, tmp_path, sagemaker_files):
    report = json.loads(run("report", "--json", *sagemaker_files, cwd=tmp_path).stdout)
    assert report["models"]["default"]["confusion"] == CONFUSION
    served = serve({"fields": {"id": "order", "time": "at"}})
    assert run("send", "--url", served.url, *sagemaker_files, cwd=tmp_path).returncode == 0
    assert served.scrape().cells(**AT) == CONFUSION


def test_sagemaker_folders_are_followed(serve, sagemaker_files):
    sources = [
        {"predictions": "capture/**/*.jsonl", "format": "sagemaker", "model": "churn"},
        {"labels": "truth/**/*.jsonl", "format": "sagemaker"},
    ]
    served = serve({"sources": sources})
    eventually(lambda: served.scrape().cells(model="churn", **AT) == CONFUSION)
