import socket
from contextlib import ExitStack

import pytest

from monitor.client import Client
from tests.client.fake import FakeMonitor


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
