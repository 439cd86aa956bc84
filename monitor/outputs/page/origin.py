"""Where a saved report came from, and what it leaves out."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from monitor.clock import SECOND, iso_time, wall_clock
from monitor.engine.engine import Engine


class Origin(Struct):
    made: str
    # Each input's name, with the columns that were read from it.
    inputs: Mapping[str, str]
    unmatched_labels: int
    repeated_predictions: int
    # The first few rejected rows, each with its place and cause.
    problems: Sequence[str]


def origin_of(engine: Engine, inputs: Mapping[str, str], problems: Sequence[str]) -> Origin:
    made = iso_time(wall_clock() // SECOND * SECOND)
    repeated = engine.state.counts.get("prediction/duplicate", 0)
    return Origin(made, inputs, engine.ledger.lone_labels(), repeated, problems)
