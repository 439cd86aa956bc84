"""One model's counts at one moment, copied so that other threads can read them."""

from dataclasses import dataclass, field

from monitor.config import ModelSettings
from monitor.config.schema import Limits
from monitor.domain.arrays import Array
from monitor.domain.model_key import ModelKey
from monitor.models.alarm.comparison import Early
from monitor.models.alarm.watch import AlarmView
from monitor.models.baseline import BaselineView
from monitor.models.counts import ScoreCounts
from monitor.models.segments import Segments
from monitor.models.settling import Settling


@dataclass(frozen=True)
class WindowView:
    counts: ScoreCounts
    segments: Segments
    periods: dict[int, Array]
    holds_unsettled: bool
    # Ended at the first unlabelled prediction, for want of a delay. Its rows are all labelled,
    # but only because it stops short of the first slow label.
    cut_short: bool
    # Flagged rows of weight 0 have come since the window began, and are in no cell.
    may_omit_flags: bool
    # Of a window that holds unsettled rows, the settled ones, if the delay is known.
    settled_counts: ScoreCounts | None = None


@dataclass(frozen=True)
class ModelView:
    key: ModelKey
    settings: ModelSettings
    # All predictions ever taken: unflagged, then flagged.
    predictions: tuple[int, int]
    latest_label: int | None
    settling: Settling
    baseline: BaselineView
    windows: dict[str, WindowView]
    alarm: AlarmView
    early: Early | None
    # The main window's length of predictions, up to now.
    latest: ScoreCounts | None
    # False once every window is empty and nothing waits to enter one.
    active: bool


@dataclass(frozen=True)
class Snapshot:
    now: int
    models: list[ModelView]
    counts: dict[str, int]
    tracked: int
    limits: Limits
    # This process's Kafka partitions, and whether each is counted here.
    partitions: dict[int, bool] = field(default_factory=dict)
