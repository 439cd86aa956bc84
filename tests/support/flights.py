"""A real year of flights, scored by one unchanged model. See docs/benchmarks.md for its source."""

from functools import cache

import numpy as np
import pandas as pd

from monitor.clock import DAY, HOUR, MINUTE, SECOND
from tests.support.outside import public_file
from tests.support.traffic import Traffic

# No flight leaves at 09:00 UTC, so days are cut there.
_NIGHT = 9 * HOUR
CHANGE_DAY = 120 + _NIGHT / DAY


@cache
def _table():
    return pd.read_csv(public_file("nyc_flights_2013.csv.gz"))


def flights(shuffle=None, hits_kept=1.0, flags_kept=1.0):
    """`shuffle` seeds an order for the days. From CHANGE_DAY on, only some flags are kept."""
    table, random = _table(), np.random.default_rng(shuffle)
    time = table.time.to_numpy() * SECOND - _NIGHT
    day, within = np.divmod(time - time.min() // DAY * DAY, DAY)
    day = day if shuffle is None else random.permutation(day.max() + 1)[day]
    time, label = day * DAY + within + _NIGHT, table.label.to_numpy(np.int8)
    kept = random.random(len(time)) < flags_kept * np.where(label, hits_kept, 1)
    score = np.where(kept | (time < CHANGE_DAY * DAY), table.score, 0)
    known = time + table.air_minutes.to_numpy(float) * MINUTE
    columns = time, score, label, known, known, pd.factorize(table.origin)[0]
    return Traffic(*(column[np.argsort(time, kind="stable")] for column in columns))
