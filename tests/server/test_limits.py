"""Input past each limit is refused under a memory cap, and the monitor goes on."""

import gzip
import resource
import socket
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

from tests.support.rows import cells, labelled
from tests.support.served import Served, eventually, request

BODY = 64 << 20
MEMORY = 1200 << 20
ROW = {"score": 0.9, "label": 1}
LINE = b'{"score": 0.9, "label": 1}\n'


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("capped"), preexec_fn=cap_memory) as served:
        yield served


def filled(start, unit, end=b""):
    return start + unit * ((BODY - 100) // len(unit)) + end


EXCESSES = {
    "body": (lambda: b" " * (BODY + 1), 413, "limits.body_bytes"),
    "gunzipped": (lambda: gzip.compress(bytes(BODY // 2), 1) * 64, 413, "after gunzip"),
    "gzip members": (lambda: filled(b"", gzip.compress(b"")), 400, "gzip"),
    "gzip header": (lambda: filled(b"\x1f\x8b\x08\x08\0\0\0\0\0\0", b"a"), 400, "gzip"),
    "rows": (lambda: LINE * 1_000_001, 413, "1,000,000 rows"),
    "empty objects": (lambda: filled(b"", b"{}"), 413, "1,000,000 rows"),
    "empty lines": (lambda: filled(b"", b"\n"), 413, "1,000,000 rows"),
    "an array of arrays": (lambda: filled(b"[", b"[],", b"[]]"), 413, "smaller batches"),
    "an array of numbers": (lambda: filled(b"[", b"0.5,", b"1]"), 413, "smaller"),
    "arrays in a field": (lambda: filled(b'{"id": [', b"[],", b"[]]}"), 413, "smaller batches"),
    "texts in a field": (lambda: filled(b'{"id": [', b'"ab",', b"1]}"), 413, "smaller batches"),
    "values just within the limit": (
        lambda: b'{"id": [%b1]}' % (b'"ab",' * 9_000_000),
        400,
        "score",
    ),
    "lines of junk": (lambda: b"x\n" * 900_000, 400, "not JSON objects"),
    "one long line": (lambda: filled(b"", b"x"), 400, "not valid JSON"),
    "nesting": (lambda: b'{"a":' * 500_000, 400, "nested too deeply"),
    "digits": (lambda: filled(b'{"id": ', b"9", b"}"), 400, "digits"),
    "a long score": (lambda: filled(b'{"id": 1, "score": "', b"9", b'x"}'), 400, "finite number"),
    "a long name": (
        lambda: filled(b'{"id": 1, "score": 1, "model": "', b"m", b'"}'),
        400,
        "200 char",
    ),
    "times": (
        lambda: b"".join(b'{"id": 1, "score": 1, "time": "x %d"}\n' % n for n in range(100_000)),
        400,
        "not a time",
    ),
}


@pytest.mark.parametrize("excess", EXCESSES)
def test_a_body_past_a_limit_is_refused(capped, excess):
    make, status, cause = EXCESSES[excess]
    reply = capped.predict(make())
    assert (reply["status"], cause in str(reply)) == (status, True), reply
    assert len(str(reply)) < 10_000
    assert capped.predict(ROW)["status"] == 200


def test_a_chunked_body_is_cut_off_at_the_limit(capped):
    connection = HTTPConnection(capped.address)
    connection.request("POST", "/v1/labels", (b" " * (1 << 20) for _ in range(65)))
    assert connection.getresponse().status == 413
    connection.close()


def test_a_cloud_event_past_its_limits_is_refused(capped):
    headers = {"Ce-Type": "org.kubeflow.serving.inference.response", "Ce-Id": "a"}
    for body in (
        filled(b'{"predictions": [', b"[],", b"1]}"),
        b'{"predictions": %a}' % ([1] * 100_001),
    ):
        assert capped.post("/v1/cloudevents", body, headers)["status"] == 413


def test_a_body_just_within_the_limits_is_taken(capped):
    row = b'{"score": 0.9, "label": 1, "features": %a}\n' % ([0.123456] * 500)
    assert capped.predict(row * (BODY // len(row)))["accepted"] == BODY // len(row)
    assert capped.predict(LINE * 1_000_000)["accepted"] == 1_000_000


def connect(served):
    host, port = served.address.split(":")
    return socket.create_connection((host, int(port)), timeout=60)


def test_a_body_that_breaks_off_counts_nothing(serve):
    served = serve()
    with connect(served) as connection:
        connection.sendall(b"POST /v1/predictions HTTP/1.0\r\nContent-Length: 999\r\n\r\n" + LINE)
    served.predict(labelled(cells(tn=1)))
    assert served.get("/v1/report")["models"]["default"]["confusion"] == cells(tn=1)


def test_connections_past_the_limit_are_told_to_retry(serve):
    served = serve({"limits": {"connections": 5}}, preexec_fn=cap_memory)
    with ExitStack() as held:
        connections = [held.enter_context(connect(served)) for _ in range(50)]
        for extra in connections[5:]:
            assert extra.recv(1000).startswith(b"HTTP/1.1 503 Service Unavailable\r\nRetry-After")
        connections[0].sendall(b"GET /-/ready HTTP/1.0\r\n\r\n")
        assert b"200 OK" in connections[0].recv(1000)

    def is_ready():
        with connect(served) as connection:
            connection.sendall(b"GET /-/ready HTTP/1.0\r\n\r\n")
            try:
                return b"200 OK" in connection.recv(1000)
            except ConnectionError:
                return False

    eventually(is_ready)


def test_an_id_given_as_a_model_or_segment_stays_within_the_limits(serve):
    served = serve(
        {"segments": ["user"], "limits": {"models": 20, "series": 500}}, preexec_fn=cap_memory
    )
    assert served.predict([ROW | {"user": n} for n in range(100_000)])["status"] == 200
    assert len(served.get("/v1/report")["models"]["default"]["segments"]["user"]) == 300 + 1
    reply = served.predict([ROW | {"model": n} for n in range(100_000)])
    assert (reply["accepted"], "limits.models" in reply["errors"][0]["reason"]) == (19, True)
    scrape = served.scrape()
    assert len(scrape.all("classifier_recall_ratio", window="1h", threshold="0.5")) == 20
    assert scrape.all("classifier_recall_ratio", threshold="0.05") == []
    assert scrape.value("threshold_monitor_dropped_series") > 0


def test_a_full_monitor_asks_for_a_retry_and_still_takes_labels(serve):
    served = serve({"limits": {"tracked_ids": 10}}, preexec_fn=cap_memory)
    served.predict([{"id": n, "score": 0.9} for n in range(10)])
    response = request(served.url + "/v1/predictions", LINE * 100_000)
    assert (response.status, response.headers["Retry-After"]) == (429, "5")
    assert served.label({"id": 3, "label": 1})["status"] == 200
    assert served.get("/v1/report")["models"]["default"]["confusion"] == cells(tp=1)


def test_gzip_members_that_follow_one_another_are_all_read(capped):
    members = [gzip.compress(LINE * 10_000, level) for level in (0, 9, 0)]
    assert capped.predict(b"".join(members))["accepted"] == 30_000
