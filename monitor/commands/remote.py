"""Calls to a running monitor, for commands that talk to one."""

import json
from argparse import Namespace
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from monitor.errors import ConfigError, MonitorError

_TIMEOUT_SECONDS = 120


class Remote:
    def __init__(self, args: Namespace) -> None:
        self.url = args.url if "://" in args.url else f"http://{args.url}"
        self._headers = {}
        try:
            parts = urlsplit(self.url)
            connection = {"http": HTTPConnection, "https": HTTPSConnection}[parts.scheme]
            self._connection = connection(
                parts.hostname or "", parts.port, timeout=_TIMEOUT_SECONDS
            )
        except (KeyError, ValueError, HTTPException):
            raise ConfigError(f"--url {args.url}: write it as http://HOST:PORT") from None
        self._prefix = parts.path.rstrip("/")
        if args.token_file:
            try:
                token = b"".join(args.token_file.read_bytes().split())
            except OSError as error:
                raise ConfigError(f"--token-file {args.token_file}: {error.strerror}") from None
            self._headers["Authorization"] = b"Bearer " + token

    def call(self, method: str, path: str) -> Any:
        status, reply = self._exchange(method, path, None)
        if status != HTTPStatus.OK:
            hint = "; pass --token-file" if status == HTTPStatus.UNAUTHORIZED else ""
            raise MonitorError(f"{self.url} answered {status}: {reply.get('error')}{hint}")
        return reply

    def _exchange(self, method: str, path: str, body: bytes | None) -> tuple[int, Any]:
        try:
            self._connection.request(method, self._prefix + path, body, self._headers)
            response = self._connection.getresponse()
            return response.status, json.loads(response.read())
        except (OSError, HTTPException) as error:
            self._connection.close()
            raise MonitorError(
                f"cannot reach a monitor at {self.url} ({error}). Start one with "
                "`threshold-monitor serve`, or pass --url"
            ) from None
        except ValueError:
            raise MonitorError(f"{self.url} is not a threshold-monitor; check --url") from None
