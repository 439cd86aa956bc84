"""Gives the engine a thread of its own, so that probes are answered while it works."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import ParamSpec, TypeVar

from monitor.engine.shards import Shards
from monitor.inputs.decode.decode import Decoders
from monitor.server.posts import Post, Reply, take_posts

P = ParamSpec("P")
T = TypeVar("T")

# Small enough to stay in the processor's cache, and to keep a scrape from waiting.
_GATHERED_BYTES = 1 << 20
_GATHER_SECONDS = 0.005
_TURN_SECONDS = 0.02


class Writer:
    def __init__(self, shards: Shards) -> None:
        self.shards, self._decoders = shards, Decoders()
        self._thread = ThreadPoolExecutor(1, "engine")
        self._waiting: deque[tuple[Post, asyncio.Future[Reply]]] = deque()
        self._waiting_bytes = 0
        # How many senders were last seen at work at once.
        self._senders = 1
        self._all_here = asyncio.Event()
        self._draining: asyncio.Task[None] | None = None

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self._thread.submit(work, *args, **kwargs))

    async def run_in_turns(self, parts: Iterator[T]) -> list[T]:
        """Long work, with posts let in between its parts."""
        found: list[T] = []

        def take_turn() -> bool:
            ends = time.monotonic() + _TURN_SECONDS
            for part in parts:
                found.append(part)
                if time.monotonic() > ends:
                    return True
            return False

        while await self.run(take_turn):
            pass
        return found

    async def read(self, view: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Advances time first, so that the answer is not as old as the last tick."""
        await self.run_in_turns(self.shards.advancing())
        return await self.run(view, *args, **kwargs)

    async def read_in_turns(self, parts: Iterator[T]) -> list[T]:
        await self.run_in_turns(self.shards.advancing())
        return await self.run_in_turns(parts)

    def run_from_thread(self, work: Callable[[], T], /) -> T:
        return self._thread.submit(work).result()

    def post(self, post: Post) -> "asyncio.Future[Reply]":
        """Requests that come while one batch is being committed share the next commit."""
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((post, reply))
        self._waiting_bytes += len(post.body)
        if self._is_enough():
            self._all_here.set()
        if not self._draining:
            self._draining = asyncio.create_task(self._drain())
        return reply

    async def close(self) -> None:
        if self._draining:
            await self._draining
        try:
            await self.run(self.shards.checkpoint)
        finally:
            self._thread.shutdown()

    def _is_enough(self) -> bool:
        return len(self._waiting) >= self._senders or self._waiting_bytes >= _GATHERED_BYTES

    async def _drain(self) -> None:
        while self._waiting:
            if not self._is_enough():
                # A moment's wait halves the commits, and the two threads' fights for the GIL.
                self._all_here.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_GATHER_SECONDS):
                        await self._all_here.wait()
            gathered, size = [], 0
            while self._waiting and size < _GATHERED_BYTES:
                gathered.append(self._waiting.popleft())
                size += len(gathered[-1][0].body)
            self._waiting_bytes -= size
            posts, futures = zip(*gathered, strict=True)
            try:
                replies = await self.run(take_posts, self.shards, self._decoders, posts)
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)
                continue
            self._senders = len(posts) + len(self._waiting)
            for future, reply in zip(futures, replies, strict=True):
                if not future.done():
                    future.set_result(reply)
        self._draining = None
