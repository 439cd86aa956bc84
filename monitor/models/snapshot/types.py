"""One model's counts at one moment, copied so that other threads can read them."""

from dataclasses import dataclass, field

from monitor.config import ModelSettings
from monitor.config.schema import Limits
from monitor.domain.arrays import Array
from monitor.domain.model_key import ModelKey
from monitor.domain.periods import Chart
from monitor.domain.ratios import Withheld
from monitor.models.alarm.alarms import AlarmView
from monitor.models.alarm.scores import Shift
from monitor.models.labels.delay import Settling
from monitor.models.labels.nowcast import Estimate
from monitor.models.labels.silence import Silence
from monitor.models.labels.unmatched import Unmatched
from monitor.models.labels.withholding import Doubt, withheld_by
from monitor.models.snapshot.versions import VersionView
from monitor.models.windows.baseline import BaselineView
from monitor.models.windows.counts import ScoreCounts
from monitor.models.windows.segments import Segments
from monitor.models.windows.tallies.tallies import Tables


@dataclass(frozen=True)
class WindowView:
    counts: ScoreCounts
    segments: Segments
    # The most telling first.
    doubts: list[Doubt]
    # The misses that may still come, as a share of those that have.
    late_share: float
    tallies: Tables
    # Its predictions are those after the first time, up to the second.
    covers: tuple[int, int]
    periods: dict[int, Array] = field(default_factory=dict)
    holds_unsettled: bool = False
    # Of a window that holds unsettled rows, the settled ones. Its ratios come from these.
    settled: "WindowView | None" = None
    # Only for files.
    chart: Chart | None = None

    @property
    def withheld(self) -> Withheld:
        return withheld_by(self.doubts)


@dataclass(frozen=True)
class ModelView:
    key: ModelKey
    settings: ModelSettings
    # All predictions ever taken: unflagged, then flagged.
    predictions: tuple[int, int]
    # By cell, the labels that have come.
    labels: Array
    latest_label: int | None
    settling: Settling
    # The cells whose labels have stopped coming.
    stalled: frozenset[int]
    # False while there are unflagged predictions, and none has had a label.
    sees_misses: bool
    baseline: BaselineView
    windows: dict[str, WindowView]
    alarm: AlarmView
    early_recall: Estimate | None
    early_precision: Estimate | None
    # The main window's length of predictions, up to now.
    latest: ScoreCounts | None
    # False once every window is empty and nothing waits to enter one.
    active: bool
    timezone: str
    # False for files without times.
    is_timed: bool
    # None for files.
    silence: Silence | None
    versions: list[VersionView]
    # Each that it was served with, and since when.
    thresholds: list[tuple[int, float]]
    scores_shift: Shift | None
    # What findings are drawn from: the main window and then any that the floor applies to.
    watched: dict[str, WindowView] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    now: int
    models: list[ModelView]
    counts: dict[str, int]
    tracked: int
    limits: Limits
    unmatched: Unmatched | None = None
    # This process's Kafka partitions, and whether each is counted here.
    partitions: dict[int, bool] = field(default_factory=dict)
