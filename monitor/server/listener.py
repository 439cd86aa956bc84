"""One listening address, with a cap on its connections."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable

from aiohttp import web

from monitor.config.values import Address
from monitor.errors import MonitorError
from monitor.logs import log

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

_FIRST_REQUEST_SECONDS = 30
_IDLE_SECONDS = 300
_SHUTDOWN_SECONDS = 10
_FULL = (
    b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 2\r\nConnection: close\r\n"
    b"Content-Type: application/json\r\n\r\n"
    b'{"error":"limits.connections is reached; reuse connections, or raise it"}\n'
)


class Listener(web.Server):
    def __init__(self, handle: Handler, most_connections: Callable[[], int]) -> None:
        super().__init__(
            self._note_request,
            access_log=None,
            auto_decompress=False,
            keepalive_timeout=_IDLE_SECONDS,
            read_bufsize=1 << 20,
        )
        self._handle, self._most_connections = handle, most_connections
        self._open = 0
        self._refused: set[object] = set()
        self._silent: dict[object, asyncio.TimerHandle] = {}
        self._runner = web.ServerRunner(self, shutdown_timeout=_SHUTDOWN_SECONDS)

    async def listen(self, address: Address, tls: ssl.SSLContext | None) -> str:
        """Returns the URL, with the port that was chosen if the address had 0."""
        await self._runner.setup()
        site = web.TCPSite(self._runner, address.host, address.port, ssl_context=tls, backlog=1024)
        try:
            await site.start()
        except OSError as error:
            raise MonitorError(
                f"cannot listen on {address}: {error.strerror}. Choose another with --listen"
            ) from None
        host = str(address).rpartition(":")[0]
        return f"{'https' if tls else 'http'}://{host}:{self._runner.addresses[0][1]}"

    async def close(self) -> None:
        await self._runner.cleanup()

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        self._open += 1
        loop = asyncio.get_running_loop()
        if self._open > self._most_connections():
            log.warning("refused a connection past limits.connections")
            self._refused.add(handler)
            transport.write(_FULL)
            # Not at once: aiohttp has yet to start its task, which needs the connection.
            loop.call_soon(transport.close)
        else:
            self._silent[handler] = loop.call_later(_FIRST_REQUEST_SECONDS, transport.close)

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        super().connection_lost(handler, exc)
        self._open -= 1
        self._refused.discard(handler)
        self._heard_from(handler)

    def _note_request(self, request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        if request.protocol in self._refused:
            # TLS can hand over a request with the handshake. It was told 503, so it must not count.
            raise web.HTTPServiceUnavailable
        self._heard_from(request.protocol)
        return self._handle(request)

    def _heard_from(self, handler: object) -> None:
        if timer := self._silent.pop(handler, None):
            timer.cancel()
