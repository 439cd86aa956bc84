"""Spreads work over the processor's cores, in processes that inherit the caller's open files."""

import os
import signal
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


# Past this, the one process that takes the results in is the slowest part.
_MOST_WORKERS = 8


class _WorkerFailed(Exception):
    """Says how, in words that follow "a worker"."""


def usable_cores() -> int:
    """Windows cannot fork, and macOS's own libraries do not survive it."""
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS) if sys.platform == "linux" else 1


def shared_map(
    work: Callable[[T], R], items: Sequence[T], cores: int, warn: Callable[[str], object]
) -> Generator[R, None, None]:
    """The results in order. What a worker fails at is done again here, and so is the rest."""
    done = 0
    if cores > 1:
        try:
            with _forked_map(work, items, cores) as results:
                for result in results:
                    yield result
                    done += 1
        except _WorkerFailed as error:
            failure = str(error)
        else:
            return
        # A fault in the input is met again, and raised with its place. Any other is the worker's.
        result = work(items[done])
        warn(f"a worker {failure}, so the rest is done on one core")
        yield result
        done += 1
    yield from map(work, items[done:])


@contextmanager
def _forked_map(work: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[Iterator[R]]:
    """Unlike a pool's, these workers never outlive a killed parent, nor run far ahead of it."""
    import multiprocessing
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

    context = multiprocessing.get_context("fork")
    pipes, started = list[Connection](), list[BaseProcess]()

    def serve(own: Sequence[T], pipe: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # A progress bar's thread may have held the inherited one's lock, and is not here to let go.
        sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
        for parents in pipes:
            parents.close()
        with suppress(BrokenPipeError):
            try:
                for item in own:
                    pipe.send(work(item))
            except Exception as error:
                pipe.send(_WorkerFailed(f"raised {error!r}"))

    def start(number: int) -> None:
        ours, theirs = context.Pipe()
        pipes.append(ours)
        with theirs:
            own = items[number::workers]
            process = context.Process(target=serve, args=(own, theirs), daemon=True)
            process.start()
        started.append(process)

    def results() -> Iterator[R]:
        for pipe, process in islice(cycle(zip(pipes, started, strict=True)), len(items)):
            try:
                result = pipe.recv()
            except (EOFError, OSError):
                process.join()
                code = process.exitcode or 0
                how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
                raise _WorkerFailed(how) from None
            if isinstance(result, _WorkerFailed):
                raise result
            yield result

    try:
        try:
            for number in range(workers):
                start(number)
        except OSError as error:
            raise _WorkerFailed(f"could not start ({error.strerror})") from None
        yield results()
    finally:
        for worker in started:
            worker.kill()
            worker.join()
        for pipe in pipes:
            pipe.close()
