"""How a repeated prediction differs from the first one for its model and id.

The first may have been stored before an amount or a segment was configured, and a repeat that
leaves one out loses nothing. Neither is a difference.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor.clock import HOUR
from monitor.config.values import spell_name
from monitor.domain.arrays import Array
from monitor.domain.events import (
    MISSING_NAME,
    NO_LABEL,
    NO_TIME,
    UNIT_WEIGHT,
    VERSION,
    Coded,
    Events,
)
from monitor.ledger.codes import FIRST_NAME, Codebook
from monitor.ledger.ledger import Ledger
from monitor.ledger.rows import SEGMENT

SCORE, DATE = "score", "date"
_32_BIT_STEP = 2.0**-23
# A prediction that is timed this far from the first of its id is another case, and no retry.
_ANOTHER_DATE = 12 * HOUR

# By a field's name in messages, the events that differ in it. It has no field that none differs in.
Differences = Mapping[str, Array]


@dataclass(frozen=True)
class Repeats:
    ledger: Ledger
    events: Events
    # The addresses of the held rows that share an id with the events.
    held: Array
    # For each event, the first of its model and id: a position among `held` and then the events.
    standing: Array

    def differences(
        self, time: Array, flagged: Array, is_served: Array, segment_values: int
    ) -> Differences:
        """`time` and `flagged` are as each event would be stored."""
        events, rows, held = self.events, self.ledger.rows, self.held
        assert events.score is not None
        is_bare = events.label == NO_LABEL
        moved = np.abs(self._first(rows["time"].take(held), time) - time) > _ANOTHER_DATE
        weight = np.full(len(events), UNIT_WEIGHT) if events.weight is None else events.weight
        reweighed = self._first(rows.weights(held), weight) != weight
        found = {
            SCORE: _are_apart(self._first(rows["score"].take(held), events.score), events.score),
            # A repeat that brings a label may have the label's time, and leave out the weight.
            DATE: moved & (events.time != NO_TIME) & is_bare,
            "weight": reweighed & (is_bare | (weight != UNIT_WEIGHT)),
            # A configured threshold may have changed since the first came.
            "decision": is_served & (self._first(rows["flagged"].take(held), flagged) != flagged),
        }
        if (amount := events.amount) is not None:
            found["amount"] = _are_apart(self._first(rows.amounts(held), amount), amount)
        for name, column in events.segments.items():
            found["version" if name == VERSION else f"value of {name!r}"] = self._other_values(
                name, column, segment_values
            )
        return {name: differs for name, differs in found.items() if differs.any()}

    def _first(self, of_held: Array, of_events: Array) -> Array:
        return np.concatenate([of_held, of_events]).take(self.standing)

    def _other_values(self, segment: str, column: Coded[str], limit: int) -> Array:
        """A first row whose value was pooled no longer says which it had."""
        rows, values = self.ledger.rows, self.ledger.state.values.get(segment) or Codebook()
        is_new = self.standing == len(self.held) + np.arange(len(self.events))
        proposed, stored = np.zeros(len(is_new), np.uint16), np.zeros(len(self.held), np.uint16)
        proposed[is_new], added = values.propose(column.take(is_new), limit)
        if SEGMENT + segment in rows:
            stored = rows[SEGMENT + segment].take(self.held)
        first = self._first(stored, proposed)
        names = dict(enumerate(values.by_code())) | {code: name for name, code in added.items()}
        compared = ~is_new & (first >= FIRST_NAME)
        pairs, which = np.unique(
            column.codes[compared].astype(np.int64) << 16 | first[compared], return_inverse=True
        )
        given = ((column.names[pair >> 16], names[pair & 0xFFFF]) for pair in pairs.tolist())
        # Format 1 stored each value as it was spelled.
        is_other = [own not in (MISSING_NAME, spell_name(kept)) for own, kept in given]
        compared[compared] = np.array(is_other, bool).take(which)
        return np.asarray(compared)


def describe_difference(field: str) -> str:
    problem = f"repeats an id with another {field}, and the first stands. "
    if field in (SCORE, DATE):
        return (
            f"{problem}If it is another model's, give it its own `model`; if the id is scored "
            "again, add the date to it, as in fields.id: [customer, date]"
        )
    return (
        f"{problem}If it is another case, give it its own id; to replace the first, remove that "
        "from the input, or from a running monitor with DELETE /v1/events"
    )


def _are_apart(first: Array, repeat: Array) -> Array:
    """The same number may have been saved once in 32 bits and once in 64. NaN equals any."""
    return np.asarray(np.abs(first - repeat) > _32_BIT_STEP * np.abs(repeat))
