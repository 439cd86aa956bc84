"""Seldon Core v1's payload logger: responses and feedback."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from monitor.config import Config
from monitor.errors import InputError
from monitor.inputs.decode.checks import LONGEST_NAME
from monitor.inputs.decode.text import as_text
from monitor.inputs.platforms.events import Attributes, Converted, Request, model_name, plain_events
from monitor.inputs.platforms.kserve import response_table
from monitor.inputs.platforms.payload import Table, as_object, json_table, tensor_rows

_PAYLOAD_KEYS = {"data", "jsonData", "strData", "binData", "customData"}


def convert_response(headers: Mapping[str, str], body: Any, config: Config) -> Converted:
    # A deployment can speak the TensorFlow or V2 protocol in place of Seldon's own.
    read = _message_table if _PAYLOAD_KEYS & as_object(body).keys() else response_table
    table = read(body, config.fields.score)
    return plain_events("prediction", _request(headers, body, config), table, config)


def convert_feedback(headers: Mapping[str, str], body: Any, config: Config) -> Converted:
    truth, response = (as_object(as_object(body).get(part)) for part in ("truth", "response"))
    if not truth:
        raise InputError(
            "the feedback has no truth, and a reward is not a label; send truth.data.ndarray"
        )
    table = _message_table(truth, config.fields.label)
    table = replace(table, names=table.names or _names(response))
    return plain_events("label", _request(headers, response, config), table, config)


def _request(headers: Mapping[str, str], response: Any, config: Config) -> Request:
    tags = as_object(as_object(response).get("meta")).get("tags")
    attributes = Attributes(as_object(tags), headers)
    # Each node of a graph, and of its shadow, logs under the same id. As models they stay apart.
    place = (headers.get(f"ce-{part}") for part in ("inferenceservicename", "endpoint", "modelid"))
    model = model_name(attributes, config, *place)
    # Ce-Id is no help: it is new for every event.
    puid = headers.get("ce-requestid") or headers.get("seldon-puid")
    return Request(puid, headers.get("ce-time"), model, attributes)


def _message_table(message: dict[str, Any], path: str) -> Table:
    if "jsonData" in message:
        return json_table(message["jsonData"], path)
    data, names = as_object(message.get("data")), _names(message)
    if isinstance(tensor := data.get("tensor"), dict):
        rows = tensor_rows(tensor.get("shape"), tensor.get("values"))
    elif isinstance(data.get("ndarray"), list):
        rows = data["ndarray"]
    else:
        raise InputError("the message has no data.ndarray, data.tensor or jsonData; use one")
    is_one_named_row = len(rows) == len(names) > 1 and not isinstance(rows[0], list | dict)
    return Table([rows] if is_one_named_row else rows, path, names)


def _names(message: dict[str, Any]) -> tuple[str, ...]:
    """The columns' names, unless they are the t:0, t:1, ... of a model that gives none."""
    names = as_object(message.get("data")).get("names")
    if not isinstance(names, list) or all(name == f"t:{n}" for n, name in enumerate(names)):
        return ()
    texts = tuple(as_text(name) or "" for name in names)
    # Every row is read against the names, so their length multiplies the work.
    if any(len(text) > LONGEST_NAME for text in texts):
        raise InputError(f"a column's name is over {LONGEST_NAME} characters; shorten data.names")
    return texts
