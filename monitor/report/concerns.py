"""Each kind of finding, declared once. The report, notifications and alert rules all read this."""

from dataclasses import dataclass
from typing import Literal

from monitor.clock import DAY, HOUR, MINUTE

Severity = Literal["critical", "warning"]

PPV_FALL = 0.05
LONGEST_LAG = 15 * MINUTE

# Longer than a short rebalance and the look back that follows it.
_HOLD = 15 * MINUTE


@dataclass(frozen=True)
class Concern:
    kind: str
    severity: Severity
    # How long it lasts before its alert fires, and how long it is gone before that resolves.
    lasting: int
    held_for: int
    alert_prefix: str = "Classifier"

    @property
    def alert(self) -> str:
        return self.alert_prefix + self.kind.title().replace("_", "").replace("Ppv", "PPV")


# By kind, the most pressing first.
CONCERNS: dict[str, Concern] = {}


def _declare(kind: str, severity: Severity, lasting: int = 0, held_for: int = 0) -> Concern:
    return CONCERNS.setdefault(kind, Concern(kind, severity, lasting, held_for))


RECALL_DROP = _declare("recall_drop", "critical")
SEGMENT_RECALL_DROP = _declare("segment_recall_drop", "critical")
PRECISION_DROP = _declare("precision_drop", "critical")
FLAGS_DROP = _declare("flags_drop", "critical")
RANKING_REVERSED = _declare("ranking_reversed", "critical", 30 * MINUTE, _HOLD)
BELOW_FLOOR = _declare("recall_below_floor", "critical", 5 * MINUTE, _HOLD)
PREDICTIONS_STOPPED = _declare("predictions_stopped", "warning", 5 * MINUTE)
LABELS_STOPPED = _declare("labels_stopped", "warning", HOUR, _HOLD)
SCORES_SHIFT = _declare("scores_shift", "warning", 15 * MINUTE, _HOLD)
FEED_STALLED = _declare("label_feed_stalled", "warning", 0, _HOLD)
HORIZON_OUTRUN = _declare("horizon_outrun", "warning", HOUR, _HOLD)
WEIGHTED_BELOW_FLOOR = _declare("weighted_recall_below_floor", "warning", 30 * MINUTE, _HOLD)
PPV_DRIFT = _declare("ppv_drift", "warning", 30 * MINUTE, _HOLD)
COVERAGE_SKEWED = _declare("label_coverage_skewed", "warning", HOUR)
NOT_ARMED = _declare("alarm_not_armed", "warning", DAY)
# By the kind of alarm that raises each.
DROPS = {
    "recall": RECALL_DROP,
    "segment_recall": SEGMENT_RECALL_DROP,
    "precision": PRECISION_DROP,
    "flags": FLAGS_DROP,
}

# The monitor's own. A restart hides them for a moment, so their end is not told at once.
SOURCE_DOWN = Concern("source_down", "warning", 10 * MINUTE, _HOLD, "ThresholdMonitor")
SOURCE_LAGGING = Concern("source_lagging", "warning", 15 * MINUTE, _HOLD, "ThresholdMonitor")
UNMATCHED = Concern("labels_unmatched", "warning", 15 * MINUTE, _HOLD, "ThresholdMonitor")
EVERY_CONCERN = CONCERNS | {each.kind: each for each in (SOURCE_DOWN, SOURCE_LAGGING, UNMATCHED)}
