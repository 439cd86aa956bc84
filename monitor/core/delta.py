"""The effect of one batch on the ledger. It is journalled first and applied afterwards.

Replaying a delta needs neither the index nor the configuration, and gives the same rows
however far the mapped files had run ahead when the process died.
"""

import numpy as np
from msgspec import Struct, field

from monitor.core.arrays import Array

# How far sources have read, by keys of their choosing. None removes a key.
Positions = dict[str, bytes | None]


def _empty(dtype: type = np.int64) -> Array:
    return np.zeros(0, dtype)


class Changes(Struct):
    """Predictions that got a label, or whose label was corrected, in order for each row."""

    row: Array = field(default_factory=_empty)
    before: Array = field(default_factory=lambda: _empty(np.uint8))
    word: Array = field(default_factory=_empty)
    wait: Array = field(default_factory=_empty)


class Delta(Struct):
    now: int
    new_rows: dict[str, Array] = field(default_factory=dict)
    new_models: dict[str, int] = field(default_factory=dict)
    new_values: dict[str, dict[str, int]] = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)
    # Words that change no count: a repeat's later time, or a label that no prediction has yet.
    quiet_rows: Array = field(default_factory=_empty)
    quiet_words: Array = field(default_factory=_empty)
    word_checksum_change: int = 0
    claimed: Array = field(default_factory=_empty)
    miss_rows: Array = field(default_factory=_empty)
    miss_ids: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    positions: Positions = field(default_factory=dict)
