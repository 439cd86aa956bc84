"""How the sources are doing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class SourceHealth:
    name: str
    is_up: bool
    # In milliseconds.
    lag: int
    # Why it is down, in words that hold no secret.
    error: str | None = None


@dataclass(frozen=True)
class KafkaHealth:
    partitions: int
    misplaced_keys: int
    # Messages, by topic and partition.
    lost: Mapping[tuple[str, int], int]
    unread: Mapping[tuple[str, int], int]


@dataclass(frozen=True)
class Health:
    sources: Sequence[SourceHealth]
    kafka: KafkaHealth | None = None
