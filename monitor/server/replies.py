"""JSON replies, and refusals that a handler can raise."""

import gzip
from http import HTTPStatus

import msgspec
from aiohttp import web

_RETRY_SECONDS = {HTTPStatus.TOO_MANY_REQUESTS: "5", HTTPStatus.SERVICE_UNAVAILABLE: "2"}


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, problem: str, **headers: str) -> None:
        self.response = json_reply(status, {"error": problem})
        self.response.headers.update({name.replace("_", "-"): v for name, v in headers.items()})


def compressed(response: web.Response, request: web.BaseRequest) -> web.Response:
    if isinstance(response.body, bytes) and "gzip" in request.headers.get("Accept-Encoding", ""):
        response.body = gzip.compress(response.body, 1)
        response.headers["Content-Encoding"] = "gzip"
    return response


def json_reply(status: HTTPStatus, body: object) -> web.Response:
    headers = {"Content-Type": "application/json", "X-Content-Type-Options": "nosniff"}
    if status in _RETRY_SECONDS:
        headers["Retry-After"] = _RETRY_SECONDS[status]
    return web.Response(status=status, body=msgspec.json.encode(body) + b"\n", headers=headers)
