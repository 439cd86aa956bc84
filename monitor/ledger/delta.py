"""The effect of one batch on the ledger. It is journalled first and applied afterwards.

Replaying a delta needs neither the index nor the configuration, and gives the same rows
however far the mapped files had run ahead when the process died.
"""

import numpy as np
from msgspec import Struct, field

from monitor.domain.arrays import Array
from monitor.domain.model_key import ModelKey
from monitor.domain.positions import Positions

UNKNOWN_WAIT = -1


def _empty(dtype: type = np.int64) -> Array:
    return np.zeros(0, dtype)


class Changes(Struct):
    """Predictions that got a label, or whose label was corrected, in order for each row."""

    row: Array = field(default_factory=_empty)
    before: Array = field(default_factory=lambda: _empty(np.uint8))
    outcome: Array = field(default_factory=_empty)
    # From the prediction until the label became known. For a retraction, the label taken back.
    wait: Array = field(default_factory=_empty)


class Removal(Struct):
    """Rows that are blanked where they lie, with the names that no other row has."""

    # By block, a bit for each of its rows. Then the same for those that stay on as labels.
    rows: dict[int, Array] = field(default_factory=dict)
    labels_kept: dict[int, Array] = field(default_factory=dict)
    checksum_changes: dict[str, int] = field(default_factory=dict)
    tracked: int = 0
    models: list[ModelKey] = field(default_factory=list)
    values: dict[str, list[int]] = field(default_factory=dict)
    # By column, what the rows held, for models that stay and must take them out of their counts.
    erased: dict[str, Array] = field(default_factory=dict)


class Delta(Struct):
    now: int
    new_rows: dict[str, Array] = field(default_factory=dict)
    new_models: dict[ModelKey, int] = field(default_factory=dict)
    new_values: dict[str, dict[str, int]] = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)
    # Outcomes that change no count: a repeat's later time, or a label that no prediction has yet.
    uncounted_rows: Array = field(default_factory=_empty)
    uncounted_outcomes: Array = field(default_factory=_empty)
    outcome_checksum_change: int = 0
    claimed: Array = field(default_factory=_empty)
    miss_rows: Array = field(default_factory=_empty)
    miss_ids: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    positions: Positions = field(default_factory=Positions)
    # By model code, the unflagged and the flagged predictions that `sample` left out.
    left_out: dict[int, tuple[int, int]] = field(default_factory=dict)
    # A model's code, a time, and the threshold that its rows brought from then on.
    thresholds: list[tuple[int, int, float]] = field(default_factory=list)
    removal: Removal | None = None
