"""What is stored of a model's alarms."""

from typing import Literal

from msgspec import Struct, field

from monitor.clock import FAR_AHEAD, LONG_AGO

Kind = Literal["recall", "segment_recall", "precision", "flags"]


class Episode(Struct):
    """One alarm, from its firing to its clearing."""

    kind: Kind
    # Empty unless it is for a segment value.
    segment: str
    value: str
    fired: int
    began: int
    # The predictions that it is measured against.
    reference_start: int
    reference_end: int
    cleared: int | None = None
    # Predictions from `began` up to here are set aside, as neither evidence nor reference.
    recovered: int | None = None
    # Recall or precision, in the reference and since it began. None where hits are not labelled.
    reference_level: float | None = None
    level: float | None = None
    # Labelled misses, or false positives, among the predictions since it began.
    errors: int = 0
    expected_errors: float = 0
    # For `flags`, whose levels are shares flagged and whose errors are flags: of how many.
    predictions: int = 0
    # The version that it came with, and whether it ended because that one stopped serving.
    release: str = ""
    is_withdrawn: bool = False

    @property
    def end(self) -> int:
        """Of the predictions that it speaks for."""
        is_known = self.recovered and self.recovered > self.began
        return (self.recovered if is_known else self.cleared) or FAR_AHEAD

    @property
    def subject(self) -> tuple[Kind, str, str]:
        return self.kind, self.segment, self.value


class AlarmState(Struct):
    # Earlier predictions are ignored. A baseline reset moves it.
    starts_at: int = LONG_AGO
    # Verdicts up to here stand, whatever comes later.
    final_through: int = LONG_AGO
    judged_through: int = LONG_AGO
    # The earliest time whose counts have changed since they were judged.
    news_from: int = FAR_AHEAD
    episodes: list[Episode] = field(default_factory=list)

    @property
    def firing(self) -> list[Episode]:
        return [each for each in self.episodes if each.cleared is None]

    def note_news(self, time: int) -> None:
        self.news_from = min(self.news_from, time)

    def restart(self, now: int) -> None:
        """Forget the references, and take what comes from now on as normal."""
        for episode in self.firing:
            episode.cleared = episode.recovered = now
        self.starts_at = self.final_through = now

    def rewind(self, time: int) -> None:
        """Undo the verdicts after a time, so that they can be made again with what has come."""
        time = max(time, self.final_through)
        self.episodes = [each for each in self.episodes if each.fired <= time]
        for episode in self.episodes:
            if (episode.cleared or time) > time:
                episode.cleared = episode.recovered = None
                episode.is_withdrawn = False
