"""SQL sources in this process, on the test's clock, and read only when the test says."""

from monitor.clock import MINUTE
from monitor.engine.intake import Intake
from monitor.inputs.sql.source import SqlSource
from tests.support.inprocess import Monitor
from tests.support.rows import cells


class Polling(Monitor):
    def __init__(self, folder, *sources, **settings):
        usual = {"labels": {"delay": "0s"}, "windows": ["7d"]}
        super().__init__(folder, sources=list(sources), **usual | settings)

    def _open(self):
        super()._open()
        self._open_source()

    def _open_source(self):
        self.source = SqlSource(Intake(self.shards, lambda work: work()))

    def reload(self, **changes):
        self.source.close()
        super().reload(**changes)
        self._open_source()

    def read(self, after=MINUTE):
        self.now += after
        for query in self.source.queries:
            self.source.read(query)
        self.source.note_progress()
        return self.models().get("default", {"confusion": cells()})["confusion"]

    def health(self):
        return self.source.health().sources[-1]

    def fates(self, kind):
        found = self.scrape().all("threshold_monitor_events_total", kind=kind)
        return {each.labels["fate"]: each.value for each in found if each.value}

    def rows_remembered(self):
        return sum(len(part) for each in self.engine.state.cursors.values() for part in each.seen)
