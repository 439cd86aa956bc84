"""The running monitor: start, reload on SIGHUP, and a clean stop on SIGTERM."""

import asyncio
import gc
import resource
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path
from typing import Protocol

import structlog
import uvloop

from monitor import __version__
from monitor.clock import wall_clock
from monitor.config import Config
from monitor.engine import Engine
from monitor.errors import ConfigError, MonitorError, StorageError
from monitor.export import catalog
from monitor.export.series import Sample
from monitor.files.baseline import BaselineFiles
from monitor.server.guards import read_token, tls_context
from monitor.server.listener import Listener
from monitor.server.routes import Routes
from monitor.server.writer import Writer
from monitor.state.directory import DataDirectory
from monitor.state.store import Store

_SPARE_FILES = 256

log = structlog.get_logger()


class Feed(Protocol):
    """A source of events that runs beside the server."""

    def prepare(self, engine: Engine) -> None:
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
        self._routes = Routes(read_token(self._config.server), self._health)
        self._tls = tls_context(self._config.server.tls)
        self._baseline_files = BaselineFiles(self._config)
        data_dir = Path(self._config.data_dir).expanduser()
        self._store: Store = store or opened.enter_context(DataDirectory(data_dir))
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
            engine = await asyncio.to_thread(
                Engine, self._config, self._store, wall_clock, self._baseline_files
            )
            if feed:
                await asyncio.to_thread(feed.prepare, engine)
            writer = self._routes.writer = Writer(engine, wall_clock)
            # Closed after the listeners, so that requests under way are still answered.
            writers.push_async_callback(writer.close)
            gc.freeze()
            log.info("ready", url=url, tracked_ids=engine.ledger.state.tracked, version=__version__)
            work = [self._stop_asked.wait(), self._tick(writer), self._reloads(writer)]
            await _until_one_ends([*work, feed.run(writer, url)] if feed else [*work])
            log.info("stopping")
        log.info("stopped")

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
        while True:
            try:
                await writer.run(writer.engine.tick)
            except StorageError as error:
                log.warning("cannot write a checkpoint", error=str(error))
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
        baseline_files = await asyncio.to_thread(BaselineFiles, config)
        if self._tls and (tls := config.server.tls) and tls_context(tls):
            self._tls.load_cert_chain(tls.cert_file, tls.key_file)
        await writer.run(writer.engine.configure, config, baseline_files)
        self._config, self._routes.token = config, token

    def _health(self) -> Iterator[Sample]:
        yield catalog.JOURNAL_SIZE, (), self._store.journal_bytes
        yield catalog.JOURNAL_WRITES, (), self._store.commits
        yield catalog.JOURNAL_TIME, (), self._store.commit_seconds
        yield catalog.RELOAD_OK, (), self._reloaded


def _fixed_at_start(config: Config) -> dict[str, object]:
    server = config.server
    return {
        "data_dir": config.data_dir,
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
