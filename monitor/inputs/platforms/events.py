"""Makes a plain event of each row, with the id, time, model and segments of its request."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from monitor.config import Config
from monitor.config.schema import Kind
from monitor.errors import InputError, TooLargeError
from monitor.inputs.decode.raw import ABSENT, is_blank
from monitor.inputs.platforms.payload import DEFAULT_FIELDS, Table, as_object, pick
from monitor.inputs.platforms.readers import LabelReader, ScoreReader

MOST_ROWS = 100_000
# Each row of a batch repeats the id and the time, so their lengths multiply the work.
LONGEST_ID = 256
_LONGEST_TIME = 64

Converted = list[dict[str, Any] | ValueError]


class Attributes:
    """Headers and tags. Proxies respell header names, so Order-Id is order_id too."""

    def __init__(self, *layers: Mapping[str, Any]) -> None:
        self._values = {self._key(name): each[name] for each in layers for name in each}

    def get(self, name: str) -> Any:
        value = self._values.get(self._key(name))
        return None if is_blank(value) else value

    @staticmethod
    def _key(name: str) -> str:
        return name.lower().replace("-", "_")


@dataclass(frozen=True)
class Request:
    """What the rows of one payload share."""

    id: Any
    time: Any = None
    model: str | None = None
    attributes: Attributes = field(default_factory=Attributes)


def model_name(attributes: Attributes, config: Config, *parts: Any) -> str | None:
    """The attribute that `fields.model` names, or else the platform's own names, joined."""
    if config.fields.model != DEFAULT_FIELDS.model:
        chosen = attributes.get(config.fields.model)
        parts = (chosen,) if isinstance(chosen, str) else parts
    return "/".join(part.strip() for part in parts if isinstance(part, str) and part) or None


def plain_events(kind: Kind, request: Request, table: Table, config: Config) -> Converted:
    if len(table.rows) > MOST_ROWS:
        raise TooLargeError(f"more than {MOST_ROWS:,} rows under one id; send smaller batches")
    if isinstance(request.time, str) and len(request.time) > _LONGEST_TIME:
        raise InputError("the request's time is too long; write it as in 2026-03-05T14:30:00Z")
    shared = {} if request.time is None else {"time": request.time}
    if kind == "prediction" and request.model:
        shared["model"] = request.model
    reader = (ScoreReader if kind == "prediction" else LabelReader)(table, config, request.model)
    # Under a field's own name, a segment's value would be decoded as that field.
    segments = {
        name: request.attributes.get(name)
        for name in config.all_segments
        if kind == "prediction" and name not in DEFAULT_FIELDS.__struct_fields__
    }
    events: Converted = []
    for row_id, row in zip(_row_ids(request.id, len(table.rows)), table.rows, strict=True):
        try:
            events.append(_segments(row, segments) | shared | {"id": row_id} | reader.read(row))
        except ValueError as error:
            events.append(error.with_traceback(None))
    return events


def _row_ids(request_id: Any, rows: int) -> list[str]:
    """Numbered as Seldon's request logger numbers them."""
    text = str(request_id) if type(request_id) is int else request_id
    if not isinstance(text, str) or not text.strip() or len(text) > LONGEST_ID:
        raise InputError(
            f"the request has no usable id; give it one, as text of at most {LONGEST_ID} characters"
        )
    return [text] if rows == 1 else [f"{text}-item-{row}" for row in range(rows)]


def _segments(row: Any, of_request: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for name, shared in of_request.items():
        own = pick(as_object(row), name)
        if (value := shared if own is ABSENT else own) is not None:
            found[name] = value
    return found
