"""Which version a fall came with, and when that version was withdrawn. Lengths are in steps."""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import STATES, WAITING
from monitor.models.alarm.detector import Fall
from monitor.models.history.history import STEPS_A_DAY, Entries

# A release gives a version at least this much more of the traffic.
_MORE_TRAFFIC = 0.05
# A version is withdrawn once others have made so many predictions, for so long, without it.
_ROWS_WITHOUT, _STEPS_WITHOUT = 30, 12


@dataclass(frozen=True)
class Withdrawal:
    step: int
    # The cohort after its last.
    stop: int
    # To a version that served before it.
    is_rollback: bool


class Releases:
    def __init__(self, entries: Entries, names: list[str]) -> None:
        """From the history by version."""
        self._made = entries.take((entries.cell % STATES == WAITING) & (entries.rows > 0))
        self._names = names

    def behind(self, fall: Fall) -> tuple[str, int] | None:
        """The version that gained traffic as the fall began, and its first cohort near then."""
        near = max(STEPS_A_DAY, (fall.fired - fall.began) // 2)
        start, made = fall.began - near, self._made
        # The traffic before may have ended well before, as over a weekend.
        earlier = made.between(0, start)
        latest = int(earlier.cohort.max(initial=0))
        before = self._shares(earlier.between(latest - near, start))
        after = self._shares(made.between(fall.began, min(fall.began + near, fall.fired) + 1))
        code = int((after - before).argmax())
        if not before.any() or after[code] - before[code] < _MORE_TRAFFIC:
            return None
        own = made.between(start, fall.fired + 1)
        return self._names[code], int(own.cohort[own.value == code][0])

    def withdrawal(self, name: str, began: int, last: int) -> Withdrawal | None:
        """The first since a cohort that has shown by the step `last`."""
        since = self._made.between(began, last + 1)
        code = self._names.index(name) if name in self._names else -1
        is_own = since.value == code
        stop = np.maximum.accumulate(np.where(is_own, since.cohort + 1, began))
        others = (since.rows * ~is_own).cumsum()
        others -= np.append(0, others)[since.cohort.searchsorted(stop)]
        served = np.isin(since.cohort, since.cohort[is_own])
        is_gone = ~served & (others >= _ROWS_WITHOUT) & (since.cohort + 1 - stop >= _STEPS_WITHOUT)
        if not is_gone.any():
            return None
        step, end = int(since.cohort[is_gone.argmax()]), int(stop[is_gone.argmax()])
        successor = self._shares(since.between(end, step + 1)).argmax()
        return Withdrawal(step, end, bool(self._shares(self._made.between(0, began))[successor]))

    def is_absent(self, name: str, first: int, stop: int) -> bool:
        """Whether only other versions served some cohorts."""
        codes = np.unique(self._made.between(first, stop).value).tolist()
        return bool(codes) and name not in (self._names[each] for each in codes)

    def _shares(self, made: Entries) -> Array:
        rows = np.bincount(made.value, made.rows, len(self._names))
        return np.asarray(rows / max(rows.sum(), 1))
