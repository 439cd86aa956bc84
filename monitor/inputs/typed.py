"""Values from Avro and from databases, as JSON would hold them."""

from datetime import UTC, date, datetime
from typing import Any

_AS_THEY_ARE = frozenset({str, int, float, bool, type(None)})


def plain(value: Any) -> Any:
    """Times, UUIDs, decimals and bytes become text."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return value if _AS_THEY_ARE.issuperset(map(type, value)) else list(map(plain, value))
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="surrogateescape")
    return str(value)
