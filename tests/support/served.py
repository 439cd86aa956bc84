"""The real command, in a process of its own."""

import json
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from itertools import count

import yaml

from tests.support.rows import as_body
from tests.support.scrape import Scrape

COMMAND = [sys.executable, "-m", "monitor"]
_numbers, _held_ports = count(), []


def run(*args, **options):
    command = [*COMMAND, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def free_port():
    """Refuses connections until a server asks for it by number, and again once that is gone.

    It stays bound, so Linux gives it to no other test's server or outgoing connection.
    """
    _held_ports.append(held := socket.socket())
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    return held.getsockname()[1]


def eventually(check, seconds=240):
    """The first true result of `check`. A monitor that is slowed down rests for up to a minute."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.05)
    return result


def request(url, body=None, headers=None, method=None, context=None):
    """The response, whatever its status, with its body as `data`."""
    try:
        asked = urllib.request.Request(url, body, headers or {}, method=method)
        response = urllib.request.urlopen(asked, timeout=120, context=context)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        response.data = response.read()
    return response


class Served:
    def __init__(
        self,
        folder,
        config=None,
        command="serve",
        port=0,
        args=(),
        wait=True,
        launcher=COMMAND,
        **popen,
    ):
        number = next(_numbers)
        self.config_path, self._log = folder / f"config-{number}.yaml", folder / f"log-{number}"
        args = [command, "--listen", f"127.0.0.1:{port}", *map(str, args)]
        if config is not None:
            self.config_path.write_text(yaml.safe_dump(config))
            args += ["--config", str(self.config_path)]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*launcher, *args], cwd=folder, stdout=subprocess.DEVNULL, stderr=log, **popen
            )
        if wait:
            self.url = self.await_log("ready")["url"]
            self.address = self.url.partition("://")[2]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        assert "Traceback" not in self.log_text

    @property
    def log_text(self):
        return self._log.read_text()

    def logged(self, event):
        lines = [json.loads(line) for line in self.log_text.split("\n")[:-1] if line[:1] == "{"]
        return [line for line in lines if line["event"].startswith(event)]

    def await_log(self, event):
        def found():
            running = self.process.poll() is None
            lines = self.logged(event)
            assert lines or running, self.log_text
            return lines

        return eventually(found)[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def reload(self, config):
        before = len(self.logged("reload"))
        self.config_path.write_text(yaml.safe_dump(config))
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: len(self.logged("reload")) > before)

    def post(self, path, rows, headers=None):
        response = request(self.url + path, as_body(rows), headers)
        return {"status": response.status, **json.loads(response.data)}

    def predict(self, rows):
        return self.post("/v1/predictions", rows)

    def label(self, rows):
        return self.post("/v1/labels", rows)

    def get(self, path):
        return json.loads(request(self.url + path).data)

    def scrape(self):
        return Scrape(request(self.url + "/metrics").data.decode())
