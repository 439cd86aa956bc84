"""KServe's inference logger, and the V1 and V2 inference protocols."""

from collections.abc import Mapping
from typing import Any

from monitor.config import Config
from monitor.domain.ids import joined_id
from monitor.errors import InputError
from monitor.inputs.decode.text import as_text
from monitor.inputs.platforms.events import Attributes, Converted, Request, model_name, plain_events
from monitor.inputs.platforms.payload import (
    DEFAULT_FIELDS,
    Table,
    as_object,
    choose_output,
    json_table,
    parse_json,
    tensor_rows,
)

# A reply with no other keys is about the server or a model: its health, its state, or a listing.
_SERVER_KEYS = {"name", "version", "extensions", "models", "live", "ready", "status"}
_REPOSITORY_KEYS = {"name", "version", "state", "reason", "load", "unload"}


def convert_response(headers: Mapping[str, str], body: Any, config: Config) -> Converted:
    if _answers_another_route(body):
        return []
    fields = as_object(body)
    attributes = Attributes({"model_version": fields.get("model_version")}, _kept(headers), headers)
    service, served = headers.get("ce-inferenceservicename"), fields.get("model_name")
    # One service can hold several models, and models in different services can share a name.
    model = model_name(attributes, config, service, None if served == service else served)
    request_id = _request_id(attributes, fields, config.fields.id_parts)
    request = Request(request_id, headers.get("ce-time"), model, attributes)
    return plain_events("prediction", request, response_table(body, config.fields.score), config)


def response_table(body: Any, score: str) -> Table:
    if not _is_v2(as_object(body)):
        return json_table(body, score)
    outputs = {output["name"]: output for output in body["outputs"]}
    name, path = choose_output(outputs, score)
    return Table(tensor_rows(outputs[name].get("shape"), outputs[name].get("data")), path)


def _is_v2(body: dict[str, Any]) -> bool:
    outputs = body.get("outputs")
    return isinstance(outputs, list) and all(
        isinstance(as_object(output).get("name"), str) for output in outputs
    )


def _answers_another_route(body: Any) -> bool:
    """The logger sends every 200 reply: health, metadata and explanations too."""
    # The repository's index is a list of models.
    keys = as_object(body[0] if isinstance(body, list) and body else body).keys()
    if not keys or "predictions" in keys:
        return False
    is_metadata = keys >= {"name", "platform"} or "openapi" in keys
    return is_metadata or "explanations" in keys or keys <= _SERVER_KEYS or keys <= _REPOSITORY_KEYS


def _kept(headers: Mapping[str, str]) -> dict[str, Any]:
    """The caller's headers that the logger kept. Each comes as a list of its values."""
    text = headers.get("ce-metadata") or "{}"
    kept = as_object(parse_json(text, "Ce-Metadata", "pass on the logger's headers unchanged"))
    return {
        name: values[0] if isinstance(values, list) and len(values) == 1 else values
        for name, values in kept.items()
    }


def _request_id(attributes: Attributes, body: dict[str, Any], fields: tuple[str, ...]) -> Any:
    if fields != DEFAULT_FIELDS.id_parts:
        # Any other id would never meet its label, and might then be assumed negative.
        parts = list(map(attributes.get, fields))
        if None in parts:
            raise InputError(
                f"Ce-Metadata has no {fields[parts.index(None)]!r}, which fields.id names; send "
                "that header with each request, and list it in the logger's metadataHeaders"
            )
        return parts[0] if len(parts) == 1 else joined_id(as_text(each) or "" for each in parts)
    # A caller sees the id in a V2 reply, but never a Ce-Id that the logger made up.
    own = body.get("id") if _is_v2(body) else None
    return attributes.get("ce-id") if own in (None, "") else own
