import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Webhook(ThreadingHTTPServer):
    """On loopback. It keeps the messages that it accepts, and counts those that it refuses."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.messages, self.refused, self.is_up = [], 0, True
        self.url = f"json://127.0.0.1:{self.server_port}/hook/s3cret"

    def titles(self):
        return [each["title"] for each in self.messages]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if is_up := self.server.is_up:
            self.server.messages.append(message)
        else:
            self.server.refused += 1
        self.send_response(200 if is_up else 503)
        self.end_headers()


@pytest.fixture
def webhooks():
    started = []

    def start():
        started.append(Webhook())
        threading.Thread(target=started[-1].serve_forever, args=[0.05], daemon=True).start()
        return started[-1]

    yield start
    for each in started:
        each.shutdown()
        each.server_close()
