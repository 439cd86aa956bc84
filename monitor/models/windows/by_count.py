"""Finds where a window begins that goes by a count of labels."""

import numpy as np

from monitor.clock import HOUR
from monitor.domain.cells import WAITING
from monitor.ledger.ledger import Ledger
from monitor.ledger.row_set import RowSet


def nth_labelled(
    ledger: Ledger, model: int, assumed_through: int, origin: int, limit: int, n: int
) -> int | None:
    """The time of the n-th labelled row on the way from one time to another, in either direction.

    The earlier of the two times is left out. None if there are too few.
    """
    direction, stretch = 1 if limit > origin else -1, HOUR
    while origin != limit:
        end = origin + direction * min(stretch, abs(limit - origin))
        times = [np.zeros(0, np.int64)]
        for address in ledger.scan(model, [(min(origin, end), max(origin, end))]):
            rows = RowSet.as_stored(ledger.rows, address).assuming(assumed_through)
            times.append(rows.time[rows.state != WAITING])
        found = direction * np.concatenate(times)
        if len(found) >= n:
            return direction * int(np.partition(found, n - 1)[n - 1])
        origin, stretch, n = end, 2 * stretch, n - len(found)
    return None
