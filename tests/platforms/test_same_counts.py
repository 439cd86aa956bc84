"""Every format gives the counts that the same cases give as plain events."""

import json
import random

import pytest

from monitor.config import parse_config
from monitor.inputs.platforms.sagemaker import convert_line
from tests.platforms.payloads import (
    SELDON_MODEL,
    capture,
    convert,
    ground_truth,
    kserve_headers,
    ndarray,
    output,
    seldon_headers,
    tensor,
    v2,
)
from tests.support.inprocess import Monitor


def pairs(scores):
    return [[1 - score, score] for score in scores]


def flat_pairs(scores):
    return [value for pair in pairs(scores) for value in pair]


def lines(values):
    return "".join(f"{value}\n" for value in values)


def kserve(body):
    return lambda id, scores: convert(kserve_headers(id), body(scores))


def seldon(body):
    return lambda id, scores: convert(seldon_headers(id), body(scores))


def sagemaker(data, encoding="CSV"):
    def events(id, scores):
        line = capture(data(scores), encoding, lines("4,2" for _ in scores), inferenceId=id)
        return convert_line(line, "prediction", parse_config({}), "mail")

    return events


def feedback(truth):
    return lambda id, labels: convert(seldon_headers(id, "feedback"), {"truth": truth(labels)})


def plain(field):
    def events(id, values):
        ids = [id] if len(values) == 1 else [f"{id}-item-{n}" for n in range(len(values))]
        return [{"id": each, field: value} for each, value in zip(ids, values, strict=True)]

    return events


def linear_learner(scores):
    return [{"score": score, "predicted_label": round(score)} for score in scores]


PREDICTIONS = {
    "kserve v1": kserve(lambda s: {"predictions": s}),
    "kserve v1 pairs": kserve(lambda s: {"predictions": pairs(s)}),
    "kserve v1 by class": kserve(lambda s: {"predictions": [{"1": p, "0": 1 - p} for p in s]}),
    "kserve batcher": kserve(lambda s: {"message": "", "batchId": "b", "predictions": s}),
    "kserve v2": kserve(lambda s: v2(output("output-0", [len(s)], s))),
    "kserve v2 column": kserve(lambda s: v2(output("output-0", [len(s), 1], s))),
    "kserve v2 pairs": kserve(lambda s: v2(output("output-0", [len(s), 2], flat_pairs(s)))),
    "kserve v2 nested": kserve(lambda s: v2(output("output-0", [len(s), 2], pairs(s)))),
    "seldon ndarray": seldon(lambda s: ndarray(pairs(s), ["t:0", "t:1"])),
    "seldon named": seldon(lambda s: ndarray([[p, 1 - p] for p in s], ["yes", "no"])),
    "seldon one column": seldon(lambda s: ndarray([[p] for p in s], ["proba"])),
    "seldon tensor": seldon(lambda s: tensor([len(s), 2], flat_pairs(s))),
    "seldon json": seldon(lambda s: {"jsonData": {"predictions": s}}),
    "seldon v2": seldon(lambda s: v2(output("predict", [len(s), 1], s))),
    "sagemaker lines": sagemaker(lines),
    "sagemaker one line": sagemaker(lambda s: ",".join(map(str, s))),
    "sagemaker pairs": sagemaker(lambda s: lines(f"{1 - p},{p}" for p in s)),
    "sagemaker bracketed pairs": sagemaker(lambda s: ",".join(map(str, pairs(s)))),
    "sagemaker json": sagemaker(lambda s: {"predictions": linear_learner(s)}, "JSON"),
    "sagemaker json lines": sagemaker(lambda s: lines(map(json.dumps, linear_learner(s))), "JSON"),
    "sagemaker base64 csv": sagemaker(lines, "BASE64"),
    "sagemaker base64 json": sagemaker(pairs, "BASE64"),
}
LABELS = {
    "seldon ndarray": feedback(ndarray),
    "seldon column": feedback(lambda labels: ndarray([[label] for label in labels])),
    "seldon one-hot": feedback(lambda labels: ndarray(pairs(labels))),
    "seldon named": feedback(lambda labels: ndarray([[y, 1 - y] for y in labels], ["yes", "no"])),
    "seldon tensor": feedback(lambda labels: tensor([len(labels), 2], flat_pairs(labels))),
    "sagemaker": lambda id, labels: convert_line(
        ground_truth(lines(labels), id), "label", parse_config({}), None
    ),
}


def counts(predictions, labels):
    """By model, at every threshold, over requests of one to four rows."""
    monitor, chance = Monitor(labels={"delay": "0s"}), random.Random(1)
    predicted, labelled = [], []
    for number in range(40):
        scores = [chance.random() for _ in range(number % 4 + 1)]
        predicted += predictions(f"r{number}", scores)
        labelled += labels(f"r{number}", [int(chance.random() < score) for score in scores])
    for reply in (monitor.predict(predicted), monitor.label(labelled)):
        assert reply == {"status": 200, "accepted": 100, "rejected": 0}
    return {name: model["thresholds"] for name, model in monitor.models().items()}


@pytest.fixture(scope="module")
def expected():
    table = counts(plain("score"), plain("label"))["default"]
    assert sum(table[9]["confusion"].values()) == 100
    assert all(table[9]["confusion"].values())
    return table


@pytest.mark.parametrize("name", PREDICTIONS)
def test_predictions(name, expected):
    model = SELDON_MODEL if name.startswith("seldon") else "mail"
    assert counts(PREDICTIONS[name], plain("label")) == {model: expected}


@pytest.mark.parametrize("name", LABELS)
def test_labels(name, expected):
    assert counts(PREDICTIONS["seldon ndarray"], LABELS[name]) == {SELDON_MODEL: expected}


def test_graph_nodes_and_shadows_stay_apart_and_their_repeats_count_once():
    monitor = Monitor()
    for place, score in [({}, 0.9), ({}, 0.9), ({"modelid": "b"}, 0.1), ({"endpoint": "b"}, 0.2)]:
        monitor.predict(convert(seldon_headers(**place), ndarray([score])))
        monitor.label(convert(seldon_headers(event="feedback", **place), {"truth": ndarray([1])}))
    found = {name: (each["predictions"], each["recall"]) for name, each in monitor.models().items()}
    assert found == {SELDON_MODEL: (1, 1), "mail/main/b": (1, 0), "mail/b/classifier": (1, 0)}
