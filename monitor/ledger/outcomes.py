"""A row's outcome: its label state and that label's time, packed into 64 bits.

One write changes both, so a crash cannot leave half of it. While a row is unlabelled, the time is
the prediction's arrival.
"""

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import WAITING

# The states that follow negative, positive and waiting.
ASSUMABLE = 3  # waiting, but counts as negative once it is old enough
UNWEIGHTED = 4  # weight 0: traffic only

_STATE_MASK = 0b111
_TIMED = 0b1000  # the label gave its own time, rather than taking its arrival's
_TIME_SHIFT = 4

NO_OUTCOME = (-1 << _TIME_SHIFT) | WAITING


def pack(time: Array | int, state: Array, timed: Array | bool = False) -> Array:
    flags = state.astype(np.uint8) | (np.uint8(_TIMED) * timed)
    return np.asarray(np.left_shift(time, _TIME_SHIFT) | flags.astype(np.int64))


def state_of(outcomes: Array) -> Array:
    return outcomes.astype(np.uint8) & _STATE_MASK


def time_of(outcomes: Array) -> Array:
    return outcomes >> _TIME_SHIFT


def is_timed(outcomes: Array) -> Array:
    return np.asarray(outcomes.astype(np.uint8) & _TIMED != 0)
