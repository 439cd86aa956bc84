"""Settings whose values are kept in a file or in the environment."""

import os
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from monitor.config.schema import Secret
from monitor.errors import ConfigError


def read_secret(value: Any, key: str) -> Any:
    """The value itself, unless it is {file: PATH} or {env: NAME}."""
    match asdict(value) if isinstance(value, Secret) else value:
        case {"file": str(path)}:
            try:
                return Path(path).read_text().strip()
            except (OSError, UnicodeDecodeError):
                raise ConfigError(f"{key}: cannot read {path} as text") from None
        case {"env": str(name)}:
            if name not in os.environ:
                raise ConfigError(f"{key}: the environment variable {name} is not set")
            return os.environ[name]
        case dict() | list():
            raise ConfigError(f"{key}: write a single value, {{file: PATH}} or {{env: NAME}}")
    return value
