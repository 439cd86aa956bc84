"""Spreads work over the processor's cores, in processes that inherit the caller's open files."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


class WorkerFailed(Exception):
    """Says how, in words that follow "a worker"."""


@contextmanager
def forked_map(work: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[Iterator[R]]:
    """The results in order, with WorkerFailed raised in place of one that did not come.

    Unlike a pool's, these workers never outlive a parent that is killed, nor run far ahead of it.
    """
    context = multiprocessing.get_context("fork")
    pipes, started = list[Connection](), list[BaseProcess]()

    def serve(own: Sequence[T], pipe: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        for parents in pipes:
            parents.close()
        with suppress(BrokenPipeError):
            try:
                for item in own:
                    pipe.send(work(item))
            except Exception as error:
                pipe.send(WorkerFailed(f"raised {error!r}"))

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
                raise WorkerFailed(how) from None
            if isinstance(result, WorkerFailed):
                raise result
            yield result

    try:
        try:
            for number in range(workers):
                start(number)
        except OSError as error:
            raise WorkerFailed(f"could not start ({error.strerror})") from None
        yield results()
    finally:
        for worker in started:
            worker.kill()
            worker.join()
        for pipe in pipes:
            pipe.close()
