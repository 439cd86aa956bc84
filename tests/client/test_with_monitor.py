"""The client and a real `serve`."""

import numpy as np
import pytest
import trustme

from monitor.client import Stats
from tests.client.fake import HANG_UP, accept
from tests.support.rows import cells
from tests.support.served import eventually


def confusion(monitor):
    return monitor.get("/v1/report")["models"]["default"]["confusion"]


def test_bad_rows_are_logged_without_values_and_the_rest_count_once(serve, connect, caplog):
    monitor = serve()
    client = connect(monitor.url)
    client.predict_many(["a", "secret", "b", "c"], [0.9, np.nan, 0.1, 7], label=[1, 1, 0, 1])
    client.label_many([1, 1, 1], ["secret's " * 20, "secret", 98765])
    assert client.close(60)
    assert client.stats == Stats(accepted=2, rejected=5)
    assert confusion(monitor) == cells(tp=1, tn=1)
    assert not monitor.scrape().events("prediction", "duplicate")
    assert "not a finite number" in caplog.text and "labels.positive" in caplog.text
    assert "secret" not in caplog.text and "98765" not in caplog.text


def test_a_row_without_an_id_counts_once_when_the_reply_is_lost(serve, fake, client):
    monitor = serve()

    def lose_the_first_reply(post):
        assert monitor.post(post.path, post.rows)["status"] == 200
        return HANG_UP if len(fake.posts) == 1 else accept(post)

    fake.answer = lose_the_first_reply
    client.predict_many(score=[0.9, 0.9], label=1, model="default")
    assert client.flush(60)
    assert len(fake.rows()) == 4
    assert confusion(monitor) == cells(tp=2)


def test_a_float32_is_judged_by_its_shortest_digits(serve, connect):
    monitor = serve({"threshold": 0.7})
    client = connect(monitor.url)
    client.predict_many(score=[np.float32(0.7), 0.7], label=1)
    assert client.flush(60)
    assert confusion(monitor) == cells(tp=2)


def test_a_batch_that_is_too_large_is_split(serve, connect):
    monitor = serve({"limits": {"body_bytes": 2000}})
    client = connect(monitor.url)
    client.predict_many(range(100), 0.9, label=1, note=["x" * 3_000_000] + [""] * 99)
    assert client.flush(60)
    assert client.stats == Stats(accepted=99, dropped=1)
    assert confusion(monitor) == cells(tp=99)


def test_a_full_monitor_gets_labels_and_corrections_now_and_the_rest_later(serve, connect):
    monitor = serve({"limits": {"tracked_ids": 2}})
    client = connect(monitor.url)
    client.predict_many(["a", "b"], 0.9)
    assert client.flush(60)
    same_time = monitor.get("/v1/report")["models"]["default"]["settled"]
    client.predict("c", 0.1)
    client.label_many(["a", "c"], 1, time=same_time)
    eventually(lambda: confusion(monitor) == cells(tp=1))
    client.label_many(["a", "b"], 0, time=same_time)
    eventually(lambda: confusion(monitor) == cells(fp=2))
    monitor.reload({})
    assert client.flush(60)
    assert confusion(monitor) == cells(fp=2, fn=1)
    assert client.stats == Stats(accepted=7)


def test_token(serve, connect, tmp_path, caplog):
    (tmp_path / "token").write_text("right-secret\n")
    monitor = serve({"server": {"token_file": "token"}})
    wrong, right = (connect(monitor.url, token=f"{each}-secret\n") for each in ("wrong", "right"))
    for client in (wrong, right):
        client.predict("a", 0.5)
    assert right.flush(60)
    eventually(lambda: "answered 401" in caplog.text)
    assert (wrong.stats, right.stats) == (Stats(buffered=1), Stats(accepted=1))
    assert "secret" not in caplog.text


@pytest.mark.parametrize("missing", ["ca_file", "cert_file"])
def test_tls_needs_both_sides_trusted(serve, connect, tmp_path, caplog, missing):
    authority = trustme.CA()
    ca, own, server = (str(tmp_path / f"{name}.pem") for name in ("ca", "client", "server"))
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("client.test").private_key_and_cert_chain_pem.write_to_path(own)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(server)
    tls = {"cert_file": server, "key_file": server, "client_ca_file": ca}
    monitor = serve({"server": {"tls": tls}})
    files = {"ca_file": ca, "cert_file": own}
    good, bad = connect(monitor.url, **files), connect(monitor.url, **files | {missing: None})
    for client in (good, bad):
        client.predict("a", 0.5)
    assert good.flush(60)
    eventually(lambda: "no answer from https://" in caplog.text)
    assert (good.stats, bad.stats) == (Stats(accepted=1), Stats(buffered=1))


def test_amounts_and_retractions(serve, connect):
    monitor = serve({"fields": {"amount": "total"}})
    client = connect(monitor.url)
    client.predict_many(["a", "b"], [0.9, 0.1], amount=np.array([10.5, 3]))
    client.label_many(["a", "b"], 1)
    client.retract("b")
    assert client.flush(60)
    assert monitor.get("/v1/report")["models"]["default"]["amount"]["confusion"] == cells(tp=10.5)
