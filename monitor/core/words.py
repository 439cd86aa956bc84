"""A row's label and its time share one 64-bit word, so that a write cannot tear.

While a row is unlabelled, the word's time is the prediction's arrival.
"""

import numpy as np

from monitor.core.arrays import Array

NEGATIVE = 0
POSITIVE = 1
WAITING = 2
ASSUMABLE = 3  # waiting, but counts as negative once it is old enough
UNWEIGHTED = 4  # weight 0: traffic only

_STATE_MASK = 0b111
_TIMED = 0b1000  # the label gave its own time, rather than taking its arrival's
_TIME_SHIFT = 4

NO_WORD = (-1 << _TIME_SHIFT) | WAITING


def pack(time: Array | int, state: Array, timed: Array | bool = False) -> Array:
    flags = state.astype(np.uint8) | (np.uint8(_TIMED) * timed)
    return np.asarray(np.left_shift(time, _TIME_SHIFT) | flags.astype(np.int64))


def state_of(words: Array) -> Array:
    return words.astype(np.uint8) & _STATE_MASK


def time_of(words: Array) -> Array:
    return words >> _TIME_SHIFT


def is_timed(words: Array) -> Array:
    return np.asarray(words.astype(np.uint8) & _TIMED != 0)
