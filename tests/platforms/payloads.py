"""Payloads in the shapes that each platform's source and documentation give."""

import json
from base64 import b64encode

from monitor.config import parse_config
from monitor.inputs.platforms import cloudevents

TIME = "2026-02-15T23:59:00.123456789Z"
SELDON_MODEL = "mail/main/classifier"


def kserve_headers(request_id="r1", metadata=None, **changes):
    return {
        "Ce-Specversion": "1.0",
        "Ce-Type": "org.kubeflow.serving.inference.response",
        "Ce-Id": request_id,
        "Ce-Source": "http://localhost:9081/",
        "Ce-Time": TIME,
        "Ce-Inferenceservicename": "mail",
        "Ce-Namespace": "prod",
        "Ce-Component": "predictor",
        "Ce-Endpoint": "",
        "Ce-Metadata": json.dumps(metadata or {}),
        "Content-Type": "application/x-www-form-urlencoded",
    } | {f"Ce-{name.title()}": value for name, value in changes.items()}


def seldon_headers(puid="r1", event="inference.response", **changes):
    return {
        "Ce-Specversion": "1.0",
        "Ce-Type": f"io.seldon.serving.{event}",
        "Ce-Id": f"{event} event of {puid}",
        "Ce-Source": "http://:8000/",
        "Ce-Time": TIME,
        "Ce-Requestid": puid,
        "Ce-Inferenceservicename": "mail",
        "Ce-Namespace": "prod",
        "Ce-Endpoint": "main",
        "Ce-Modelid": "classifier",
        "Ce-Protocol": "seldon",
        "Content-Type": "application/json",
    } | {f"Ce-{name.title()}": value for name, value in changes.items()}


def output(name, shape, data):
    return {"name": name, "shape": shape, "datatype": "FP64", "data": data}


def v2(*outputs, **fields):
    return {"model_name": "mail", "outputs": list(outputs), **fields}


def ndarray(rows, names=(), **meta):
    return {"data": {"names": list(names), "ndarray": rows}, "meta": meta}


def tensor(shape, values):
    return {"data": {"names": ["t:0", "t:1"], "tensor": {"shape": shape, "values": values}}}


def captured(data, encoding="CSV"):
    text = data if isinstance(data, str) else json.dumps(data)
    return {
        "observedContentType": "text/csv" if isinstance(data, str) else "application/json",
        "data": b64encode(text.encode()).decode() if encoding == "BASE64" else text,
        "encoding": encoding,
    }


def capture(data, encoding="CSV", sent=None, **metadata):
    parts = {"endpointOutput": captured(data, encoding) | {"mode": "OUTPUT"}}
    if sent is not None:
        parts["endpointInput"] = captured(sent, encoding) | {"mode": "INPUT"}
    metadata = {"eventId": "r1", "inferenceTime": "2026-02-15T23:59:00Z", **metadata}
    return {"captureData": parts, "eventMetadata": metadata, "eventVersion": "0"}


def ground_truth(data, event_id="r1"):
    return {
        "groundTruthData": {"data": data, "encoding": "CSV"},
        "eventMetadata": {"eventId": event_id},
        "eventVersion": "0",
    }


def convert(headers, body, **settings):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return cloudevents.convert(headers, body, parse_config(settings))


def column(events, name):
    return [event[name] for event in events]


def problem(events):
    (error,) = events
    assert isinstance(error, ValueError), error
    return str(error)
