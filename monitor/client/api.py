"""The calls that a model server makes."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from time import time_ns
from typing import Any, Self, SupportsFloat, SupportsInt

from monitor.client import processes
from monitor.client.columns import Rows, UnevenColumns, class_scores, rows_of
from monitor.client.connection import Endpoint, File
from monitor.client.lines import decision, label_line, prediction_line, retraction_line
from monitor.client.outbox import Outbox
from monitor.client.sender import Sender
from monitor.client.tally import Stats


class Client:
    """Buffers rows, and posts them from a thread. Only the constructor raises.

    One client serves every thread of a process, and the processes that are forked from it.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:19464",
        model: str = "default",
        *,
        token: str | None = None,
        ca_file: File = None,
        cert_file: File = None,
        key_file: File = None,
        max_rows: int = 1_000_000,
        exit_timeout: float = 5,
    ) -> None:
        if max_rows < 1:
            raise ValueError("max_rows must be at least 1")
        self._model = model
        endpoint = Endpoint(url, token, ca_file, cert_file, key_file)
        self._sender = Sender(self, endpoint, max_rows, exit_timeout)
        processes.watch(self._sender)

    def predict(
        self,
        id: Any = None,
        score: Any = None,
        *,
        scores: Any = None,
        label: Any = None,
        weight: Any = None,
        model: Any = None,
        time: Any = None,
        flagged: SupportsInt | None = None,
        threshold: SupportsFloat | None = None,
        version: Any = None,
        **segments: Any,
    ) -> None:
        """Report one prediction. With a `label`, it needs no id.

        Under `threshold: served`, give what was decided as `flagged`, or the `threshold` used.
        With `fields.amount` set, give the money at stake as `amount`, and with
        `fields.version` the release that made the prediction.
        """
        sender = self._sender
        try:
            now = time_ns() // 1_000_000
            if flagged is not None or threshold is not None:
                segments |= decision(flagged, threshold)
            if version is not None:
                segments["version"] = version
            line = prediction_line(
                segments, self._model, now, id, score, scores, label, weight, model, time
            )
        except Exception as error:
            sender.unusable(error)
        else:
            sender.add(sender.predictions, [line])

    def label(self, id: Any, label: Any, *, time: Any = None, model: Any = None) -> None:
        """Report the truth about an id. `time` is when it became known.

        With a `model`, the label scores that model alone.
        """
        sender = self._sender
        try:
            line = label_line(time_ns() // 1_000_000, id, label, time, model)
        except Exception as error:
            sender.unusable(error)
        else:
            sender.add(sender.labels, [line])

    def retract(self, id: Any, *, time: Any = None, model: Any = None) -> None:
        """Take back an id's label, so that it waits for one again."""
        sender = self._sender
        try:
            line = retraction_line(time_ns() // 1_000_000, id, time, model)
        except Exception as error:
            sender.unusable(error)
        else:
            sender.add(sender.labels, [line])

    def predict_many(
        self,
        ids: Any = None,
        score: Any = None,
        *,
        scores: Any = None,
        label: Any = None,
        weight: Any = None,
        model: Any = None,
        time: Any = None,
        flagged: SupportsInt | Iterable[Any] | None = None,
        threshold: SupportsFloat | Iterable[Any] | None = None,
        version: Any = None,
        **segments: Any,
    ) -> None:
        """As `predict`, where each argument is a column, or one value for every row."""
        segments |= decision(flagged, threshold) | ({} if version is None else {"version": version})

        def encode(now: int, *values: Any) -> bytes:
            own_segments = dict(zip(segments, values, strict=False))
            return prediction_line(own_segments, self._model, now, *values[len(segments) :])

        def rows() -> Rows:
            fields = (ids, score, class_scores(scores), label, weight, model, time)
            return rows_of(*segments.values(), *fields)

        self._add_many(self._sender.predictions, rows, encode)

    def label_many(self, ids: Any, labels: Any, *, time: Any = None, model: Any = None) -> None:
        """As `label`, where each argument is a column, or one value for every row."""
        self._add_many(self._sender.labels, lambda: rows_of(ids, labels, time, model), label_line)

    def _add_many(
        self, outbox: Outbox, read: Callable[[], Rows], encode: Callable[..., bytes]
    ) -> None:
        sender, now, lines = self._sender, time_ns() // 1_000_000, []
        try:
            rows = read()
        except UnevenColumns as error:
            sender.drop(error.rows, "the columns of one call differ in length")
            return
        except Exception as error:
            sender.unusable(error)
            return
        for row in rows:
            try:
                lines.append(encode(now, *row))
            except Exception as error:
                sender.unusable(error)
        sender.add(outbox, lines)

    def flush(self, timeout: float = 5) -> bool:
        """Wait until every row given so far is dealt with. False if the time runs out first."""
        return self._sender.flush(timeout)

    def close(self, timeout: float = 5) -> bool:
        """Flush, then stop for good. No further row is sent."""
        return self._sender.close(timeout)

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Flushes when an ASGI server stops, as in `FastAPI(lifespan=client.lifespan)`."""
        try:
            yield
        finally:
            # The server has drained its requests, so this wait holds up none.
            self._sender.flush_for_stop(self._sender.exit_timeout)

    @property
    def stats(self) -> Stats:
        """What became of the rows that this process gave."""
        return self._sender.stats()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
