"""Structured logs on stderr: JSON for a collector, and plain lines for a person at a terminal."""

import logging
import sys
import time
from collections.abc import MutableMapping
from typing import Any

_QUIET_SECONDS = 10

_Entry = MutableMapping[str, Any]


class _Log:
    """Silent until logs are configured, which spares `report` a slow import."""

    logger: Any = None

    def __getattr__(self, level: str) -> Any:
        return getattr(self.logger, level) if self.logger else lambda *_, **__: None


log = _Log()


class _Throttle:
    """Drops a repeated warning, since one bad sender could otherwise fill the log."""

    def __init__(self, drop: type[BaseException]) -> None:
        self._drop = drop
        self._last_said: dict[tuple[object, ...], float] = {}

    def __call__(self, _logger: object, level: str, entry: _Entry) -> _Entry:
        if level == "warning":
            key, now = (entry["event"], entry.get("kind"), entry.get("source")), time.monotonic()
            if now < self._last_said.get(key, -_QUIET_SECONDS) + _QUIET_SECONDS:
                raise self._drop
            self._last_said[key] = now
        return entry


class _FromLibraries(logging.Handler):
    """Keeps only the kind of error. An HTTP parser's message can quote a token."""

    def emit(self, record: logging.LogRecord) -> None:
        error = type(record.exc_info[1]).__name__ if record.exc_info else None
        log.warning("a request or connection failed", kind=error)


def configure_logs() -> None:
    import structlog

    renderer: list[structlog.typing.Processor] = [
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    if is_terminal := sys.stderr.isatty():
        # A rich traceback would print local variables, which hold users' data.
        plain = structlog.dev.plain_traceback
        renderer = [
            structlog.dev.ConsoleRenderer(
                exception_formatter=plain, repr_native_str=True, pad_event_to=0, pad_level=False
            )
        ]
    structlog.configure(
        processors=[
            _Throttle(structlog.DropEvent),
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(
                "%H:%M:%S" if is_terminal else "iso", utc=not is_terminal
            ),
            *renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
    log.logger = structlog.get_logger()
    logging.getLogger("aiohttp").handlers = [_FromLibraries(logging.WARNING)]
