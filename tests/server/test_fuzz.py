"""Seeded damage to good input. It may be refused, but never with a 500 or a traceback."""

import gzip
import json
import math
import random
import re
import socket
from collections import Counter
from contextlib import suppress
from datetime import UTC
from io import BytesIO
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from monitor.config import parse_config
from monitor.errors import InputError
from monitor.inputs.decode.numbers import read_number, to_floats
from monitor.inputs.decode.times import TimeReader
from monitor.inputs.files.reader import Reading, read_batches
from tests.files.saved import SAVED
from tests.platforms.payloads import capture, kserve_headers, ndarray, seldon_headers
from tests.support.inprocess import START, Monitor
from tests.support.rows import json_lines
from tests.support.served import request

PIECES = [
    *(bytes([each]) for each in b"\"',;\t|\r\n\0\xff\x80{}[]:\\ -+.e%9/TZ"),
    *b"NaN -Infinity null true 1e999 \\ud800 \xef\xbb\xbf \xd9\xa3 \xc2\xb2 +99:99 pm".split(),
    b"9" * 400,
    b"9" * 5000,
    b"[" * 2000,
]
VALUES = [
    None, True, 0, 1, -1, 0.5, -0.0, 1e308, -1e308, 5e-324, 10**400, math.nan, math.inf, 20260230,
    "", " ", "a", "b", "1", "0,5", "50%", "nan", "-inf", "1e999", "\ud800", "\0", "x" * 300, [], {},
    [0.2, 0.8], [None, {}], {"a": 1, "b": 0}, START, "0001-01-01T00:00+23:59", "9999-12-31 23:59",
]  # fmt: skip
TIMES = [
    "2026-02-15T10:30:00.123+05:30", "15/02/2026 10:30 PM", "Feb 15, 2026 at 10:30:00 UTC",
    "Sun, 15 Feb 2026 10:30:00 -0800", "15.02.26", "20260215", "1771151400.5", "0001-01-01",
]  # fmt: skip
FIELDS = ["id", "score", "scores", "label", "time", "model", "weight", "region", "a"]
SETTINGS = {
    "segments": ["region", "a.0"],
    "timezone": "America/New_York",
    "models": {"a": {"classes": ["a", "b"]}, "b": {"score_range": ["-inf", "inf"], "threshold": 0}},
}
seeds = pytest.mark.parametrize("seed", range(2))


def damaged(chance, data):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        piece = chance.choice([b"", chance.choice(PIECES), chance.randbytes(1), data[at : at + 20]])
        data = data[:at] + piece + data[at + chance.choice([0, len(piece), 5]) :]
    return data


def undated(sample):
    """gzip and xlsx hold the time of their making, which would change what a seed does."""
    if sample.startswith(b"\x1f\x8b"):
        return gzip.compress(gzip.decompress(sample), mtime=0)
    if not sample.startswith(b"PK"):
        return sample
    with ZipFile(BytesIO(sample)) as dated, ZipFile(saved := BytesIO(), "w") as copy:
        for name in dated.namelist():
            part = re.sub(rb"[\d-]{10}T[\d:]{8}Z", b"2026-02-16T00:00:00Z", dated.read(name))
            copy.writestr(ZipInfo(name), part, ZIP_DEFLATED)
    return saved.getvalue()


def odd_rows(chance):
    def row():
        odd = {name: chance.choice(VALUES) for name in chance.sample(FIELDS, chance.randint(0, 3))}
        return {"id": chance.randrange(50), "score": 0.9, "label": 1} | odd

    return [row() for _ in range(chance.randint(1, 5))]


def odd_body(chance):
    body = chance.choice([json_lines, lambda rows: json.dumps(rows).encode()])(odd_rows(chance))
    body = gzip.compress(body, mtime=0) if chance.random() < 0.1 else body
    return damaged(chance, body) if chance.random() < 0.5 else body


