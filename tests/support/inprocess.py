"""The engine behind the server's own request handling, on a clock that the test moves."""

import msgspec

from monitor.clock import DAY
from monitor.config import parse_config
from monitor.engine.engine import Engine
from monitor.engine.shards import Shards
from monitor.inputs.decode.decode import Decoders
from monitor.inputs.files.baseline import BaselineFiles
from monitor.ledger.ledger import LedgerState
from monitor.ledger.rows import Layout
from monitor.report.build import build_report
from monitor.server.posts import Post, take_posts
from monitor.storage.directory import DataDirectory
from monitor.storage.store import Checkpoint, MemoryStore
from tests.support.rows import as_body
from tests.support.scrape import scrape_of

START = 20_500 * DAY  # 2026-02-16T00:00:00Z


class Monitor:
    def __init__(self, folder=None, block_bits=10, now=START, **settings):
        """With a folder it is durable. Small blocks bring a big ledger's cases to small tests."""
        self.now, self.settings, self._folder = now, settings, folder
        self._start = Checkpoint(LedgerState(Layout(block_bits)))
        self._decoders = Decoders()
        self._open()

    def _open(self):
        config = parse_config(self.settings)
        self.store = (
            DataDirectory(self._folder, self._start, config)
            if self._folder
            else MemoryStore(self._start)
        )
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
        ((status, reply),) = take_posts(self.shards, self._decoders, [Post(kind, as_body(rows))])
        return {"status": status, **reply}

    def predict(self, rows):
        return self.post("prediction", rows)

    def label(self, rows):
        return self.post("label", rows)

    def snapshot(self, *windows):
        self.shards.advance()
        return self.shards.snapshot(*windows)

    def whole_report(self, window=None):
        self.shards.advance()
        return msgspec.to_builtins(build_report(self.shards.snapshot_with_history(window)))

    def models(self, window=None):
        return self.whole_report(window)["models"]

    def report(self, window=None, model="default"):
        return self.models(window)[model]

    def misses(self, model=None):
        return msgspec.to_builtins(self.shards.latest_misses(model))

    def find(self, id):
        self.shards.advance()
        return msgspec.to_builtins(self.shards.find(id))

    def scrape(self):
        return scrape_of(self.snapshot())
