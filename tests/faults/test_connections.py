import socket

from tests.support.rows import TEXTBOOK, json_lines, labelled
from tests.support.served import eventually

BODY = json_lines(labelled(TEXTBOOK))
AT = {"window": "1h", "threshold": "0.5"}


def begin_post(served, sent):
    host, port = served.address.split(":")
    connection = socket.create_connection((host, int(port)))
    head = f"POST /v1/predictions HTTP/1.1\r\nHost: {host}\r\nContent-Length: {len(BODY)}\r\n\r\n"
    connection.sendall(head.encode() + BODY[:sent])
    return connection


def test_a_slow_client_holds_no_one_up_and_is_answered_in_the_end(serve):
    served = serve()
    with begin_post(served, 500) as slow:
        assert served.predict({"id": "other", "score": 0.5})["status"] == 200
        slow.sendall(BODY[500:])
        assert slow.recv(100).startswith(b"HTTP/1.1 200")
    assert served.scrape().cells(**AT) == TEXTBOOK


def test_a_body_that_breaks_off_counts_for_nothing(serve):
    served = serve()
    begin_post(served, BODY.index(b"\n", 5000) + 1).close()
    served.predict(BODY)
    scrape = served.scrape()
    assert (scrape.cells(**AT), scrape.events("prediction", "duplicate")) == (TEXTBOOK, 0)


def test_a_batch_whose_reply_was_lost_can_be_sent_again(serve):
    served = serve()
    with begin_post(served, len(BODY)):
        eventually(lambda: served.scrape().cells(**AT))
    assert served.predict(BODY)["status"] == 200
    assert served.scrape().cells(**AT) == TEXTBOOK
