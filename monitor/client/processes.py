"""Resets senders after a fork, and flushes them before a process ends."""

import os
import sys
import time
import weakref
from multiprocessing import util

from monitor.client.sender import Sender
from monitor.client.sigterm import Sigterm
from monitor.client.uvicorn_stop import run_after_uvicorn_stops

_AFTER_OTHER_FINALIZERS = -1000

_senders: "weakref.WeakSet[Sender]" = weakref.WeakSet()


def watch(sender: Sender) -> None:
    _senders.add(sender)
    if sender.exit_timeout > 0:
        if sys.platform != "win32":
            _sigterm.catch_if_unhandled()
        run_after_uvicorn_stops(_flush_all)


def _flush_all() -> None:
    began = time.monotonic()
    for sender in list(_senders):
        sender.flush_for_stop(began + sender.exit_timeout - time.monotonic())


def _close_all() -> None:
    began = time.monotonic()
    for sender in list(_senders):
        sender.close(began + sender.exit_timeout - time.monotonic())


def _close_all_at_exit(_: object = None) -> None:
    # Unlike atexit, this also runs in multiprocessing's workers, which leave through os._exit.
    util.Finalize(None, _close_all, exitpriority=_AFTER_OTHER_FINALIZERS)


def _after_fork() -> None:
    for sender in _senders:
        sender.reset()
    _close_all_at_exit()


_close_all_at_exit()
# multiprocessing clears its finalizers in a new worker, after the hook below has run.
util.register_after_fork(_senders, _close_all_at_exit)
# Windows neither forks nor sends SIGTERM.
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
    # Made last, so that a forked child has dropped its parent's rows before it handles a signal.
    _sigterm = Sigterm(_close_all)
