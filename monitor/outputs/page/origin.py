"""Where a saved report came from, and what it leaves out."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from monitor.clock import SECOND, iso_time, wall_clock
from monitor.engine.replay import Replay


class Origin(Struct):
    made: str
    # Each input's name, with the columns that were read from it.
    inputs: Mapping[str, str]
    unmatched_labels: int
    repeated_predictions: int
    # Those that contradict another for their id, with no time to say which is right.
    contradictory_labels: int
    # The first few rejected rows, each with its place and cause.
    problems: Sequence[str]


def origin_of(replay: Replay, inputs: Mapping[str, str], problems: Sequence[str]) -> Origin:
    engine = replay.engine
    made = iso_time(wall_clock() // SECOND * SECOND)
    repeated = engine.state.counts.get("prediction/duplicate", 0)
    unmatched, contradictory = engine.ledger.lone_labels(), replay.contradictions.count
    return Origin(made, inputs, unmatched, repeated, contradictory, problems)
