"""Calls to a running monitor, with each failure put in terms of the command's options."""

import json
import sys
from argparse import Namespace
from http import HTTPStatus
from http.client import HTTPException
from time import sleep
from typing import Any

import msgspec

from monitor.client.connection import Connection, Endpoint, NoReply, Reply, Untrusted
from monitor.errors import ConfigError, MonitorError, TooLargeError

_TIMEOUT_SECONDS = 120
_RETRIES = 12


class Remote:
    def __init__(self, args: Namespace) -> None:
        self.url = args.url if "://" in args.url else f"http://{args.url}"
        tls_files = args.ca_file, args.cert_file, args.key_file
        try:
            endpoint = Endpoint(self.url, _token(args), *tls_files)
            self._connection = Connection(endpoint, _TIMEOUT_SECONDS)
        except OSError as error:
            raise ConfigError(
                f"cannot load {', '.join(filter(None, tls_files))}: {error.strerror}. Each must "
                "be PEM, and --key-file must match --cert-file"
            ) from None
        except (ValueError, HTTPException) as error:
            raise ConfigError(f"--url {args.url}: {error}") from None

    def call(self, method: str, path: str) -> Any:
        return self._expect(self._request(method, path, None), HTTPStatus.OK)

    def post_rows(self, path: str, body: bytes) -> Any:
        """Waits out a monitor that is briefly full or busy. Rejected rows are in the reply."""
        reply = self._request("POST", path, body)
        for _ in range(_RETRIES):
            if reply.status not in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
                break
            pause, problem = reply.retry_after or 1, self._parsed(reply).get("error")
            print(f"Trying again in {pause:.0f} s: {problem}", file=sys.stderr)
            sleep(pause)
            reply = self._request("POST", path, body)
        return self._expect(reply, HTTPStatus.OK, HTTPStatus.BAD_REQUEST)

    def _expect(self, reply: Reply, *statuses: int) -> Any:
        status, answer = reply.status, self._parsed(reply)
        if status not in statuses:
            hint = "; pass --token-file" if status == HTTPStatus.UNAUTHORIZED else ""
            too_large = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            failure = TooLargeError if too_large else MonitorError
            raise failure(f"{self.url} answered {status}: {answer.get('error')}{hint}")
        return answer

    def _parsed(self, reply: Reply) -> dict[str, Any]:
        try:
            return msgspec.convert(json.loads(reply.body), dict[str, Any])
        except ValueError:
            raise MonitorError(f"{self.url} is not a threshold-monitor; check --url") from None

    def _request(self, method: str, path: str, body: bytes | None) -> Reply:
        try:
            return self._connection.request(method, path, body)
        except Untrusted as error:
            raise MonitorError(
                f"the certificate of {self.url} is not trusted ({error}); name its authority "
                "with --ca-file"
            ) from None
        except NoReply as error:
            raise MonitorError(
                f"cannot reach a monitor at {self.url} ({error}). Start one with "
                "`threshold-monitor serve`, or check --url. One with server.tls needs https://, "
                "and may need --cert-file"
            ) from None


def _token(args: Namespace) -> str | None:
    try:
        return args.token_file and str(args.token_file.read_text("latin-1"))
    except OSError as error:
        raise ConfigError(f"--token-file {args.token_file}: {error.strerror}") from None
