"""The rows that wait for one route, and what each reply means for them."""

import re
from collections import OrderedDict
from http import HTTPStatus
from itertools import islice
from time import monotonic

from monitor.client.connection import Connection, Counts, Reply
from monitor.client.lines import id_and_time
from monitor.client.tally import Tally

# Small enough that slicing and joining a batch holds the GIL only briefly.
_BATCH_ROWS = 5000
_LEAST_ASIDE_SECONDS = 0.5
_ADVICE: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "Pass the contents of the monitor's server.token_file as `token`",
    HTTPStatus.FORBIDDEN: "Without a token, address the monitor as localhost or by IP address",
    HTTPStatus.NOT_FOUND: "Check the url: it must be server.listen, with no /v1 path",
    HTTPStatus.TOO_MANY_REQUESTS: "It is busy, or limits.tracked_ids is reached",
    HTTPStatus.SERVICE_UNAVAILABLE: "It is starting, stopping or unable to write",
}
# A reason quotes the bad value, which may be an id, as when two arguments are swapped.
_VALUES = re.compile(r"""(?<!\w)['"].*(['"](?!\w)|\.\.\.)|(?<![\w-])-?\d[\w.:+-]*""", re.DOTALL)


class Outbox:
    """Callers extend `lines`, and only the sender takes from it. Each is atomic, so needs no lock.

    A row stays in `lines` until the monitor has answered for it.
    """

    def __init__(self, route: str, max_rows: int, tally: Tally) -> None:
        self.route, self._max_rows, self._tally = route, max_rows, tally
        self.lines: list[bytes] = []
        self._batch_rows, self._not_before = _BATCH_ROWS, 0.0

    def __len__(self) -> int:
        return len(self.lines)

    def send(self, due: int, connection: Connection) -> bool:
        """Post the first `due` lines in order. False if the monitor did not take them all."""
        while due:
            if monotonic() < self._not_before:
                return False
            batch = self.lines[: min(due, self._batch_rows)]
            reply = connection.post(self.route, batch)
            if reply.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and len(batch) > 1:
                self._batch_rows = len(batch) // 2
                continue
            if not self._settle(batch, reply):
                self._not_before = monotonic() + reply.retry_after
                return False
            del self.lines[: len(batch)]
            due -= len(batch)
            # Grow back, or one large row would keep batches small for ever.
            self._batch_rows = min(self._batch_rows * 9 // 8 + 1, _BATCH_ROWS)
        return True

    def _settle(self, batch: list[bytes], reply: Reply) -> bool:
        """Whether the batch is done with."""
        if reply.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            self._tally.drop(len(batch), "one row alone is over the monitor's limits.body_bytes")
            return True
        if reply.counts and reply.status in (HTTPStatus.OK, HTTPStatus.BAD_REQUEST):
            self._count(len(batch), reply.counts)
            return True
        self._note_refusal(reply)
        return False

    def _count(self, rows: int, counts: Counts) -> None:
        self._tally.count("accepted", delivered := counts.accepted + counts.overruled)
        if counts.overruled:
            self._tally.note("labels lost to ones with a later time", "", counts.overruled)
        if rejected := rows - delivered:
            self._tally.count("rejected", rejected)
            example = "".join(f"Such as: {_VALUES.sub('_', e.reason)}" for e in counts.errors[:1])
            self._tally.note(f"{self.route} rejected by the monitor", example, rejected)

    def _note_refusal(self, reply: Reply) -> None:
        self._tally.note(
            f"the monitor answered {reply.status}, so {self.route} are kept to be sent again",
            _ADVICE.get(reply.status, "Check that the url is a monitor's, and the monitor's log"),
        )


class LabelOutbox(Outbox):
    """A full monitor still takes labels for the ids it tracks, but does not say which it refused.

    So a refused batch steps aside, to be sent again later, and the labels behind it go on.
    """

    def __init__(self, max_rows: int, tally: Tally) -> None:
        super().__init__("labels", max_rows, tally)
        self._aside: OrderedDict[bytes, bytes] = OrderedDict()
        self._aside_until = 0.0

    def __len__(self) -> int:
        return len(self.lines) + len(self._aside)

    @property
    def has_refused(self) -> bool:
        return bool(self._aside)

    def send(self, due: int, connection: Connection) -> bool:
        if not super().send(due, connection):
            return False
        while self._aside and monotonic() >= self._aside_until:
            self.lines[:0] = batch = list(islice(self._aside.values(), self._batch_rows))
            self._forget_oldest(len(batch))
            if not super().send(len(batch), connection):
                return False
        return True

    def _settle(self, batch: list[bytes], reply: Reply) -> bool:
        is_full = reply.status == HTTPStatus.TOO_MANY_REQUESTS and reply.counts is not None
        if not is_full and not super()._settle(batch, reply):
            return False
        if is_full or self._aside:
            self._replace_aside(batch, keep=is_full)
        if is_full:
            self._note_refusal(reply)
            self._aside_until = monotonic() + max(reply.retry_after, _LEAST_ASIDE_SECONDS)
        return True

    def _replace_aside(self, batch: list[bytes], keep: bool) -> None:
        """On a tie in time the later arrival decides, so a retry must not follow a correction."""
        replaced = 0
        for line in batch:
            key = id_and_time(line)
            replaced += self._aside.pop(key, None) is not None
            if keep:
                self._aside[key] = line
        self._tally.count("accepted", replaced)
        if (surplus := len(self._aside) - self._max_rows) > 0:
            self._forget_oldest(surplus)
            self._tally.drop(surplus, "the monitor is full and max_rows refused labels wait")

    def _forget_oldest(self, rows: int) -> None:
        for _ in range(rows):
            self._aside.popitem(last=False)
