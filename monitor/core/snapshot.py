"""One model's counts at one moment, copied so that other threads can read them."""

from dataclasses import dataclass, field

from monitor.alarm.comparison import Early
from monitor.alarm.watch import AlarmView
from monitor.config import ModelSettings
from monitor.config.schema import Limits
from monitor.core.arrays import Array
from monitor.core.baseline import BaselineView
from monitor.core.counts import ScoreCounts
from monitor.core.segments import Segments


@dataclass(frozen=True)
class Settling:
    time: int
    delay: int
    # configured, learned, or horizon while that stands in for a delay not yet trusted
    delay_source: str
    # With an automatic delay, labels slower than any seen so far may still come.
    provisional: bool
    too_few_misses: bool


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
    name: str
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
