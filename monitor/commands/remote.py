"""Calls to a running monitor, for commands that talk to one."""

import json
import ssl
import sys
from argparse import Namespace
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from time import sleep
from typing import Any
from urllib.parse import urlsplit

import msgspec

from monitor.errors import ConfigError, MonitorError, TooLargeError

_TIMEOUT_SECONDS = 120
_RETRIES = 12


class Remote:
    def __init__(self, args: Namespace) -> None:
        self.url = args.url if "://" in args.url else f"http://{args.url}"
        self._headers, self._retry_after = {}, 1
        try:
            parts = urlsplit(self.url)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError
            host, port = parts.hostname, parts.port
            self._connection = (
                HTTPSConnection(host, port, timeout=_TIMEOUT_SECONDS, context=_tls_context(args))
                if parts.scheme == "https"
                else HTTPConnection(host, port, timeout=_TIMEOUT_SECONDS)
            )
        except (ValueError, HTTPException):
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
        answer = self._exchange("POST", path, body)
        for _ in range(_RETRIES):
            status, reply = answer
            if status not in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
                break
            print(f"Trying again in {self._retry_after} s: {reply.get('error')}", file=sys.stderr)
            sleep(self._retry_after)
            answer = self._exchange("POST", path, body)
        return self._expect(answer, HTTPStatus.OK, HTTPStatus.BAD_REQUEST)

    def _expect(self, answer: tuple[int, Any], *statuses: int) -> Any:
        status, reply = answer
        if status not in statuses:
            hint = "; pass --token-file" if status == HTTPStatus.UNAUTHORIZED else ""
            too_large = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            failure = TooLargeError if too_large else MonitorError
            raise failure(f"{self.url} answered {status}: {reply.get('error')}{hint}")
        return reply

    def _exchange(self, method: str, path: str, body: bytes | None) -> tuple[int, Any]:
        try:
            self._connection.request(method, self._prefix + path, body, self._headers)
            response = self._connection.getresponse()
            self._retry_after = int(response.getheader("Retry-After", "1"))
            return response.status, msgspec.convert(json.loads(response.read()), dict)
        except ssl.SSLCertVerificationError as error:
            raise MonitorError(
                f"the certificate of {self.url} is not trusted ({error.verify_message}); name "
                "its authority with --ca-file"
            ) from None
        except (OSError, HTTPException) as error:
            self._connection.close()
            raise MonitorError(
                f"cannot reach a monitor at {self.url} ({error}). Start one with "
                "`threshold-monitor serve`, or check --url. One with server.tls needs https://, "
                "and may need --cert-file"
            ) from None
        except (ValueError, msgspec.ValidationError):
            raise MonitorError(f"{self.url} is not a threshold-monitor; check --url") from None


def _tls_context(args: Namespace) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=args.ca_file)
        if args.cert_file:
            context.load_cert_chain(args.cert_file, args.key_file)
    except OSError as error:
        files = ", ".join(filter(None, (args.ca_file, args.cert_file, args.key_file)))
        raise ConfigError(
            f"cannot load {files}: {error.strerror}. Each must be PEM, and --key-file must match "
            "--cert-file"
        ) from None
    return context
