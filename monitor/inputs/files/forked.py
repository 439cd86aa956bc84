"""Spreads work over the processor's cores, in processes that inherit the caller's open files."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Past this, the one process that takes the results in is the slowest part.
_MOST_WORKERS = 8


def worker_count() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, _MOST_WORKERS)


@contextmanager
def forked_map(work: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[Iterator[R]]:
    """The results in order. They stop short if a worker fails, and leave the rest to the caller.

    Unlike a pool's, these workers never outlive a parent that is killed, nor run far ahead of it.
    """
    context = multiprocessing.get_context("fork")
    pipes, started = list[Connection](), list[BaseProcess]()

    def serve(own: Sequence[T], pipe: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        for parents in pipes:
            parents.close()
        with suppress(Exception):
            for item in own:
                pipe.send(work(item))

    def results() -> Iterator[Any]:
        with suppress(EOFError, OSError):
            for pipe in islice(cycle(pipes), len(items) if len(started) == workers else 0):
                yield pipe.recv()

    try:
        with suppress(OSError):
            for number in range(workers):
                ours, theirs = context.Pipe()
                pipes.append(ours)
                with theirs:
                    own = items[number::workers]
                    process = context.Process(target=serve, args=(own, theirs), daemon=True)
                    process.start()
                started.append(process)
        yield results()
    finally:
        for worker in started:
            worker.kill()
            worker.join()
        for pipe in pipes:
            pipe.close()
