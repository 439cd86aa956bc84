"""A row's outcome: its label state and that label's time, packed into 64 bits.

One write changes both, so a crash cannot leave half of it. While a row is unlabelled, the time is
the prediction's arrival, or that of the retraction.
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
_OWN = 1 << 52  # the label named its model, so no other model takes it
_RETRACTED = 1 << 53  # unlabelled again, and no label from before its time counts

# Unlabelled, and earlier than any label.
NO_OUTCOME = WAITING


def pack(time: Array | int, state: Array, timed: Array | bool = False) -> Array:
    flags = state.astype(np.uint8) | (np.uint8(_TIMED) * timed)
    return np.asarray(np.left_shift(time, _TIME_SHIFT) | flags.astype(np.int64))


def state_of(outcomes: Array) -> Array:
    return outcomes.astype(np.uint8) & _STATE_MASK


def time_of(outcomes: Array) -> Array:
    return (outcomes & (_OWN - 1)) >> _TIME_SHIFT


def as_own(outcomes: Array, own: Array) -> Array:
    return np.asarray(outcomes | own * _OWN)


def is_own(outcomes: Array) -> Array:
    return np.asarray(outcomes & _OWN != 0)


def marking_retractions(offered: Array) -> Array:
    return np.asarray(offered | (state_of(offered) == WAITING) * _RETRACTED)


def is_retracted(outcomes: Array) -> Array:
    return outcomes >= _RETRACTED


def held_alone(outcomes: Array) -> Array:
    """As in a row that has no prediction, and so waits for nothing."""
    return np.where(is_retracted(outcomes), with_state(outcomes, UNWEIGHTED), outcomes)


def with_state(outcomes: Array, state: Array | int) -> Array:
    return np.asarray(outcomes & ~_STATE_MASK | state)


def is_timed(outcomes: Array) -> Array:
    return np.asarray(outcomes.astype(np.uint8) & _TIMED != 0)
