"""Who may talk to the monitor: the token, TLS, and the defence against web pages."""

import hmac
import ipaddress
import ssl
from base64 import b64decode
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path

from aiohttp import web

from monitor.config.schema import Server, Tls
from monitor.config.values import is_loopback
from monitor.errors import ConfigError
from monitor.server.replies import Refusal


def read_token(server: Server) -> bytes | None:
    if not server.token_file:
        if not server.listen.is_loopback:
            raise ConfigError(
                f"server.token_file: is needed to listen on {server.listen}, which is beyond "
                "loopback. Put a secret in a file (`openssl rand -hex 32 > token`) and name it "
                "there. To expose only the metrics, use server.metrics_listen"
            )
        return None
    try:
        token = Path(server.token_file).read_bytes().strip()
    except OSError as error:
        raise ConfigError(
            f"server.token_file: cannot read {server.token_file}: {error.strerror}"
        ) from None
    if len(token.split()) != 1:
        raise ConfigError(f"server.token_file: {server.token_file} must hold one word, the token")
    return token


def tls_context(tls: Tls | None) -> ssl.SSLContext | None:
    if not tls:
        return None
    try:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.client_ca_file)
        context.load_cert_chain(tls.cert_file, tls.key_file, password="")
    except OSError as error:
        files = ", ".join(filter(None, (tls.cert_file, tls.key_file, tls.client_ca_file)))
        raise ConfigError(
            f"server.tls: cannot load {files}: {error.strerror}. Each must be PEM, and the key "
            "must match the certificate and have no passphrase"
        ) from None
    if tls.client_ca_file:
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def check_caller(request: web.BaseRequest, token: bytes | None) -> None:
    headers = request.headers
    host, origin = headers.get("Host", ""), headers.get("Origin")
    # Browsers mark what one site asks of another. Following a link to the page is harmless.
    from_elsewhere = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    is_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    if (from_elsewhere and not is_link) or (origin and origin.partition("://")[2] != host):
        raise Refusal(HTTPStatus.FORBIDDEN, "requests from other web pages are refused")
    if token:
        if not hmac.compare_digest(_offered(headers.get("Authorization", "")), token):
            raise Refusal(
                HTTPStatus.UNAUTHORIZED,
                "send the contents of server.token_file as `Authorization: Bearer TOKEN`",
                WWW_Authenticate='Basic realm="threshold-monitor: the token is the password"',
            )
    elif not _cannot_be_rebound(host) and is_loopback(request.get_extra_info("sockname", [""])[0]):
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "without server.token_file, address the monitor as localhost or by IP address: "
            "any other name could be a web page's",
        )


def _offered(authorization: str) -> bytes:
    """The bearer token or, for a browser's sake, the Basic password."""
    scheme, _, value = authorization.encode(errors="surrogateescape").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""


@lru_cache(maxsize=64)
def _cannot_be_rebound(host: str) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name.lower() in ("", "localhost")
    return True
