"""Talks to a monitor. http.client uses no proxy and follows no redirect."""

import os
import re
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, urlsplit

import msgspec

File = str | os.PathLike[str] | None

_TIMEOUT_SECONDS = 30
_LONGEST_RETRY_AFTER = 3600
_LONGEST_REPLY = 1 << 16


class RowError(msgspec.Struct):
    reason: str


class Counts(msgspec.Struct):
    accepted: int
    overruled: int = 0
    errors: list[RowError] = []


@dataclass(frozen=True)
class Reply:
    status: int
    retry_after: float
    body: bytes

    @cached_property
    def counts(self) -> Counts | None:
        """Present only if a monitor read the rows, and not when a proxy answered in its place."""
        try:
            return msgspec.json.decode(self.body, type=Counts)
        except ValueError:
            return None


class NoReply(Exception):
    """The rows may or may not have counted."""


class Untrusted(NoReply):
    """The monitor's certificate did not pass."""


class Endpoint:
    """Where the monitor is and how to get in. Checked at once, so that mistakes show at start."""

    def __init__(
        self, url: str, token: str | None, ca_file: File, cert_file: File, key_file: File
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError("write the url as http://HOST:PORT, and pass any token as `token`")
        self.name, self.prefix = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
        # This also loads the codec now: a fork during the thread's import could hang the child.
        self.host = parts.hostname.encode("idna").decode()
        self.port = parts.port or (443 if parts.scheme == "https" else 80)
        self.headers = {"Content-Type": "application/x-ndjson"}
        if token is not None:
            if not re.fullmatch(r"[!-~]+", token.strip()):
                raise ValueError("the token must be one word, in ASCII")
            self.headers["Authorization"] = f"Bearer {token.strip()}"
        self.tls = None
        if key_file and not cert_file:
            raise ValueError("key_file needs cert_file")
        if parts.scheme == "https":
            self.tls = ssl.create_default_context(cafile=ca_file)
            if cert_file:
                self.tls.load_cert_chain(cert_file, key_file, password="")
        elif ca_file or cert_file:
            raise ValueError("ca_file and cert_file need an https:// url")


class Connection:
    def __init__(self, endpoint: Endpoint, timeout: float = _TIMEOUT_SECONDS) -> None:
        self._endpoint, host, port = endpoint, endpoint.host, endpoint.port
        self._http = (
            HTTPSConnection(host, port, timeout=timeout, context=endpoint.tls)
            if endpoint.tls
            else HTTPConnection(host, port, timeout=timeout)
        )

    def post(self, route: str, lines: list[bytes]) -> Reply:
        reply = self.request("POST", f"/v1/{route}?fields=default", b"\n".join(lines))
        if reply.retry_after or not reply.counts:
            self.close()
        return reply

    def request(self, method: str, path: str, body: bytes | None = None) -> Reply:
        http, endpoint = self._http, self._endpoint
        try:
            if not http.sock:
                http.connect()
            # A server may answer 413 or 401 and hang up before the body is through.
            with suppress(ConnectionError, ssl.SSLEOFError):
                http.request(method, quote(endpoint.prefix, "/%") + path, body, endpoint.headers)
            with http.getresponse() as response:
                answer = response.read(_LONGEST_REPLY if body else None)
        except (OSError, HTTPException) as error:
            self.close()
            if isinstance(error, ssl.SSLCertVerificationError):
                raise Untrusted(f"certificate verify failed: {error.verify_message}") from None
            # The text of an HTTPException quotes what the other side sent.
            raise NoReply(getattr(error, "strerror", None) or type(error).__name__) from None
        return Reply(response.status, _seconds(response.headers.get("Retry-After", "0")), answer)

    def close(self) -> None:
        self._http.close()


def _seconds(retry_after: str) -> float:
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return 0
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else 0
