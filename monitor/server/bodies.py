"""Reads request bodies within the limits on size, total memory and time."""

import asyncio
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from aiohttp import web
from aiohttp.http import HttpProcessingError

from monitor.server.posts import Reply, too_large
from monitor.server.replies import Refusal

_LARGEST_BODIES_AT_ONCE = 4
_LEAST_HELD = 64 << 20
_STALL_SECONDS = 60


class Bodies:
    def __init__(self) -> None:
        self._held = 0

    async def hand_over(
        self, request: web.BaseRequest, limit: int, use: Callable[[bytes], Awaitable[Reply]]
    ) -> Reply:
        """The body counts against the memory for all bodies until it has been used."""
        if request.headers.get("Content-Encoding", "gzip").lower() not in ("gzip", "identity"):
            raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "compress with gzip, or not at all")
        if (request.content_length or 0) > limit:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, too_large(limit))
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        chunks, size = [], 0
        try:
            while not request.content.at_eof():
                chunks.append(await _next_chunk(request))
                size += len(chunks[-1])
                self._held += len(chunks[-1])
                if size > limit:
                    raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, too_large(limit))
                if self._held > max(_LARGEST_BODIES_AT_ONCE * limit, _LEAST_HELD):
                    problem = "too much is being posted at once; send this again later"
                    raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, problem)
            body = b"".join(chunks)
            chunks.clear()
            return await use(body)
        finally:
            self._held -= size


async def _next_chunk(request: web.BaseRequest) -> bytes:
    try:
        if chunk := request.content.read_nowait():
            return chunk
        async with asyncio.timeout(_STALL_SECONDS):
            return await request.content.readany()
    except (OSError, HttpProcessingError, web.RequestPayloadError):
        problem = "the body stalled or broke off, and none of it was counted; send it again"
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, problem) from None
