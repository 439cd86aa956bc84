"""Followed files in this process, on the test's clock."""

import os

from monitor.clock import SECOND
from monitor.engine.intake import Intake
from monitor.inputs.follow.files import FollowedFiles
from monitor.outputs.prometheus.series import health_samples
from tests.support.inprocess import Monitor
from tests.support.rows import as_body, cells


class Following:
    def __init__(self, folder, sources, **settings):
        self.folder = folder / "files"
        self.folder.mkdir()
        self.monitor = Monitor(folder / "data", sources=self._anchored(sources), **settings)
        self._open()

    def _anchored(self, sources):
        kinds = ("predictions", "labels")
        return [
            each | {kind: f"{self.folder}/{each[kind]}" for kind in kinds if kind in each}
            for each in sources
        ]

    def _open(self):
        self.source = FollowedFiles(Intake(self.monitor.shards, lambda work: work()))

    def restart(self):
        self.source.close()
        self.monitor.crash_and_restart()
        self._open()

    def reload(self, sources=None, **changes):
        self.source.close()
        self.monitor.reload(**changes, **{"sources": self._anchored(sources)} if sources else {})
        self._open()

    def write(self, name, content, mode="wb"):
        """Each change comes a millisecond after the last."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(as_body(content))
        self.monitor.now += 1
        os.utime(path, ns=(self.monitor.now * 1_000_000,) * 2)

    def append(self, name, content):
        self.write(name, content, "ab")

    def read(self, name):
        return (self.folder / name).read_bytes()

    def rename(self, name, to):
        (self.folder / name).rename(self.folder / to)

    def remove(self, name):
        (self.folder / name).unlink()

    def catch_up(self, seconds=1):
        """Lets some time pass, and reads all that can be read."""
        self.monitor.now += int(seconds * SECOND)
        for _ in range(10_000):
            if self.source.poll():
                return
        raise AssertionError("the source never rests")

    def confusion(self, seconds=6, model="default"):
        self.catch_up(seconds)
        return self.monitor.models().get(model, {"confusion": cells()})["confusion"]

    def health(self, name):
        (value,) = [
            value
            for metric, _, value in health_samples(self.source.health())
            if name in str(metric)
        ]
        return value

    def rejected(self):
        return self.monitor.scrape().events("prediction", "rejected")
