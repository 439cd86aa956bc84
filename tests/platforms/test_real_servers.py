"""Replies of real model servers, byte for byte, under the headers that the loggers give them."""

import json
import math
import os
import random
from contextlib import contextmanager
from pathlib import Path

import pytest
from sklearn.metrics import confusion_matrix

from monitor.clock import iso_time, wall_clock
from tests.platforms.payloads import SELDON_MODEL, kserve_headers, seldon_headers
from tests.support.processes import await_ok, running
from tests.support.served import free_port, request

_draw = random.Random(0)
SCORES = [_draw.random() for _ in range(60)]
TRUTHS = [int(_draw.random() < score) for score in SCORES]
LOGITS = [math.log(score / (1 - score)) for score in SCORES]
WORDS = {"labels": {"positive": ["spam", 1], "negative": ["ham", 0]}}


@contextmanager
def model_server(name, folder, *models):
    variable = f"{name.upper()}_PYTHON"
    python = os.environ.get(variable) or pytest.skip(f"{variable} names no Python that has {name}")
    port, script = free_port(), Path(__file__).with_name("servers") / f"run_{name}.py"
    with running([python, script, str(port)], folder / "server.log") as process:
        for model in models:
            await_ok(process, f"http://127.0.0.1:{port}/v2/models/{model}/ready")

        def reply(path, body=None):
            headers = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
            sent = None if body is None else json.dumps(body).encode()
            response = request(f"http://127.0.0.1:{port}{path}", sent, headers)
            assert response.status == 200, (path, response.data)
            return response.data

        yield reply


@pytest.fixture(scope="module")
def kserve(tmp_path_factory):
    with model_server("kserve", tmp_path_factory.mktemp("kserve"), "pairs") as reply:
        yield reply


@pytest.fixture(scope="module")
def mlserver(tmp_path_factory):
    with model_server("mlserver", tmp_path_factory.mktemp("mlserver"), "numbers", "words") as reply:
        yield reply


def v2_request(values, *outputs, **fields):
    inputs = [{"name": "x", "shape": [len(values), 1], "datatype": "FP32", "data": values}]
    wanted = {"outputs": [{"name": name} for name in outputs]} if outputs else {}
    return {"inputs": inputs} | wanted | fields


def log(served, body, headers):
    response = request(
        served.url + "/v1/cloudevents", body, headers | {"Ce-Time": iso_time(wall_clock())}
    )
    return {"status": response.status, **json.loads(response.data)}


def check_counts(served, model, id, thresholds=(0.5,)):
    served.label([{"id": f"{id}-item-{n}", "label": truth} for n, truth in enumerate(TRUTHS)])
    scrape = served.scrape()
    for threshold in thresholds:
        expected = confusion_matrix(TRUTHS, [score >= threshold for score in SCORES]).ravel()
        found = scrape.cells(model=model, window="1h", threshold=str(threshold))
        assert found == dict(zip(("tn", "fp", "fn", "tp"), expected, strict=True)), model


ALL_COUNTED = {"status": 200, "accepted": len(SCORES), "rejected": 0}
SCORED, HARD = (0.2, 0.5, 0.8), (0.5,)
KSERVE_MODELS = {
    "one-score": SCORED,
    "pairs": SCORED,
    "hard": HARD,
    "booleans": HARD,
    "words": HARD,
    "frame": SCORED,
}


@pytest.mark.parametrize("name", KSERVE_MODELS)
def test_kserve_v1_replies_give_scikit_learns_counts(kserve, serve, name):
    served = serve(WORDS)
    body = kserve(f"/v1/models/{name}:predict", {"instances": [[score] for score in SCORES]})
    assert log(served, body, kserve_headers("r7")) == ALL_COUNTED
    check_counts(served, "mail", "r7", KSERVE_MODELS[name])


@pytest.mark.parametrize("name", KSERVE_MODELS)
def test_kserve_v2_replies_join_by_the_id_that_the_caller_sees(kserve, serve, name):
    # Each column of a frame becomes an output.
    served = serve(WORDS | {"fields": {"score": "spam"} if name == "frame" else {}})
    body = kserve(f"/v2/models/{name}/infer", v2_request(SCORES))
    assert log(served, body, kserve_headers()) == ALL_COUNTED
    check_counts(served, f"mail/{name}", json.loads(body)["id"], KSERVE_MODELS[name])


@pytest.mark.parametrize(
    ("name", "outputs", "fields", "thresholds"),
    [
        ("numbers", [], {}, HARD),
        ("words", [], {}, HARD),
        ("numbers", ["predict_proba"], {}, SCORED),
        ("words", ["predict", "predict_proba"], {"score": "predict_proba"}, SCORED),
    ],
)
def test_mlserver_replies_count_under_either_logger(
    mlserver, serve, name, outputs, fields, thresholds
):
    served = serve(WORDS | {"fields": fields, "segments": ["model_version"]})
    body = mlserver(f"/v2/models/{name}/infer", v2_request(LOGITS, *outputs, id="k"))
    assert log(served, body, kserve_headers()) == ALL_COUNTED
    check_counts(served, f"mail/{name}", "k", thresholds)
    by_version = served.scrape().cells(
        "classifier_segment_confusion_matrix", value="v3", window="1h"
    )
    assert sum(by_version.values()) == len(SCORES)
    assert log(served, body, seldon_headers("s", protocol="v2")) == ALL_COUNTED
    check_counts(served, SELDON_MODEL, "s", thresholds)


def test_the_other_routes_are_acknowledged_and_not_counted(kserve, mlserver, serve):
    either = [
        "/v2",
        "/v2/health/live",
        "/v2/health/ready",
        "/v2/models/words",
        "/v2/models/words/ready",
    ]
    own = ["/", "/metrics", "/v1/models", "/v1/models/words", "/v2/models"]
    replies = {f"kserve {path}": kserve(path) for path in either + own}
    replies |= {
        f"mlserver {path}": mlserver(path)
        for path in [*either, "/v2/docs", "/v2/docs/dataplane.json"]
    }
    replies["mlserver index"] = mlserver("/v2/repository/index", {})
    replies["mlserver load"] = mlserver("/v2/repository/models/numbers/load", {})
    replies["kserve load"] = kserve("/v2/repository/models/words/load", {})
    served, nothing = serve(), {"status": 200, "accepted": 0, "rejected": 0}
    answers = {route: log(served, body, kserve_headers()) for route, body in replies.items()}
    assert {route: each for route, each in answers.items() if each != nothing} == {}


def test_binary_tensors_are_refused_with_the_remedy(kserve, serve):
    asked = v2_request(SCORES, parameters={"binary_data_output": True})
    answer = log(serve(), kserve("/v2/models/pairs/infer", asked), kserve_headers())
    assert answer["status"] == 400
    assert "binary tensors" in answer["errors"][0]["reason"]
