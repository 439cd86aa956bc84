"""librdkafka's settings: the user's, with secrets filled in, and those that the join relies on."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import KafkaException

from monitor.errors import ConfigError
from monitor.inputs.secrets import read_secret

T = TypeVar("T")

_FIXED = {
    # Only this assignor gives one consumer the same partition of both topics.
    "group.protocol": "classic",
    "partition.assignment.strategy": "range",
    # Offsets are stored with the rows, and a gap left by retention must be seen.
    "enable.auto.commit": False,
    "auto.offset.reset": "error",
    "enable.partition.eof": True,
    # Asking after a misspelled topic must not create it.
    "allow.auto.create.topics": False,
    # An aborted transaction's predictions were never made.
    "isolation.level": "read_committed",
}
_DEFAULTS = {
    "client.id": "threshold-monitor",
    "session.timeout.ms": 15_000,
    "queued.max.messages.kbytes": 32_768,
    # The usual second's pause after the queue fills would halve the rate of a rebuild.
    "fetch.queue.backoff.ms": 10,
    # Errors are logged through error_cb instead.
    "log_level": 0,
}
# A member with a name of its own keeps its partitions only if it is back within its session.
_STATIC_DEFAULTS = {"session.timeout.ms": 300_000}


def consumer_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in _FIXED.items():
        if str(given.get(key, value)).lower() != str(value).lower():
            raise ConfigError(f"sources[0].kafka.{key}: the monitor needs {value}; remove the key")
    static = _STATIC_DEFAULTS if "group.instance.id" in given else {}
    return _DEFAULTS | static | dict(given) | _FIXED


def configured(client: Callable[[dict[str, Any]], T], given: Mapping[str, Any], section: str) -> T:
    """A client with these settings, whose complaints about them give no secret away."""
    settings = with_secrets(given, section)
    try:
        return client(dict(settings))
    except (KafkaException, ValueError, TypeError, OSError) as error:
        problem = error.args[0].str() if isinstance(error, KafkaException) else str(error)
    for key, value in settings.items():
        if value and (isinstance(given[key], dict) or key == "url"):
            problem = problem.replace(str(value), "...")
    raise ConfigError(f"sources[0].{section}: {problem}")


def with_secrets(given: Mapping[str, Any], section: str) -> dict[str, Any]:
    """A value may be {file: PATH} or {env: NAME}."""
    return {key: read_secret(value, f"sources[0].{section}.{key}") for key, value in given.items()}
