import ssl
from base64 import b64encode
from http.client import HTTPException

import pytest
import trustme

from monitor.config import parse_config
from monitor.errors import ConfigError
from monitor.server.guards import read_token
from tests.support.rows import as_body
from tests.support.served import Served, eventually, request, run

ROW = {"id": "a", "score": 0.9, "label": 1}
PRIVATE = ["/metrics", "/v1/report", "/v1/misses", "/v1/events?id=a", "/v1/baseline", "/v1/fields"]
POSTS = ["/v1/predictions", "/v1/labels", "/v1/cloudevents", "/v1/baseline/reset"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def statuses(served, headers):
    asked = [(path, None) for path in ["/", *PRIVATE]] + [(path, as_body(ROW)) for path in POSTS]
    return {request(served.url + path, body, headers).status for path, body in asked}


@pytest.mark.parametrize("address", ["0.0.0.0:1", ":1", "[::]:1", "192.0.2.1:1", "monitor:1"])
def test_listening_beyond_loopback_needs_a_token(address):
    with pytest.raises(ConfigError, match="token_file: is needed"):
        read_token(parse_config({"server": {"listen": address}}).server)


@pytest.mark.parametrize("content", [None, "", " \n", "two words"])
def test_an_unusable_token_file_is_an_error(tmp_path, content):
    if content is not None:
        (tmp_path / "token").write_text(content)
    with pytest.raises(ConfigError, match="token_file"):
        read_token(parse_config({"server": {"token_file": str(tmp_path / "token")}}).server)


def test_the_token_guards_all_but_the_probes_and_rotates_on_reload(serve, tmp_path):
    (tmp_path / "token").write_text("first\n")
    served = serve(config := {"server": {"token_file": "token"}})
    for wrong in ("", "Bearer", "Bearer firs", "Bearer first1", "first", "Basic ?", "Bearer é"):
        assert statuses(served, {"Authorization": wrong}) == {401}
    assert [request(served.url + path).status for path in ("/-/healthy", "/-/ready")] == [200, 200]
    basic = {"Authorization": b"Basic " + b64encode(b"anyone:first"), "Host": "monitor.example"}
    for right in (bearer("first"), basic):
        assert served.post("/v1/predictions", ROW, right)["status"] == 200
    # The second reload fails, which must not leave the monitor open.
    for content in ("second", ""):
        (tmp_path / "token").write_text(content)
        served.reload(config)
        assert statuses(served, bearer("first")) == statuses(served, {}) == {401}
        assert served.post("/v1/labels", ROW, bearer("second"))["status"] == 200


def test_the_metrics_address_serves_nothing_else_and_needs_no_token(serve, tmp_path):
    (tmp_path / "token").write_text("first")
    served = serve({"server": {"token_file": "token", "metrics_listen": "127.0.0.1:0"}})
    url = served.await_log("serving metrics")["url"]
    assert {request(url + path).status for path in ("/metrics", "/-/ready", "/-/healthy")} == {200}
    assert {request(url + path).status for path in ["/", *PRIVATE[1:]]} == {404}
    assert {request(url + path, as_body(ROW), bearer("first")).status for path in POSTS} == {404}
    assert request(url + "/metrics", headers={"Host": "page.example"}).status == 403


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("local")) as served:
        yield served


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://page.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "page.example", "Origin": "http://page.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost.page.example"},
        {"Host": "127.0.0.1.page.example:80"},
    ],
)
def test_another_web_page_can_neither_post_nor_read(local, headers):
    assert statuses(local, headers) == {403}
    assert local.get("/v1/report")["models"] == {}


def test_the_monitors_own_page_and_links_to_it_are_let_through(local):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    own = {"Origin": local.url, "Sec-Fetch-Site": "same-origin"}
    for headers in (link, own, {"Host": "LocalHost:8"}, {"Host": "[::1]:8"}):
        response = request(local.url + "/v1/report", headers=headers)
        assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (200, None)
    assert local.post("/v1/predictions", ROW, link)["status"] == 403


def issue(folder, name):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / f"{name}-ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    return ssl.create_default_context(cafile=folder / f"{name}-ca.pem")


TLS = {"cert_file": "server.pem", "key_file": "server.pem"}


def test_tls_covers_both_addresses_and_rotates_on_reload(serve, tmp_path):
    first = issue(tmp_path, "server")
    served = serve(config := {"server": {"tls": TLS, "metrics_listen": "127.0.0.1:0"}})
    urls = [f"{url}/metrics" for url in (served.url, served.await_log("serving metrics")["url"])]
    assert [request(url, context=first).status for url in urls] == [200, 200]
    with pytest.raises((OSError, HTTPException)):
        request(f"http://{served.address}/metrics")
    second = issue(tmp_path, "server")
    served.reload(config)
    (tmp_path / "server.pem").write_text("half written")
    served.reload(config)
    assert "server.tls: cannot load" in served.logged("reload failed")[0]["error"]
    assert [request(url, context=second).status for url in urls] == [200, 200]


def test_send_needs_the_authority_and_the_right_client_certificate(serve, tmp_path):
    for name in ("server", "client", "stranger"):
        issue(tmp_path, name)
    served = serve({"server": {"tls": TLS | {"client_ca_file": "client-ca.pem"}}})
    (tmp_path / "p").write_bytes(as_body(ROW))
    for options, status, expected in (
        ("", 1, "--ca-file"),
        ("--ca-file server-ca.pem", 1, "--cert-file"),
        ("--ca-file server-ca.pem --cert-file stranger.pem", 1, "--cert-file"),
        ("--ca-file server-ca.pem --cert-file client.pem", 0, "Sent 1"),
    ):
        sent = run(
            "send", "--predictions", "p", "--url", served.url, *options.split(), cwd=tmp_path
        )
        assert (sent.returncode, expected in sent.stdout + sent.stderr) == (status, True)


def test_tokens_ids_and_ignored_fields_stay_out_of_logs_and_metrics(serve, tmp_path):
    (tmp_path / "token").write_text("secret-token")
    (tmp_path / "p.csv").write_text("id,score,note\nsecret-a,7,secret-ignored\nsecret-b,1,a,b\n")
    served = serve({"server": {"token_file": "token"}, "sources": [{"predictions": "p.csv"}]})
    right = bearer("secret-token")
    rows = [
        ROW | {"id": "secret-id", "score": s, "note": "secret-ignored"} for s in (0.1, 0.1, 0.2, 7)
    ]
    assert served.post("/v1/predictions", rows, right)["accepted"] == 2
    for path, body, headers in (
        ("/v1/labels", b"secret-junk", right),
        ("/v1/labels", b"", bearer("secret-wrong")),
        ("/v1/labels", b"", {"Authorization": "Bearer secret-long" + "g" * 9000}),
        ("/v1/events?id=secret-asked", None, right),
        ("/secret-path", None, right),
    ):
        assert request(served.url + path, body, headers).status >= 400
    eventually(lambda: any("source" in line for line in served.logged("rejected rows")))
    metrics = request(served.url + "/metrics", headers=right).data.decode()
    served.stop()
    assert "secret" not in metrics + served.log_text
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*-data/**/*") if path.is_file())
    assert [word in stored for word in (b"secret-id", b"-ignored", b"-token")] == [
        True,
        False,
        False,
    ]
