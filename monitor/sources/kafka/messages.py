"""Turns messages into rows: JSON, or Avro framed by a Schema Registry."""

from collections.abc import Sequence
from datetime import date
from json import JSONDecodeError
from typing import Any

from confluent_kafka import Message

from monitor.config.schema import Source
from monitor.errors import ConfigError
from monitor.ingest.json_rows import JsonParser, parse_or_error
from monitor.ingest.raw import RawRows
from monitor.sources.kafka.settings import with_secrets

_FRAMED = b"\0"
_SCHEMA_HEADER = "__value_schema_id"
_NOT_FOUND = 404
# What damaged Avro raises.
_BAD_DATA = (ValueError, LookupError, EOFError, ArithmeticError, MemoryError, TypeError)


class RegistryUnavailable(Exception):
    """The messages may be good, so they must be tried again rather than skipped."""


class MessageReader:
    def __init__(self, source: Source) -> None:
        self._avro: Any = None
        if source.schema_registry is not None:
            from confluent_kafka.schema_registry import SchemaRegistryClient
            from confluent_kafka.schema_registry.avro import AvroDeserializer

            settings = {"max.retries": 0, "timeout": 5}
            settings |= with_secrets(source.schema_registry, "schema_registry")
            try:
                self._avro = AvroDeserializer(SchemaRegistryClient(settings))
            except (ValueError, TypeError, OSError) as error:
                raise ConfigError(f"sources[0].schema_registry: {error}") from None

    def rows(self, messages: Sequence[Message], parser: JsonParser) -> RawRows:
        """A row's line is its message's position. A tombstone holds no rows."""
        if self._avro:
            return parser.from_documents([self._value(message) for message in messages])
        values = [each or b"[]" for each in map(Message.value, messages)]
        raw = parser.parse_each(values)
        for row in raw.unreadable:
            if values[raw.line_of(row)].startswith(_FRAMED):
                raw.unreadable[row] = "is framed for a Schema Registry; set schema_registry.url"
        return raw

    def _value(self, message: Message) -> Any:
        from confluent_kafka.schema_registry.error import SchemaRegistryError
        from confluent_kafka.serialization import (
            MessageField,
            SerializationContext,
            SerializationError,
        )

        if not (value := message.value()):
            return []
        headers = message.headers()
        if not value.startswith(_FRAMED) and _SCHEMA_HEADER not in dict(headers or ()):
            return parse_or_error(value.decode(errors="surrogateescape"))
        context = SerializationContext(message.topic() or "", MessageField.VALUE, headers)
        try:
            return _plain(self._avro(value, context))
        except SchemaRegistryError as error:
            if error.http_status_code != _NOT_FOUND:
                raise RegistryUnavailable(f"it answered {error.http_status_code}") from None
            return ValueError("names a schema that the registry does not have")
        except JSONDecodeError:
            raise RegistryUnavailable("its answer is not JSON") from None
        except (SerializationError, *_BAD_DATA) as error:
            return ValueError(f"is not valid Avro for its schema ({type(error).__name__})")
        # The client's HTTP library is its own affair, and so are that library's errors.
        except Exception as error:
            raise RegistryUnavailable(type(error).__name__) from None


def _plain(value: Any) -> Any:
    """Avro's logical types, such as times, UUIDs and decimals, as text."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, str | int | float | None) else str(value)
