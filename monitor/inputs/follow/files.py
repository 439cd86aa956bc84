"""All the followed files, as one source. Its followers take turns, so that none is starved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from monitor.config.schema import Kind, SourceSettings
from monitor.domain.health import Health, SourceHealth
from monitor.engine.intake import Intake
from monitor.inputs.files.reader import Reading
from monitor.inputs.follow.follower import Follower
from monitor.inputs.follow.marks import Marks


class FollowedFiles:
    def __init__(self, intake: Intake) -> None:
        self._intake, stored = intake, intake.marks()
        marks = cache(lambda scope: Marks(scope, stored, intake.clock))
        self._followers = [
            Follower(pattern, reading, marks(scope), intake)
            for pattern, reading, scope in _readings(intake.config.sources)
        ]

    def poll(self) -> float:
        pause = min(each.step() for each in self._followers)
        positions = (each.lag.position for each in self._followers)
        self._intake.note_reached(min(filter(None, positions), default=None))
        return pause

    def health(self) -> Health:
        now, sources = self._intake.clock(), []
        for pattern in dict.fromkeys(each.pattern for each in self._followers):
            own = [each for each in self._followers if each.pattern == pattern]
            lag = max(each.lag.milliseconds(now) for each in own)
            # Copied, since the source's own thread changes it.
            error = next((one for each in own for one in each.failed.copy().values()), None)
            sources.append(SourceHealth(pattern, error is None, lag, error))
        return Health(sources)

    def close(self) -> None:
        self._intake.note_reached(None)
        for each in self._followers:
            each.close()


def _readings(sources: Sequence[SourceSettings]) -> Iterator[tuple[str, Reading, str]]:
    """Each pattern, how to read it, and the scope of its marks."""
    earlier = Counter[tuple[str, str]]()
    for kind in ("prediction", "label"):
        for each in dict.fromkeys(sources):
            if pattern := each.location(kind):
                others = sources if kind == "prediction" else [each]
                other_kind: Kind = "label" if kind == "prediction" else "prediction"
                reading = Reading(
                    kind,
                    each.fields,
                    each.label,
                    each.model,
                    is_sagemaker=each.format == "sagemaker",
                    has_other_kind=any(other.given(other_kind) for other in others),
                    optional=("label",),
                    is_followed=True,
                )
                scope = f"{kind}/{each.model}/{each.label}"
                # A pattern that is listed again with other fields holds other events.
                yield pattern, reading, f"{scope}/{earlier[scope, pattern]}"
                earlier[scope, pattern] += 1
