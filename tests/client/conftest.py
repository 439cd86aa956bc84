import socket
import threading
from contextlib import ExitStack

import pytest

from monitor.client import Client
from tests.client.fake import FakeMonitor
from tests.support.served import eventually


@pytest.fixture(autouse=True)
def _senders_end():
    """One that outlived its test would write to the next test's log."""
    yield
    eventually(lambda: all(each.name != "threshold-monitor" for each in threading.enumerate()))


@pytest.fixture
def fake():
    with FakeMonitor() as monitor:
        yield monitor
        monitor.shutdown()


@pytest.fixture
def connect():
    """Makes clients, and closes them afterwards."""
    with ExitStack() as opened:

        def make(*args, **options):
            client = Client(*args, **options)
            opened.callback(client.close, 0)
            return client

        yield make


@pytest.fixture
def client(fake, connect):
    return connect(fake.url, model="spam")


@pytest.fixture
def silent_url():
    """Of a port that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
