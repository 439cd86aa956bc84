"""A stand-in monitor on loopback that records what is posted, and answers as it is told."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic

HANG_UP = None


@dataclass
class Posted:
    path: str
    rows: list
    time: float


def accept(post):
    return 200, {"accepted": len(post.rows), "rejected": 0}, {}


class FakeMonitor(ThreadingHTTPServer):
    """`answer` takes a post, and gives a status, a body and headers, or HANG_UP."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts, self.answer = [], accept
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answer_once(self, reply):
        replies = [reply]
        self.answer = lambda post: replies.pop() if replies else accept(post)

    def rows(self, route="predictions"):
        return [row for post in self.posts if post.path.endswith(route) for row in post.rows]

    def column(self, field, route="predictions"):
        return [row.get(field) for row in self.rows(route)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
        post = Posted(
            self.path.removesuffix("?fields=default"), list(map(json.loads, lines)), monotonic()
        )
        self.server.posts.append(post)
        if (reply := self.server.answer(post)) is HANG_UP:
            self.close_connection = True
            return
        status, body, headers = reply
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
