"""How long ids wait and rows are held: as long as is set or, with `auto`, as long as they fit."""

from dataclasses import dataclass

import numpy as np

from monitor.clock import LONG_AGO
from monitor.config import Config
from monitor.domain.arrays import Array
from monitor.ledger.codes import FIRST_NAME
from monitor.ledger.keeping import Keeping
from monitor.ledger.ledger import LedgerState
from monitor.ledger.rows import Layout


@dataclass(frozen=True)
class Horizons:
    """The two differ only for `auto`."""

    shortest: Keeping
    longest: Keeping

    def adopt(self, config: Config, now: int) -> None:
        self.shortest.adopt(config, lambda labels: labels.shortest_horizon, now)
        self.longest.adopt(config, lambda labels: int(labels.horizon), now)

    def advance(self, now: int) -> None:
        self.shortest.advance(now)
        self.longest.advance(now)

    def by_code(self, ledger: LedgerState, config: Config, now: int) -> Array:
        """A label with no prediction waits only the shortest time, so that it is soon noticed."""
        least, most = (
            each.horizons(ledger.models.codes, len(ledger.expired_through))
            for each in (self.shortest, self.longest)
        )
        most[:FIRST_NAME] = least[:FIRST_NAME]
        return np.asarray(np.clip(now - _no_room_through(ledger.layout, config), least, most))

    def retention(self, ledger: LedgerState, config: Config, now: int) -> int:
        window = max(max(each.windows) for each in config.all_settings)
        fits = now - _no_room_through(ledger.layout, config) + window
        return max(min(fits, self.longest.retention), self.shortest.retention)


def _no_room_through(layout: Layout, config: Config) -> int:
    """The time after which the rows just fit. Each block's are taken to be evenly spread."""
    room, used = config.auto_rows, layout.filled > 0
    if (surplus := layout.filled.sum() - room) <= 0:
        return LONG_AGO
    first, last = layout.earliest[used], np.maximum(layout.latest, layout.earliest + 1)[used]
    times, rates = np.append(first, last), layout.filled[used] / (last - first)
    order = times.argsort()
    rate = np.append(rates, -rates)[order].cumsum().clip(0)
    older = np.append(0, (rate[:-1] * np.diff(times[order])).cumsum())
    return int(np.interp(surplus, older, times[order]))
