"""Calls to a running monitor, for commands that talk to one."""

import json
import sys
import time
from argparse import Namespace
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from monitor.errors import ConfigError, MonitorError

_TIMEOUT_SECONDS = 120
_TRIES = 12


class Remote:
    def __init__(self, args: Namespace) -> None:
        self.url = args.url if "://" in args.url else f"http://{args.url}"
        self._headers, self._retry_after = {}, 1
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
        return self._expect(self._exchange(method, path, None), HTTPStatus.OK)

    def post_rows(self, path: str, body: bytes) -> Any:
        """Waits out a monitor that is briefly full or busy. Rejected rows are in the reply."""
        for _ in range(_TRIES):
            status, reply = answer = self._exchange("POST", path, body)
            if status not in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
                break
            print(f"Trying again in {self._retry_after} s: {reply.get('error')}", file=sys.stderr)
            time.sleep(self._retry_after)
        return self._expect(answer, HTTPStatus.OK, HTTPStatus.BAD_REQUEST)

    def _expect(self, answer: tuple[int, Any], *statuses: int) -> Any:
        status, reply = answer
        if status not in statuses:
            hint = "; pass --token-file" if status == HTTPStatus.UNAUTHORIZED else ""
            raise MonitorError(f"{self.url} answered {status}: {reply.get('error')}{hint}")
        return reply

    def _exchange(self, method: str, path: str, body: bytes | None) -> tuple[int, Any]:
        try:
            self._connection.request(method, self._prefix + path, body, self._headers)
            response = self._connection.getresponse()
            self._retry_after = int(response.getheader("Retry-After", "1"))
            return response.status, json.loads(response.read())
        except (OSError, HTTPException) as error:
            self._connection.close()
            raise MonitorError(
                f"cannot reach a monitor at {self.url} ({error}). Start one with "
                "`threshold-monitor serve`, or pass --url"
            ) from None
        except ValueError:
            raise MonitorError(f"{self.url} is not a threshold-monitor; check --url") from None
