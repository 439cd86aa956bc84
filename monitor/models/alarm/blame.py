"""Which segment values hold a firing alarm's extra misses."""

from dataclasses import dataclass

from monitor.domain.cells import POSITIVE
from monitor.models.alarm.detector import Episode
from monitor.models.segments import Segments

_LISTED = 5
# Should the reference have no misses at all, they are expected where its hits were.
_WORTH_OF_A_HIT = 1e-3


@dataclass(frozen=True)
class Blame:
    segment: str
    value: str
    misses: float
    expected_misses: float


def blame(episode: Episode, before: Segments, since: Segments) -> list[Blame]:
    found = []
    for segment, values in since.items():
        seen = _shares({value: cells[0, POSITIVE] for value, cells in values.items()})
        usual = _shares(
            {
                value: cells[0, POSITIVE] + _WORTH_OF_A_HIT * cells[1, POSITIVE]
                for value, cells in before[segment].items()
            }
        )
        for value, share in seen.items() if usual else ():
            expected = episode.expected_misses * usual.get(value, 0)
            found.append(Blame(segment, value, episode.misses * share, expected))
    found.sort(key=lambda each: each.expected_misses - each.misses)
    # Leave out what is within chance, so that the list points somewhere.
    return [b for b in found if b.misses - b.expected_misses > 2 * b.expected_misses**0.5][:_LISTED]


def _shares(amounts: dict[str, float]) -> dict[str, float]:
    total = sum(amounts.values())
    return {value: float(amount / total) for value, amount in amounts.items() if amount > 0}
