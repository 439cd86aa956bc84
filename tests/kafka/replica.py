"""The Kafka source in the test's own process, polled only while the test waits for something."""

from monitor.clock import wall_clock
from monitor.config import parse_config
from monitor.engine.engine import Engine
from monitor.engine.intake import Intake
from monitor.engine.shards import Shards
from monitor.inputs.files.baseline import BaselineFiles
from monitor.inputs.opening import open_source
from monitor.outputs.prometheus.series import health_samples
from monitor.storage.store import MemoryStore
from tests.support.scrape import scrape_of
from tests.support.served import eventually


class Replica:
    def __init__(self, folder, settings):
        config = parse_config(settings | {"data_dir": str(folder)})
        files = BaselineFiles(config)
        self.shards = Shards(Engine(config, MemoryStore(), wall_clock, files), files, wall_clock)
        self.source = open_source(Intake(self.shards, lambda work: work()))
        self._is_open = True

    def close(self):
        if self._is_open:
            self._is_open = False
            self.source.close()

    def scrape(self):
        self.shards.advance()
        return scrape_of(self.shards.snapshot(), health_samples(self.source.health()))

    def until(self, check):
        """Polls until a scrape passes the check, and returns that scrape."""

        def passing():
            self.source.poll()
            scrape = self.scrape()
            return check(scrape) and scrape

        return eventually(passing)

    def caught_up(self):
        """A scrape that holds everything produced before the call."""
        now, partitions = wall_clock(), lambda: self.shards.partitions.values()
        return self.until(
            lambda _: partitions() and all(p.ready and p.engine.clock() > now for p in partitions())
        )


def counted(scrape, window="1h", **labels):
    return scrape.cells(threshold="0.5", window=window, **labels)


def total(scrape, name, **labels):
    """The sum of one of the monitor's own metrics, or None if it is absent."""
    found = scrape.all(f"threshold_monitor_{name}", **labels)
    return sum(each.value for each in found) if found else None
