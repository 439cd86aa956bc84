"""A real Prometheus on loopback."""

import json
import subprocess
from urllib.parse import urlencode

import yaml

from monitor.outputs.prometheus.rules import recorded
from tests.support.outside import program
from tests.support.served import eventually, free_port, request


class Prometheus:
    def __init__(self, folder, targets=(), config=None, args=(), scrape_every="1s"):
        """`config` adds to the configuration, as for rule files."""
        scrape = {"job_name": "monitor", "static_configs": [{"targets": list(targets)}]}
        intervals = {"scrape_interval": scrape_every, "evaluation_interval": "1s"}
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

    def moment_with(self, series=recorded.LAST_LABEL):
        """Waits for a time to query at, when the series had a sample and the one target was up.

        Now is no such time: a scrape that takes over a second ends all its series. By a series'
        fourth sample, every group of rules has run on what the others recorded.
        """

        def latest():
            scrapes = self._samples("up")
            for moment, _ in reversed(self._samples(series)[3:]):
                before = [is_up for time, is_up in scrapes if time <= moment]
                # A scrape's samples are surely stored once the next one has begun.
                if before[-2:] == ["1", "1"] and len(before) < len(scrapes):
                    return moment
            return None

        return eventually(latest)

    def _samples(self, series):
        found = self.get("query", {"query": f"{series}[5m]"})["result"]
        return sorted(sample for each in found for sample in each["values"])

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
