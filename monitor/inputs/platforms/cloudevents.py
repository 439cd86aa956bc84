"""Binary-mode CloudEvents from KServe's and Seldon's loggers."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from monitor.config import Config
from monitor.config.schema import Kind
from monitor.errors import InputError
from monitor.inputs.decode.raw import quoted
from monitor.inputs.platforms import kserve, seldon
from monitor.inputs.platforms.events import Converted
from monitor.inputs.platforms.payload import parse_json

_Converter = Callable[[Mapping[str, str], Any, Config], Converted]

_COUNTED: dict[str, tuple[Kind, _Converter]] = {
    "org.kubeflow.serving.inference.response": ("prediction", kserve.convert_response),
    "io.seldon.serving.inference.response": ("prediction", seldon.convert_response),
    "io.seldon.serving.feedback": ("label", seldon.convert_feedback),
}
_KNOWN_FAMILIES = ("org.kubeflow.serving.inference.", "io.seldon.serving.")
# A model server's other replies are logged too: an empty health check, metrics, or a web page.
_NO_ANSWER = re.compile(rb"\s*(\Z|# (HELP|TYPE) |<!doctype html)", re.IGNORECASE)


def event_kind(headers: Mapping[str, str]) -> Kind | None:
    """None for an event that is to be acknowledged and not counted."""
    counted = _counted_as(_event_headers(headers))
    return counted[0] if counted else None


def convert(headers: Mapping[str, str], body: bytes, config: Config) -> Converted:
    """Raises InputError if the whole event is unusable."""
    headers = _event_headers(headers)
    counted = _counted_as(headers)
    if not counted or _NO_ANSWER.match(body):
        return []
    remedy = "call the model over REST with JSON outputs, not gRPC or binary tensors"
    value = parse_json(body.decode("utf-8-sig", "surrogateescape"), "the body", remedy)
    return counted[1](headers, value, config)


def _event_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Only these can become segments, so the token never does."""
    lowered = ((name.lower(), value) for name, value in headers.items())
    return {name: value for name, value in lowered if name.startswith(("ce-", "seldon-puid"))}


def _counted_as(headers: Mapping[str, str]) -> tuple[Kind, _Converter] | None:
    event_type = headers.get("ce-type")
    if not event_type:
        raise InputError(
            "there is no Ce-Type header; send CloudEvents in binary mode, as KServe's and "
            "Seldon's loggers do, or post plain events to /v1/predictions and /v1/labels"
        )
    if not event_type.startswith(_KNOWN_FAMILIES):
        raise InputError(
            f"Ce-Type {quoted(event_type)} is not from KServe's or Seldon's logger; post plain "
            "events to /v1/predictions and /v1/labels"
        )
    # A KServe transformer repeats the predictor's answer, and an explainer's is not a score.
    is_predictor = (headers.get("ce-component") or "predictor") == "predictor"
    return _COUNTED.get(event_type) if is_predictor else None
