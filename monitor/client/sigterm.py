"""Does some last work where SIGTERM would end the process at once, and then lets it do so."""

import ctypes
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import util

_RESEND_SECONDS = 0.1


class Sigterm:
    def __init__(self, last_work: Callable[[], None]) -> None:
        self._last_work, self._is_ending = last_work, False
        self._wakeup_pipe: tuple[int, int] | None = None
        self._forking = threading.local()
        os.register_at_fork(
            before=self._hold, after_in_parent=self._release, after_in_child=self._after_fork
        )
        util.register_after_fork(self, Sigterm._watch_if_worker)

    def catch_if_unhandled(self) -> None:
        if threading.current_thread() is threading.main_thread() and _is_unhandled():
            signal.signal(signal.SIGTERM, self._handle)
            self._watch_if_worker()

    def _is_caught(self) -> bool:
        return signal.getsignal(signal.SIGTERM) == self._handle

    def _handle(self, *_: object) -> None:
        # A later handler may call the one that it replaced. Process 1 ignores an unhandled signal.
        if not self._is_caught() or os.getpid() == 1:
            return
        # A process often gets two: one sent to its group, and one from its parent.
        if self._is_ending:
            return
        self._is_ending = True
        try:
            self._last_work()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.kill(os.getpid(), signal.SIGTERM)

    def _hold(self) -> None:
        """Python forgets a signal that it catches just after a fork, so the kernel must keep it."""
        self._forking.is_held = self._is_caught() and signal.SIGTERM not in signal.pthread_sigmask(
            signal.SIG_BLOCK, [signal.SIGTERM]
        )

    def _release(self) -> None:
        if getattr(self._forking, "is_held", False):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def _after_fork(self) -> None:
        self._is_ending = False
        # Left open, the pipe would report this process's signals to its parent.
        if pipe := self._wakeup_pipe:
            self._wakeup_pipe = None
            if (other := signal.set_wakeup_fd(-1)) != pipe[1]:
                signal.set_wakeup_fd(other)
            for end in pipe:
                os.close(end)
        self._release()

    def _watch_if_worker(self) -> None:
        """A signal that comes just before a wait does not end it, and a pool sends no second."""
        is_worker = multiprocessing.current_process().name != "MainProcess"
        if not is_worker or self._wakeup_pipe or not self._is_caught():
            return
        self._wakeup_pipe = reader, writer = os.pipe()
        os.set_blocking(writer, False)
        if (other := signal.set_wakeup_fd(writer, warn_on_full_buffer=False)) != -1:
            signal.set_wakeup_fd(other)
            return
        name = "threshold-monitor-sigterm"
        with suppress(RuntimeError):
            threading.Thread(target=self._resend, args=[reader], name=name, daemon=True).start()

    def _resend(self, reader: int) -> None:
        main = threading.main_thread().ident or 0
        while signals := os.read(reader, 64):
            if signal.SIGTERM in signals and self._is_caught():
                signal.pthread_kill(main, signal.SIGTERM)
                time.sleep(_RESEND_SECONDS)


def _is_unhandled() -> bool:
    # signal.getsignal does not see a handler that a native library has set.
    handler_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
    return handler_of(signal.SIGTERM) is None
