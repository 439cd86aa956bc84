"""The running monitor: start, reload on SIGHUP, and a clean stop on SIGTERM."""

import asyncio
import gc
import resource
import signal
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path
from typing import Protocol

import uvloop

from monitor import __version__
from monitor.clock import DAY, LONG_AGO, SECOND, SteadyClock, wall_clock
from monitor.config import Config
from monitor.engine.engine import Engine
from monitor.engine.intake import Intake
from monitor.engine.shards import Shards
from monitor.errors import ConfigError, MonitorError, StorageError
from monitor.inputs.files.baseline import BaselineFiles
from monitor.inputs.opening import check_sources, open_source
from monitor.inputs.runner import Runner
from monitor.logs import log
from monitor.outputs.notify.receivers import read_receivers
from monitor.outputs.prometheus import catalog
from monitor.outputs.prometheus.series import Sample, health_samples
from monitor.report.overview import Status
from monitor.report.sources import source_status
from monitor.server.guards import read_token, tls_context
from monitor.server.listener import Listener
from monitor.server.notifying import Notifying
from monitor.server.routes import Routes
from monitor.server.writer import Writer
from monitor.storage.directory import DataDirectory
from monitor.storage.store import Store
from monitor.tuning import tune_for_batches

_SPARE_FILES = 256
_SUSPECT_ABSENCE = DAY


class Feed(Protocol):
    """A source of events that runs beside the server."""

    def prepare(self, shards: Shards) -> None:
        """Called once, before the monitor is ready."""

    async def run(self, writer: Writer, url: str) -> None: ...


def run_service(
    load: Callable[[], Config], store: Store | None = None, feed: Feed | None = None
) -> None:
    """Serve until told to stop. The store is the configured data directory unless one is given."""
    # Until there is a handler, SIGHUP would end the process.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with ExitStack() as opened:
        uvloop.run(_Service(load, store, opened).run(feed))


