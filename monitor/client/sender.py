"""The thread that empties the outboxes, a round at a time."""

import random
import threading
import weakref
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from monitor.client.connection import Connection, Endpoint, NoReply
from monitor.client.outbox import LabelOutbox, Outbox
from monitor.client.tally import Stats, Tally

_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 5

# Leaves a seeded program's sequence alone, and differs between forked workers.
_random = random.SystemRandom()


class Sender:
    def __init__(
        self, owner: object, endpoint: Endpoint, max_rows: int, exit_timeout: float
    ) -> None:
        """The thread ends once `owner` is gone and its rows are sent."""
        self._owner, self._endpoint, self._max_rows = weakref.ref(owner), endpoint, max_rows
        self.exit_timeout = exit_timeout
        self._closed = False
        self.reset()

    def reset(self) -> None:
        """Start afresh. After a fork the rows are the parent's to send, and the thread is gone."""
        self._tally = Tally()
        self.predictions = Outbox("predictions", self._max_rows, self._tally)
        self.labels = LabelOutbox(self._max_rows, self._tally)
        self._running = False
        # Both are re-entrant, as an Event is not: a signal handler may flush during a flush.
        self._changed, self._wake = threading.Condition(), SimpleQueue[None]()
        self._round = self._last_complete_round = 0
        self._pause = _PAUSE_SECONDS

    def add(self, outbox: Outbox, lines: list[bytes]) -> None:
        if not (self._running or self._start()):
            self.drop(len(lines), "the client is closed, or cannot start its thread")
        elif len(outbox.lines) + len(lines) <= self._max_rows:
            outbox.lines += lines
        else:
            # All or none: part of an array that is sorted by score would be a biased sample.
            self.drop(len(lines), f"the buffer for {outbox.route} would pass max_rows")

    def unusable(self, error: Exception) -> None:
        # Only its type, since the message may quote a value.
        self.drop(1, f"a value cannot be written as JSON ({type(error).__name__})")

    def drop(self, rows: int, why: str) -> None:
        self._tally.drop(rows, why)
        if not (self._running or self._start()):
            self._tally.log()

    def stats(self) -> Stats:
        return self._tally.stats(self._waiting())

    def flush(self, timeout: float) -> bool:
        with self._changed:
            # The round under way may have begun before the caller's last row.
            wanted, self._pause = self._round + 1, _PAUSE_SECONDS
            self._wake.put(None)
            self._changed.wait_for(
                lambda: self._last_complete_round >= wanted or not self._running,
                min(timeout, threading.TIMEOUT_MAX),
            )
            return self._last_complete_round >= wanted or not self._waiting()

    def flush_for_stop(self, timeout: float) -> None:
        """For a server that has stopped. The process may now be killed, or may go on."""
        if not self.flush(timeout) and not self._closed:
            self._tally.note("rows still unsent when the server stopped", "", self._waiting())
        self._tally.log(quiet_seconds=0)

    def close(self, timeout: float) -> bool:
        flushed = self.flush(timeout)
        with self._changed:
            was_closed, self._closed, self._running = self._closed, True, False
            self._changed.notify_all()
        self._wake.put(None)
        if not was_closed and (left := self._waiting()):
            self._tally.note("rows left unsent when the client closed", "", left)
        self._tally.log(quiet_seconds=0)
        return flushed

    def _waiting(self) -> int:
        return len(self.predictions) + len(self.labels)

    def _start(self) -> bool:
        """Left until the first row, so that a server which forks its workers has no thread."""
        with self._changed:
            if not self._running and not self._closed:
                # Set first: a signal handler that reports a row must not start a second thread.
                self._running = True
                try:
                    threading.Thread(
                        target=self._run, name="threshold-monitor", daemon=True
                    ).start()
                except RuntimeError:
                    self._running = False
            return self._running

    def _run(self) -> None:
        with closing(Connection(self._endpoint)) as connection:
            while self._owner() is not None or self._waiting():
                # Spread out, so that workers do not all return to a restarted monitor at once.
                with suppress(Empty):
                    self._wake.get(timeout=self._pause * _random.uniform(0.75, 1))
                with self._changed:
                    if self._closed:
                        return
                    while not self._wake.empty():
                        self._wake.get()
                    self._round += 1
                sent = self._send(connection)
                if complete := sent and not self.labels.has_refused:
                    self._tally.forget_passing_troubles()
                self._tally.log()
                with self._changed:
                    slower = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
                    self._pause = _PAUSE_SECONDS if sent else slower
                    if complete:
                        self._last_complete_round = self._round
                        self._changed.notify_all()

    def _send(self, connection: Connection) -> bool:
        # Labels are counted first and sent last, so that none overtakes its prediction.
        labels, predictions = len(self.labels.lines), len(self.predictions.lines)
        if not labels and not predictions:
            # Left idle, it could be closed at the other end and fail the next batch.
            connection.close()
        try:
            predictions_sent = self.predictions.send(predictions, connection)
            return self.labels.send(labels, connection) and predictions_sent
        except NoReply as error:
            trouble = f"no answer from {self._endpoint.name}, so rows are kept to be sent again"
            self._tally.note(trouble, str(error))
        except Exception as error:
            connection.close()
            self._tally.note("sending failed, so rows are kept", type(error).__name__)
        return False
