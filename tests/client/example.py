"""The example spam filter under gunicorn, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode

from tests.support.outside import PROJECT
from tests.support.served import request


class SpamServer:
    def __init__(self, process, url):
        self.process, self.url = process, url

    def post(self, path, **form):
        return request(self.url + path, urlencode(form).encode())

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()


@contextmanager
def spam_server(monitor_url, *options, app="spam_server:app"):
    """The socket is open from the start, so a request simply waits for the workers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "gunicorn", "--workers=2", "--no-control-socket"]
        command += [f"--bind=fd://{listener.fileno()}", "--log-level=warning", "--timeout=120"]
        process = subprocess.Popen(
            [*command, f"--pythonpath={PROJECT},{PROJECT / 'docs/examples'}", *options, app],
            env={**os.environ, "MONITOR_URL": monitor_url},
            pass_fds=[listener.fileno()],
        )
        server = SpamServer(process, f"http://127.0.0.1:{listener.getsockname()[1]}")
    try:
        yield server
    finally:
        server.stop()
