"""What people are shown."""

from typing import Any

Json = dict[str, Any]