class _Service:
    def __init__(self, load: Callable[[], Config], store: Store | None, opened: ExitStack) -> None:
        self._load, self._config = load, load()
        self._notifying = notifying = Notifying(self._config, self._sources)
        token = read_token(self._config.server)
        self._routes = Routes(token, self._health, self._sources, lambda: notifying.waiting)
        self._tls = tls_context(self._config.server.tls)
        check_sources(self._config)
        self._baseline_files = BaselineFiles(self._config)
        self._data_dir = data_dir = Path(self._config.data_dir).expanduser()
        self._store: Store = store or opened.enter_context(
            DataDirectory(data_dir, config=self._config)
        )
        self._clock = SteadyClock()
        self._runner: Runner | None = None
        self._source_failure: MonitorError | None = None
        self._reloaded = True
        self._reload_asked, self._stop_asked = asyncio.Event(), asyncio.Event()

    async def run(self, feed: Feed | None) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, self._reload_asked.set)
        for stop in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(stop, self._stop_asked.set)
        _allow_open_files(2 * self._config.limits.connections + _SPARE_FILES)
        async with AsyncExitStack() as stack:
            writers = await stack.enter_async_context(AsyncExitStack())
            url = await self._listen(stack)
            shards = await asyncio.to_thread(self._recover, feed)
            writer = Writer(shards)
            # Closed after the listeners, so that requests under way are still answered.
            writers.push_async_callback(writer.close)
            stack.push_async_callback(asyncio.to_thread, self._stop_sources)
            await asyncio.to_thread(self._start_sources, writer, loop)
            self._routes.writer = writer
            tune_for_batches()
            log.info(
                "ready", url=url, tracked_ids=shards.main.ledger.state.tracked, version=__version__
            )
            work = [
                self._stop_asked.wait(),
                self._tick(writer),
                self._reloads(writer),
                self._notifying.run(writer, self._data_dir),
            ]
            await _until_one_ends([*work, feed.run(writer, url)] if feed else [*work])
            log.info("stopping")
        if self._source_failure:
            raise self._source_failure
        log.info("stopped")

    def _recover(self, feed: Feed | None) -> Shards:
        log.info("recovering")
        engine = Engine(self._config, self._store, self._clock, self._baseline_files)
        if self._config.kafka and engine.models.configured():
            raise ConfigError(
                f"data_dir: {self._data_dir} holds events that were posted or read from files, and "
                "Kafka's copies of them would count again; give the Kafka source a new data_dir"
            )
        if LONG_AGO < engine.state.last_active < self._clock() - _SUSPECT_ABSENCE:
            log.warning(
                "over a day has passed since the last run; nothing expires for an hour, in case "
                "the clock is wrong"
            )
            engine.hold_expiry(True)
            self._clock.doubts_jumps = False
        shards = Shards(engine, self._baseline_files, wall_clock)
        if feed:
            feed.prepare(shards)
        return shards

    def _start_sources(self, writer: Writer, loop: asyncio.AbstractEventLoop) -> None:
        def on_crash(error: MonitorError) -> None:
            self._source_failure = error
            loop.call_soon_threadsafe(self._stop_asked.set)

        if source := open_source(Intake(writer.shards, writer.run_from_thread)):
            self._runner = Runner(source, on_crash)

    def _stop_sources(self) -> None:
        if runner := self._runner:
            self._runner = None
            runner.stop()

    async def _listen(self, stack: AsyncExitStack) -> str:
        server, urls = self._config.server, []
        for address, handle in (
            (server.listen, self._routes.handle),
            (server.metrics_listen, self._routes.handle_metrics_only),
        ):
            if address:
                listener = Listener(handle, lambda: self._config.limits.connections)
                stack.push_async_callback(listener.close)
                urls.append(await listener.listen(address, self._tls))
        if len(urls) > 1:
            log.info("serving metrics and probes", url=urls[1])
        return urls[0]

    async def _tick(self, writer: Writer) -> None:
        trusted_from = time.monotonic() + SteadyClock.DOUBT / SECOND
        while True:
            if not self._clock.doubts_jumps and time.monotonic() > trusted_from:
                await writer.run(writer.shards.main.hold_expiry, False)
                self._clock.doubts_jumps = True
            try:
                await writer.run_in_turns(writer.shards.ticking())
            except StorageError as error:
                log.warning("cannot write a checkpoint", error=str(error))
            # The collector seldom runs by itself now, and a failed request can hold its body.
            gc.collect()
            await asyncio.sleep(1)

    async def _reloads(self, writer: Writer) -> None:
        while await self._reload_asked.wait():
            self._reload_asked.clear()
            try:
                await self._reload(writer)
            except MonitorError as error:
                self._reloaded = False
                log.error("reload failed; the earlier configuration stays", error=str(error))
            else:
                self._reloaded = True
                log.info("reloaded")

    async def _reload(self, writer: Writer) -> None:
        config = await asyncio.to_thread(self._load)
        for key, new in _fixed_at_start(config).items():
            if new != _fixed_at_start(self._config)[key]:
                raise ConfigError(f"{key}: changes only with a restart")
        token = read_token(config.server)
        await asyncio.to_thread(check_sources, config)
        baseline_files = await asyncio.to_thread(BaselineFiles, config)
        receivers = await asyncio.to_thread(read_receivers, config)
        if self._tls and (tls := config.server.tls) and tls_context(tls):
            self._tls.load_cert_chain(tls.cert_file, tls.key_file)
        follows_files = not config.kafka
        if follows_files:
            await asyncio.to_thread(self._stop_sources)
        await writer.read(writer.shards.configure, config, baseline_files)
        self._notifying.receivers = receivers
        if follows_files:
            await asyncio.to_thread(self._start_sources, writer, asyncio.get_running_loop())
        self._config, self._routes.token = config, token

    def _sources(self) -> Status:
        runner = self._runner
        return source_status(runner.source.health().sources if runner else ())

    def _health(self) -> Iterator[Sample]:
        writer, runner = self._routes.writer, self._runner
        partitions = list(writer.shards.partitions.values()) if writer else []
        stores = [self._store, *(shard.engine.store for shard in partitions)]
        yield catalog.JOURNAL_SIZE, (), sum(each.journal_bytes for each in stores)
        yield catalog.JOURNAL_WRITES, (), sum(each.commits for each in stores)
        yield catalog.JOURNAL_TIME, (), sum(each.commit_seconds for each in stores)
        yield from health_samples(runner.source.health()) if runner else ()
        yield catalog.RELOAD_OK, (), self._reloaded


def _fixed_at_start(config: Config) -> dict[str, object]:
    server = config.server
    return {
        "data_dir": config.data_dir,
        "a Kafka source": config.kafka,
        "server.listen": str(server.listen),
        "server.metrics_listen": str(server.metrics_listen),
        "server.tls": server.tls and (True, server.tls.client_ca_file),
    }


def _allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


async def _until_one_ends(work: list[Awaitable[object]]) -> None:
    tasks = [asyncio.ensure_future(each) for each in work]
    done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    for task in done:
        task.result()
