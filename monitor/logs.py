"""Structured logs on stderr: JSON for a collector, and plain lines for a person at a terminal."""

import logging
import sys
import time

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

_QUIET_SECONDS = 10


class _Throttle:
    """Drops a repeated warning, since one bad sender could otherwise fill the log."""

    def __init__(self) -> None:
        self._last_said: dict[tuple[object, ...], float] = {}

    def __call__(self, _logger: WrappedLogger, level: str, entry: EventDict) -> EventDict:
        if level == "warning":
            key, now = (entry["event"], entry.get("kind"), entry.get("source")), time.monotonic()
            if now < self._last_said.get(key, -_QUIET_SECONDS) + _QUIET_SECONDS:
                raise structlog.DropEvent
            self._last_said[key] = now
        return entry


class _FromLibraries(logging.Handler):
    """Keeps only the kind of error. An HTTP parser's message can quote a token."""

    def emit(self, record: logging.LogRecord) -> None:
        error = type(record.exc_info[1]).__name__ if record.exc_info else None
        structlog.get_logger().warning("a request or connection failed", kind=error)


def configure_logs(least: int = logging.INFO) -> None:
    renderer: list[Processor] = [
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
            _Throttle(),
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(
                "%H:%M:%S" if is_terminal else "iso", utc=not is_terminal
            ),
            *renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(least),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
    logging.getLogger("aiohttp").handlers = [_FromLibraries(logging.WARNING)]