@seeds
def test_json_bodies(seed):
    chance, monitor, statuses = random.Random(seed), Monitor(**SETTINGS), set()
    for _ in range(1000):
        reply = monitor.post(chance.choice(["prediction", "label"]), odd_body(chance))
        assert bool(reply["rejected"]) == bool(reply.get("errors"))
        statuses.add(reply["status"])
    assert statuses == {200, 400}
    assert monitor.scrape().events("prediction", "accepted") > 0
    assert monitor.report()["predictions"] > 0


@seeds
def test_files(seed, tmp_path):
    chance, path = random.Random(seed), tmp_path / "file"
    config = parse_config(SETTINGS | {"fields": {"weight": "weight"}})
    samples = [undated(each) for each in SAVED.values()]
    samples = [each for each in samples if len(each) < 10_000 and each[:4] != b"PAR1"]
    samples = [*samples * 30, *[SAVED["Parquet"]] * 30, *[json_lines([capture("0.9")])] * 30]
    seen = Counter()
    for sample in samples:
        path.write_bytes(damaged(chance, sample))
        reading = Reading(chance.choice(["prediction", "label"]))
        try:
            for batch, raw in read_batches(str(path), reading, config, START):
                lines = [raw.line_of(row) for row, _ in batch.errors()]
                assert len(set(batch.rows)) + len(lines) <= raw.size
                assert lines == sorted(lines)
                seen.update({batch.kind: len(batch.rows) > 0, "with bad rows": bool(lines)})
        except InputError:
            seen["refused"] += 1
    # Most damage spoils a row or two, and must not cost the rest of the file.
    assert min(seen["prediction"], seen["label"], seen["with bad rows"]) > len(samples) / 5
    assert 0 < seen["refused"] < len(samples) / 2


@seeds
def test_times_and_numbers(seed):
    chance, reader = random.Random(seed), TimeReader(UTC, lambda _: True)
    for _ in range(3000):
        sample = chance.choice([*TIMES, "0.125", "-1,5e-3", "12.5 %"])
        text = damaged(chance, sample.encode()).decode(errors="surrogateescape")
        time, neighbour = reader.milliseconds([text, START])
        assert neighbour == START
        assert not math.isnan(time) or reader.problem(text).startswith("time ")
        # A value's meaning must not depend on whether the column took the fast path.
        alone, mixed = (to_floats(column, read_number)[0] for column in ([text], [text, None]))
        assert alone == mixed or not (math.isfinite(alone) or math.isfinite(mixed))


def test_routes(serve):
    chance, served, statuses = random.Random(0), serve(SETTINGS), set()
    events = [(kserve_headers(), {"predictions": [0.9]}), (seldon_headers(), ndarray([[0.1, 0.9]]))]
    for _ in range(150):
        headers, event = chance.choice(events)
        query = f"{chance.choice(['id', 'model', 'window'])}={quote(damaged(chance, b'1h'))}"
        read = chance.choice(["report", "misses", "events", "baseline"])
        for path, body in (
            (chance.choice(["predictions", "labels"]), odd_body(chance)),
            ("cloudevents", damaged(chance, json.dumps(event).encode())),
            (f"{read}?{query}", None),
        ):
            statuses.add(request(f"{served.url}/v1/{path}", body, headers).status)
    assert statuses == {200, 400, 404}
    assert served.scrape().events("prediction", "accepted") > 0


def test_http_itself(serve):
    chance, served = random.Random(0), serve()
    host, port = served.address.split(":")
    starts = [b"POST /v1/labels?fields=default", b"POST /v1/cloudevents", b"GET /metrics"]
    rest = (
        b" HTTP/1.1\r\nHost: localhost\r\nAccept: application/openmetrics-text; version=1.0.0\r\n"
        b"Ce-Type: io.seldon.serving.feedback\r\nConnection: close\r\nExpect: 100-continue\r\n"
        b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"
    )
    for _ in range(400):
        with socket.create_connection((host, int(port)), 60) as connection, suppress(OSError):
            # A request that lost its end gets no answer. The log shows any failure that is missed.
            connection.settimeout(0.05)
            connection.sendall(damaged(chance, chance.choice(starts) + rest))
            assert b" 500 " not in connection.recv(100)
    assert served.predict({"score": 1, "label": 1})["status"] == 200
    assert served.logged("a request failed") == []
