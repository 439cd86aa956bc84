"""Batching, retries and the buffer, against a monitor that misbehaves on request."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from monitor.client import Client, Stats
from tests.client.fake import HANG_UP, accept
from tests.support.served import eventually

FULL = 429, {"accepted": 0, "rejected": 0}, {"Retry-After": "1"}


def test_rows_go_without_a_flush_in_few_batches_and_in_order(client, fake):
    client.predict_many(range(12_000), 0.5)
    eventually(lambda: client.stats == Stats(accepted=12_000))
    assert fake.column("id") == list(map(str, range(12_000)))
    assert len(fake.posts) == 3


def test_threads_lose_and_repeat_nothing(client, fake):
    def work(thread):
        for n in range(2000):
            client.predict(score=0.5, label=1)
            client.label(f"{thread}-{n}", 1)
            if n % 500 == 0:
                assert client.flush(60)
                assert f"{thread}-{n}" in fake.column("id", "labels")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert client.flush(60)
    for route in ("predictions", "labels"):
        assert len(set(fake.column("id", route))) == len(fake.rows(route)) == 8000


@pytest.mark.parametrize(
    "reply",
    [HANG_UP, (500, {}, {}), (503, {}, {"Retry-After": "soon"}), (400, "", {}), (200, "hi", {})],
    ids=["no reply", "500", "503", "400 from a proxy", "200 from something else"],
)
def test_a_batch_is_sent_again_unchanged(client, fake, reply):
    fake.answer_once(reply)
    client.predict(score=0.9, label=1)
    assert client.flush(60)
    first, second = fake.rows()
    assert first == second
    assert client.stats == Stats(accepted=1)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured_even_by_flush(client, fake, as_date):
    began = time.monotonic()
    wait = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
    fake.answer_once((503, {}, {"Retry-After": wait}))
    client.predict("a", 0.5)
    eventually(lambda: client.flush(0.05))
    assert fake.posts[1].time - began >= 1


@pytest.mark.parametrize(("status", "advice"), [(401, "token"), (403, "localhost"), (404, "url")])
def test_a_wrong_setting_keeps_the_rows_and_is_logged_once(client, fake, caplog, status, advice):
    fake.answer = lambda _: (status, {"error": "no"}, {})
    client.predict("a", 0.5)
    eventually(lambda: not client.flush(0.01) and len(fake.posts) > 3)
    assert client.stats == Stats(buffered=1)
    (message,) = caplog.messages
    assert str(status) in message and advice in message
    fake.answer = accept
    assert client.flush(60)
    assert client.stats == Stats(accepted=1)


def test_refused_predictions_do_not_hold_up_labels(client, fake):
    fake.answer = lambda post: FULL if post.path.endswith("predictions") else accept(post)
    client.predict("new", 0.5)
    client.label("old", 1)
    eventually(lambda: client.stats == Stats(accepted=1, buffered=1))
    assert fake.column("id", "labels") == ["old"]


def test_refused_labels_wait_their_time_while_later_ones_pass(client, fake):
    fake.answer = lambda post: FULL if any(r["id"] == "lone" for r in post.rows) else accept(post)
    client.label("lone", 1)
    eventually(lambda: fake.posts)
    client.label("tracked", 1)
    eventually(lambda: client.stats == Stats(accepted=1, buffered=1))
    assert not client.flush(0.05)
    fake.answer = accept
    assert client.flush(60)
    first, second, *_ = [post.time for post in fake.posts if post.rows[0]["id"] == "lone"]
    assert second - first >= 1


def test_refused_labels_are_bounded_and_leave_room_for_new_ones(fake, connect, caplog):
    fake.answer = lambda _: (*FULL[:2], {"Retry-After": "600"})
    client = connect(fake.url, max_rows=2)
    client.label_many(["a", "b"], 1)
    eventually(lambda: "answered 429" in caplog.text)
    client.label("c", 1)
    eventually(lambda: client.stats == Stats(dropped=1, buffered=2))
    assert fake.column("id", "labels") == ["a", "b", "c"]


def test_calls_go_on_and_the_buffer_is_bounded_while_the_monitor_hangs(silent_url, connect, caplog):
    client = connect(silent_url, max_rows=100)
    for n in range(1000):
        client.predict(n, 0.5)
    client.label("a", 1)
    assert not client.flush(0.05)
    assert client.stats == Stats(dropped=900, buffered=101)
    assert not client.close(0)
    assert "the buffer for predictions would pass max_rows" in caplog.text
    assert "left unsent when the client closed: 101" in caplog.text


def test_an_array_that_does_not_fit_is_dropped_whole(fake, connect):
    client = connect(fake.url, max_rows=10)
    client.predict_many(range(11), 0.5)
    assert client.stats == Stats(dropped=11)


def test_drops_that_come_too_soon_to_log_are_added_up(client, caplog):
    for _ in range(4):
        client.predict("a", object())
        assert client.flush(60)
    assert len(caplog.messages) == 1
    client.close()
    assert [message.rpartition(": ")[2] for message in caplog.messages] == ["1", "3"]


def test_a_closed_client_drops_rows(fake, caplog):
    with Client(fake.url) as client:
        client.predict("a", 0.5)
    client.predict("b", 0.5)
    assert fake.column("id") == ["a"]
    assert client.stats == Stats(accepted=1, dropped=1)
    assert "closed" in caplog.text


def test_a_forgotten_client_sends_its_rows_and_ends_its_thread(fake):
    before = set(threading.enumerate())
    Client(fake.url).predict("a", 0.5)
    eventually(lambda: set(threading.enumerate()) <= before)
    assert fake.column("id") == ["a"]


def test_proxy_settings_are_ignored(fake, connect, silent_url, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, silent_url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    client = connect(f"{fake.url}/behind/")
    client.predict("a", 0.5)
    assert client.flush(60)
    assert fake.posts[0].path == "/behind/v1/predictions"


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "127.0.0.1:19464"},
        {"url": "http://user:secret@127.0.0.1"},
        {"url": "http://127.0.0.1:port"},
        {"token": "secret\nwords"},
        {"ca_file": "ca.pem"},
        {"key_file": "key.pem"},
        {"max_rows": 0},
    ],
)
def test_a_bad_setting_raises_at_once(settings):
    with pytest.raises(ValueError) as raised:
        Client(**settings)
    assert "secret" not in str(raised.value)
