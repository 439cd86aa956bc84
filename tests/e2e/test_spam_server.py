import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.client.example import spam_server
from tests.support.rows import cells
from tests.support.served import eventually, free_port

MESSAGES = {
    "tp": ("Click now to claim a free gift", True, "yes"),
    "fp": ("Your prize is a free coffee", True, "no"),
    "fn": ("About the meeting tomorrow", False, "yes"),
    "tn": ("Lunch on Friday?", False, "no"),
}


def use(server, prefix, matrix):
    def one_message(cell, number):
        text, flagged, truth = MESSAGES[cell]
        id = f"{prefix}-{cell}-{number}"
        assert json.loads(server.post("/classify", id=id, text=text).data)["spam"] is flagged
        assert server.post("/feedback", id=id, spam=truth).status == 204

    with ThreadPoolExecutor(4) as users:
        for each in [users.submit(one_message, c, n) for c in matrix for n in range(matrix[c])]:
            each.result()


def confusion(monitor):
    return monitor.get("/v1/report")["models"].get("spam", {}).get("confusion")


@pytest.mark.parametrize("options", [(), ("--preload", "--threads=2")], ids=["plain", "preloaded"])
def test_rows_outlast_an_outage_and_arrive_once(serve, options):
    port = free_port()
    monitor = serve(port=port)
    with spam_server(monitor.url, *options) as server:
        use(server, "before", cells(4, 3, 2, 1))
        eventually(lambda: confusion(monitor) == cells(4, 3, 2, 1))
        monitor.stop()
        use(server, "during", cells(10, 10, 10, 10))
        monitor = serve(port=port)
        eventually(lambda: confusion(monitor) == cells(14, 13, 12, 11))
        use(server, "last", cells(1, 1, 1, 1))
        assert server.stop() == 0
    assert confusion(monitor) == cells(15, 14, 13, 12)
    scrape = monitor.scrape()
    for kind in ("prediction", "label"):
        assert scrape.events(kind, "accepted") == 54
        assert not scrape.events(kind, "duplicate")
