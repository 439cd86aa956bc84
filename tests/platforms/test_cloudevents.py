import pytest

from monitor.errors import InputError, TooLargeError
from monitor.inputs.platforms.cloudevents import event_kind
from monitor.inputs.platforms.events import MOST_ROWS
from monitor.inputs.platforms.payload import MOST_VALUES
from tests.platforms.payloads import (
    SELDON_MODEL,
    TIME,
    column,
    convert,
    kserve_headers,
    ndarray,
    output,
    seldon_headers,
    v2,
)

V1 = {"predictions": [0.9]}
SCORE = output("output-0", [1], [0.9])
TWO_OUTPUTS = v2(output("predict", [1], [1]), output("predict_proba", [1, 2], [0.3, 0.7]))


@pytest.mark.parametrize(
    ("headers", "kind"),
    [
        (kserve_headers(), "prediction"),
        ({"CE-TYPE": "org.kubeflow.serving.inference.response"}, "prediction"),
        (seldon_headers(), "prediction"),
        (seldon_headers(event="feedback"), "label"),
    ],
)
def test_kinds(headers, kind):
    assert event_kind(headers) == kind


@pytest.mark.parametrize(
    "headers",
    [
        kserve_headers(type="org.kubeflow.serving.inference.request"),
        kserve_headers(component="transformer"),
        kserve_headers(component="explainer"),
        seldon_headers(event="inference.request"),
        seldon_headers(event="inference.outlier"),
    ],
)
def test_events_that_do_not_count(headers):
    assert event_kind(headers) is None
    assert convert(headers, V1) == []


@pytest.mark.parametrize("headers", [{}, {"Ce-Type": "com.example.order"}])
def test_other_events_are_pointed_to_the_plain_routes(headers):
    with pytest.raises(InputError, match="/v1/predictions"):
        event_kind(headers)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        {"name": "mail", "ready": True},
        {"models": ["mail"]},
        {"name": "mail", "platform": "", "outputs": [{"name": "p", "shape": [-1]}]},
        {"explanations": {"prediction": [1]}},
    ],
)
def test_kserve_replies_to_other_routes_do_not_count(body):
    assert convert(kserve_headers(), body) == []


def test_whole_events():
    shared = {"id": "r1", "time": TIME}
    assert convert(kserve_headers(), V1) == [shared | {"model": "mail", "score": 0.9}]
    assert convert(seldon_headers(), V1) == [shared | {"model": SELDON_MODEL, "score": 0.9}]
    feedback = {"response": ndarray([0.1]), "reward": 0, "truth": ndarray([1])}
    assert convert(seldon_headers(event="feedback"), feedback) == [shared | {"label": 1}]


@pytest.mark.parametrize(
    ("body", "field", "expected"),
    [
        (v2(SCORE, id="own"), "id", "own"),
        (v2(SCORE, id=None), "id", "r1"),
        (v2(SCORE, id="own"), "Ce-Id", "r1"),
        (v2(SCORE, id="own"), "order_id", "o7"),
        (V1, "Order-Id", "o7"),
    ],
)
def test_kserve_ids(body, field, expected):
    events = convert(kserve_headers(metadata={"Order-Id": ["o7"]}), body, fields={"id": field})
    assert column(events, "id") == [expected]


def test_no_other_id_stands_in_for_the_configured_one():
    with pytest.raises(InputError, match="metadataHeaders"):
        convert(kserve_headers(), V1, fields={"id": "order_id"})


def test_seldon_puid_stands_in_for_the_request_id():
    assert column(convert(seldon_headers("") | {"Seldon-Puid": "p"}, V1), "id") == ["p"]


def test_models_that_share_a_kserve_service_stay_apart():
    assert column(convert(kserve_headers(), v2(SCORE, model_name="b")), "model") == ["mail/b"]


def test_fields_model_names_a_header():
    events = convert(seldon_headers(), V1, fields={"model": "Ce-Inferenceservicename"})
    assert column(events, "model") == ["mail"]


def test_segments_come_from_rows_metadata_tags_and_event_headers_only():
    headers = kserve_headers(metadata={"Region": ["eu"], "Weight": ["70"]})
    headers["Authorization"] = "Bearer secret"
    rows = [{"score": 0.1, "age": 40}, {"score": 0.2, "region": "us"}]
    segments = ["region", "ce_namespace", "authorization", "weight"]
    shared = {"time": TIME, "model": "mail", "ce_namespace": "prod"}
    assert convert(headers, {"predictions": rows}, segments=segments) == [
        shared | {"id": "r1-item-0", "score": 0.1, "region": "eu"},
        shared | {"id": "r1-item-1", "score": 0.2, "region": "us"},
    ]
    tagged = convert(seldon_headers(), ndarray([0.9], tags={"region": "eu"}), segments=segments)
    assert column(tagged, "region") == ["eu"]
    versioned = convert(headers, v2(SCORE, model_version="3"), segments=["model_version"])
    assert column(versioned, "model_version") == ["3"]


@pytest.mark.parametrize(
    ("body", "field", "score"),
    [
        (TWO_OUTPUTS, "predict_proba", 0.7),
        (TWO_OUTPUTS, "predict_proba.0", 0.3),
        (TWO_OUTPUTS, "predict", 1),
        (v2(output("a", [1], [0.1]), output("a.b", [1], [0.2])), "a.b", 0.2),
        ({"predictions": [1], "probabilities": [0.8]}, "probabilities", 0.8),
    ],
)
def test_fields_score_names_an_output(body, field, score):
    assert column(convert(kserve_headers(), body, fields={"score": field}), "score") == [score]


def test_another_output_does_not_stand_in_for_the_named_one():
    with pytest.raises(InputError, match="'output-0'"):
        convert(kserve_headers(), v2(SCORE), fields={"score": "predict_proba"})


@pytest.mark.parametrize(
    ("headers", "body", "message"),
    [
        (kserve_headers(), TWO_OUTPUTS, "'predict', 'predict_proba'.*fields.score"),
        (kserve_headers(), {"predictions": [1], "probabilities": [0.8]}, "fields.score"),
        (kserve_headers(), b"\x0a\x04mail\xff", "gRPC"),
        (kserve_headers(), b"[" * 100_000, "nested too deeply"),
        (kserve_headers(), v2({"name": "p", "shape": [1]}), "binary"),
        (kserve_headers(), v2(output("p", [10**12, 2], [0.5, 0.5])), "shape"),
        (kserve_headers(), v2(output("p", [-1, -2], [0.5, 0.5])), "shape"),
        (kserve_headers(), v2(output("p", [2, 2], [[0.5, 0.5]])), "shape"),
        (kserve_headers(), v2(output("p", [1, 2, 2], [0.5] * 4)), "matrix"),
        (kserve_headers() | {"Ce-Metadata": "{"}, V1, "Ce-Metadata"),
        (kserve_headers("x" * 300), V1, "no usable id"),
        (seldon_headers(""), V1, "no usable id"),
        (seldon_headers(), ndarray([[0, 1]], ["a", "b" * 300]), "shorten data.names"),
        (seldon_headers(), {"strData": "0.9"}, "data.ndarray"),
        (seldon_headers(event="feedback"), {"reward": 1}, "reward is not a label"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_events(headers, body, message):
    with pytest.raises(InputError, match=message):
        convert(headers, body)


@pytest.mark.parametrize("rows", [MOST_ROWS + 1, MOST_VALUES + 1])
def test_limits(rows):
    with pytest.raises(TooLargeError, match="smaller batches"):
        convert(kserve_headers(), {"predictions": [0] * rows})
