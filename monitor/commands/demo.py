import asyncio
from argparse import Namespace

from monitor.clock import MINUTE, SECOND, wall_clock
from monitor.commands import demo_traffic
from monitor.commands.shortcuts import server_shortcuts
from monitor.config import load_config
from monitor.engine.shards import Shards
from monitor.inputs.decode.decode import Decoders
from monitor.logs import configure_logs
from monitor.server.posts import take_posts
from monitor.server.service import run_service
from monitor.server.writer import Writer
from monitor.storage.store import MemoryStore

_POST_EVERY_SECONDS = 0.25


def run(args: Namespace) -> int:
    configure_logs()
    settings = demo_traffic.SETTINGS | server_shortcuts(args)
    run_service(lambda: load_config(None, settings), MemoryStore(), _Feed())
    return 0


class _Feed:
    def __init__(self) -> None:
        self._filter, self._decoders = demo_traffic.SpamFilter(wall_clock()), Decoders()

    def prepare(self, shards: Shards) -> None:
        for post in self._filter.posts_until(wall_clock()):
            take_posts(shards, self._decoders, [post])

    async def run(self, writer: Writer, url: str) -> None:
        print(
            f"A simulated spam filter is running.\nIn {demo_traffic.DROP_AFTER // SECOND} seconds, "
            "a release starts to let spam by SMS through.\n"
            f"It is rolled back {demo_traffic.DROP_LASTS // MINUTE} minutes later.\n"
            f"  Page:    {url}/\n"
            f"  Metrics: {url}/metrics\n"
            "Press Ctrl-C to stop. Nothing is written to disk.",
            flush=True,
        )
        while True:
            await asyncio.sleep(_POST_EVERY_SECONDS)
            await writer.run(self.prepare, writer.shards)
