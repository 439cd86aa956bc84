"""What is stored for a model, beside its rows."""

from msgspec import Struct, field

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.models.alarm.detector import AlarmState
from monitor.models.baseline import BaselineState
from monitor.models.delay import Waits
from monitor.models.misses import LatestMisses


class ModelState(Struct):
    threshold: float
    predictions: list[int] = field(default_factory=lambda: [0, 0])
    score_range: tuple[float, ...] = ()
    misses: int = 0
    first_time: int = FAR_AHEAD
    latest_arrival: int = LONG_AGO
    latest_label: int = LONG_AGO
    latest_weightless_flag: int = LONG_AGO
    # Outlives the setting, which applies to the predictions that came while it was in force.
    assume_after: int | None = None
    assumed_through: int = LONG_AGO
    waits: Waits = field(default_factory=Waits)
    baseline: BaselineState = field(default_factory=BaselineState)
    alarm: AlarmState = field(default_factory=AlarmState)
    latest_misses: LatestMisses = field(default_factory=LatestMisses)
