"""A real Alertmanager on loopback, and the webhook that it delivers to."""

import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import yaml

from tests.support.outside import program
from tests.support.served import free_port


@contextmanager
def alertmanager(folder):
    """Yields its address, and the list that delivered alerts are added to."""
    command, address = program("prometheus-alertmanager"), f"127.0.0.1:{free_port()}"
    with _webhook() as (url, delivered), (folder / "alertmanager.log").open("w") as log:
        config = {
            "route": {"receiver": "hook", "group_wait": "0s", "group_interval": "1s"},
            "receivers": [{"name": "hook", "webhook_configs": [{"url": url}]}],
        }
        (folder / "alertmanager.yaml").write_text(yaml.safe_dump(config))
        options = ["--config.file=alertmanager.yaml", "--storage.path=alertmanager"]
        alone = [f"--web.listen-address={address}", "--cluster.listen-address="]
        with subprocess.Popen([command, *options, *alone], cwd=folder, stderr=log) as process:
            try:
                yield address, delivered
            finally:
                process.kill()


@contextmanager
def _webhook():
    delivered = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            delivered.extend(json.loads(body)["alerts"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", delivered
        finally:
            server.shutdown()
