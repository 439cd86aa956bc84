"""A real Prometheus on loopback."""

import json
import subprocess
from urllib.parse import urlencode

import yaml

from monitor.outputs.prometheus.rules import recorded
from tests.support.outside import program
from tests.support.served import eventually, free_port, request


class Prometheus:
    def __init__(self, folder, targets=(), config=None, args=()):
        """`config` adds to the configuration, as for rule files."""
        scrape = {"job_name": "monitor", "static_configs": [{"targets": list(targets)}]}
        intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        settings = {"global": intervals, "scrape_configs": [scrape], **(config or {})}
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(settings))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        options = ["--config.file=prometheus.yaml", f"--web.listen-address={address}", *args]
        with (folder / "prometheus.log").open("w") as log:
            self.process = subprocess.Popen(
                [program("prometheus"), "--storage.tsdb.path=tsdb", *options],
                cwd=folder,
                stderr=log,
            )

    def __enter__(self):
        eventually(self._is_ready)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        try:
            return request(f"{self.url}/-/ready").status == 200
        except OSError:
            return False

    def wait_for_every_record(self):
        """The last rule's second sample. At its first, earlier rules may have missed the scrape."""
        eventually(lambda: self.query(f"count_over_time({recorded.WAITING_SINCE}[5m]) > 1"))

    def get(self, route, parameters=()):
        reply = json.loads(request(f"{self.url}/api/v1/{route}?{urlencode(parameters)}").data)
        assert reply["status"] == "success", (parameters, reply)
        return reply["data"]

    def query(self, promql, **parameters):
        """Each series as its labels and its value."""
        found = self.get("query", {"query": promql, **parameters})["result"]
        return [(each["metric"], float(each["value"][1])) for each in found]

    def value(self, promql, **parameters):
        found = self.query(promql, **parameters)
        assert len(found) <= 1, found
        return found[0][1] if found else None
