"""All the followed files, as one source. Its followers take turns, so that none is starved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from monitor.clock import SECOND
from monitor.config.schema import Source
from monitor.export import catalog
from monitor.export.series import Sample
from monitor.files.reader import Reading
from monitor.shards import Shards
from monitor.sources.follower import Follower
from monitor.sources.marks import Marks
from monitor.sources.runner import OnEngineThread


class FollowedFiles:
    def __init__(self, sources: list[Source], shards: Shards, on_engine: OnEngineThread) -> None:
        self._shards = shards
        positions = on_engine(lambda: dict(shards.main.positions))
        marks = cache(lambda scope: Marks(scope, positions, shards.main.clock))
        self._followers = [
            Follower(pattern, reading, marks(scope), shards, on_engine)
            for pattern, reading, scope in _readings(sources)
        ]

    def poll(self) -> float:
        pause = min(each.step() for each in self._followers)
        positions = (each.lag.position for each in self._followers)
        self._shards.files_reached = min(filter(None, positions), default=None)
        return pause

    def samples(self) -> Iterator[Sample]:
        now = self._shards.main.clock()
        for pattern in dict.fromkeys(each.pattern for each in self._followers):
            own = [each for each in self._followers if each.pattern == pattern]
            lag = max(each.lag.milliseconds(now) for each in own)
            yield catalog.SOURCE_UP, (pattern,), not any(each.failed for each in own)
            yield catalog.SOURCE_LAG, (pattern,), lag / SECOND

    def close(self) -> None:
        self._shards.files_reached = None
        for each in self._followers:
            each.close()


def _readings(sources: Sequence[Source]) -> Iterator[tuple[str, Reading, str]]:
    """Each pattern, how to read it, and the scope of its marks."""
    earlier = Counter[tuple[str, str]]()
    for kind in ("prediction", "label"):
        for each in dict.fromkeys(sources):
            if pattern := each.location(kind):
                is_sagemaker = each.format == "sagemaker"
                reading = Reading(kind, each.fields, each.label, each.model, is_sagemaker)
                scope = f"{kind}/{each.model}/{each.label}"
                # A pattern that is listed again with other fields holds other events.
                yield pattern, reading, f"{scope}/{earlier[scope, pattern]}"
                earlier[scope, pattern] += 1
