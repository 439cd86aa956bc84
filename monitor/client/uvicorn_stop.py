"""Does some last work after a running uvicorn has drained its requests.

When uvicorn has stopped, it puts back the SIGTERM handler that it found and raises the signal
again. A worker imports its app too late to have set that handler, and no exit hook runs.
"""

import signal
import sys
import weakref
from collections.abc import Callable
from typing import Any

_hooked: "weakref.WeakSet[Any]" = weakref.WeakSet()


def run_after_uvicorn_stops(last_work: Callable[[], None]) -> None:
    """Does nothing unless a uvicorn server is handling SIGTERM now."""
    server: Any = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
    server_class = getattr(sys.modules.get("uvicorn"), "Server", ())
    if not isinstance(server, server_class) or server in _hooked:
        return
    shutdown = server.shutdown

    async def shutdown_then_work(*args: Any, **options: Any) -> None:
        try:
            await shutdown(*args, **options)
        finally:
            last_work()

    server.shutdown = shutdown_then_work
    _hooked.add(server)
