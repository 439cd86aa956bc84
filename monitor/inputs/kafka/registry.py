"""Reads messages that name their schema in a Schema Registry.

The library's own deserializer fetches and decodes in one call. Here they are apart, since a
failed fetch must be tried again and a failed decoding must be skipped.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from io import BytesIO
from typing import TYPE_CHECKING, Any
from uuid import UUID

from confluent_kafka import Message
from fastavro import parse_schema, schemaless_reader

from monitor.inputs.decode.json_rows import parse_or_error
from monitor.inputs.kafka.settings import configured
from monitor.inputs.typed import plain

if TYPE_CHECKING:
    from confluent_kafka.schema_registry import Schema

_HEADER = "__value_schema_id"
# By the first byte: then comes a schema's number, or its GUID.
_FRAME_SIZES = {b"\0": 5, b"\1": 17}
_NO_SUCH_SCHEMA = 40403
# The registry's ids are signed, and it answers a plain 404 for any other.
_MOST_SCHEMAS = 1 << 31
_DEFAULTS = {"max.retries": 0, "timeout": 5}

Reader = Callable[[bytes], Any]


class RegistryUnavailable(Exception):
    """The messages may be good, so they must be tried again rather than skipped."""


def is_framed(value: bytes) -> bool:
    return value[:1] in _FRAME_SIZES


def framed_value(message: Message) -> bytes | None:
    """Newer producers can put the frame in a header."""
    value, header = message.value(), dict(message.headers() or ()).get(_HEADER)
    return header + value if value and isinstance(header, bytes) else value


class Registry:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        from confluent_kafka.schema_registry import SchemaRegistryClient

        self._client = configured(
            SchemaRegistryClient, _DEFAULTS | dict(settings), "schema_registry"
        )
        self._reader = lru_cache(1000)(self._fetch_reader)

    def read(self, value: bytes | None, topic: str) -> Any:
        """An exception stands for a bad message."""
        if not value:
            return []
        if not is_framed(value):
            return _read_json(value)
        if len(value) < (size := _FRAME_SIZES[value[:1]]):
            return ValueError("is cut short before the end of its schema's id")
        try:
            return self._reader(value[:size], topic)(value[size:])
        except RegistryUnavailable:
            raise
        except _UnknownSchema:
            return ValueError("names a schema that the registry does not have")
        # Damaged Avro raises all manner of errors.
        except Exception as error:
            return ValueError(f"is not valid Avro for its schema ({type(error).__name__})")

    def _fetch_reader(self, frame: bytes, topic: str) -> Reader:
        if frame[0]:
            schema = self._by_guid(str(UUID(bytes=frame[1:])))
        elif (number := int.from_bytes(frame[1:])) < _MOST_SCHEMAS:
            # Each context numbers its own schemas, and only a subject says which is meant.
            schema = _fetched(self._client.get_schema, number, f"{topic}-value")
        else:
            raise _UnknownSchema
        if schema.schema_type == "JSON":
            return _read_json
        if schema.schema_type == "PROTOBUF":
            return lambda _: ValueError("is Protobuf, which is not read; send Avro or JSON")
        parsed = self._parse(schema, {})
        return lambda payload: plain(schemaless_reader(BytesIO(payload), parsed, None))

    def _by_guid(self, guid: str) -> Any:
        with suppress(PlainNotFound):
            return _fetched(self._client.get_schema_by_guid, guid)
        # A registry from before GUIDs answers so, and so does a wrong URL. Only a registry says
        # that it has no schema 0.
        with suppress(_UnknownSchema):
            _fetched(self._client.get_schema, 0)
        with suppress(PlainNotFound):
            return _fetched(self._client.get_schema_by_guid, guid)
        raise _UnknownSchema

    def _parse(self, schema: "Schema", named: dict[str, Any]) -> Any:
        for each in schema.references or ():
            if each.name not in named:
                found = _fetched(self._client.get_version, each.subject, each.version, True)
                self._parse(found.schema, named)
        return parse_schema(json.loads(schema.schema_str or ""), named)


class _UnknownSchema(Exception):
    pass


class PlainNotFound(RegistryUnavailable):
    pass


def _fetched(call: Callable[..., Any], *arguments: object) -> Any:
    try:
        return call(*arguments)
    # The client's HTTP library is its own affair, and so are that library's errors.
    except Exception as error:
        # A plain 404 may come from a wrong URL, which would skip every message.
        if getattr(error, "error_code", None) == _NO_SUCH_SCHEMA:
            raise _UnknownSchema from None
        # The error's text can hold the URL, and so a password.
        cause = getattr(error, "http_status_code", type(error).__name__)
        failure = PlainNotFound if cause == HTTPStatus.NOT_FOUND else RegistryUnavailable
        raise failure(f"the Schema Registry cannot be read ({cause})") from None


def _read_json(value: bytes) -> Any:
    return parse_or_error(value.decode(errors="surrogateescape"))
