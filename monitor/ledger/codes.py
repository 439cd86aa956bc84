"""Small numbers for model names and segment values, so that rows can stay narrow."""

from typing import Generic

import numpy as np
from msgspec import Struct, field

from monitor.clock import LONG_AGO
from monitor.domain.arrays import Array, grown, spread
from monitor.domain.events import Coded, Name

# Codes below FIRST_NAME are reserved. In the model column:
LONE_LABEL = 0
CLAIMED_LABEL = 1  # a lone label whose prediction has come since
# In a segment column, where 0 marks a row from before the field was configured:
POOLED = 1
NO_ROOM = POOLED
FIRST_NAME = 2

POOLED_NAME = "(other)"
_CODES = 1 << 16


class Codebook(Struct, Generic[Name]):
    """Each name's code, and by code the latest time of a row that has it."""

    codes: dict[Name, int] = field(default_factory=dict)
    latest: Array = field(default_factory=lambda: np.full(FIRST_NAME, LONG_AGO))

    def propose(
        self, column: Coded[Name], limit: int, idle_through: int = LONG_AGO - 1
    ) -> tuple[Array, dict[Name, int]]:
        """Each row's code, and the names that it would add. Names past the limit get NO_ROOM.

        A name that has been idle keeps its code, but not its place.
        """
        added: dict[Name, int] = {}
        if not self.codes.keys() >= set(column.names):
            taken = set(self.codes.values())
            free = (code for code in range(FIRST_NAME, _CODES) if code not in taken)
            idle = int((self.latest[list(taken)] <= idle_through).sum())
            room = min(limit + idle, _CODES - FIRST_NAME) - len(taken)
            used, first = np.unique(column.codes, return_index=True)
            for name in (column.names[n] for n in used[np.argsort(first)].tolist()):
                if name not in self.codes and name not in added and len(added) < room:
                    added[name] = next(free)
        table = [self.codes.get(name) or added.get(name, NO_ROOM) for name in column.names]
        return spread(np.array(table, np.uint16), column.codes), added

    def add(self, added: dict[Name, int]) -> None:
        if added:
            self.codes.update(added)
            self.latest = grown(self.latest, (max(added.values()) + 1,), LONG_AGO)

    def drop(self, codes: list[int]) -> None:
        gone = set(codes)
        self.codes = {name: code for name, code in self.codes.items() if code not in gone}
        self.latest[codes] = LONG_AGO

    def note_use(self, codes: Array, times: Array) -> None:
        np.maximum.at(self.latest, codes.astype(np.intp), times)

    def unused_since(self, time: int) -> list[Name]:
        return [name for name, code in self.codes.items() if self.latest[code] <= time]

    def by_code(self: "Codebook[str]") -> list[str]:
        names = [""] * len(self.latest)
        names[POOLED] = POOLED_NAME
        for name, code in self.codes.items():
            names[code] = name
        return names
