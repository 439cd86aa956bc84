"""The engine behind the server's own request handling, on a clock that the test moves."""

from monitor.clock import DAY
from monitor.config import parse_config
from monitor.core.ledger import LedgerState
from monitor.core.rows import Layout
from monitor.engine import Engine
from monitor.export.exposition import expose
from monitor.export.series import snapshot_samples
from monitor.files.baseline import BaselineFiles
from monitor.server.posts import Post, take_posts
from monitor.shards import Shards
from monitor.state.directory import DataDirectory
from monitor.state.store import Checkpoint, MemoryStore
from monitor.views.report import build_report
from tests.support.rows import as_body
from tests.support.scrape import Scrape

START = 20_500 * DAY  # 2026-02-16T00:00:00Z


class Monitor:
    def __init__(self, folder=None, block_bits=10, now=START, **settings):
        """With a folder it is durable. Small blocks bring a big ledger's cases to small tests."""
        self.now, self.settings, self._folder = now, settings, folder
        self._start = Checkpoint(LedgerState(Layout(block_bits)))
        self._open()

    def _open(self):
        self.store = (
            DataDirectory(self._folder, self._start) if self._folder else MemoryStore(self._start)
        )
        config = parse_config(self.settings)
        files = BaselineFiles(config)
        self.engine = Engine(config, self.store, lambda: self.now, files)
        self.shards = Shards(self.engine, files, lambda: self.now)

    def crash_and_restart(self):
        self.store.close()
        self._open()

    def reload(self, **changes):
        self.settings |= changes
        config = parse_config(self.settings)
        self.shards.configure(config, BaselineFiles(config))

    def wait(self, milliseconds):
        self.now += milliseconds
        self.engine.tick()

    def post(self, kind, rows):
        ((status, reply),) = take_posts(self.shards, [Post(kind, as_body(rows))])
        return {"status": status, **reply}

    def predict(self, rows):
        return self.post("prediction", rows)

    def label(self, rows):
        return self.post("label", rows)

    def models(self, window=None):
        return build_report(self.shards.snapshot_with_history(window))["models"]

    def report(self, window=None, model="default"):
        return self.models(window)[model]

    def scrape(self):
        return Scrape(expose(snapshot_samples(self.shards.snapshot()))[0].decode())
