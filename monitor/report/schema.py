"""The report's shape. Each field is a key of its JSON, and None is an absent number."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import UNSET, Struct, UnsetType, field

from monitor.config.schema import Advice as AdviceSettings
from monitor.config.schema import Threshold
from monitor.domain.model_key import ModelKey
from monitor.models.alarm.state import Kind
from monitor.report.concerns import Severity

Ratio = float | None
# Weighted cases. Whole numbers are written without a point.
Amount = int | float
# A time or, when the input has none, a row's number.
Moment = str | int


class Confusion(Struct):
    tp: Amount
    fp: Amount
    fn: Amount
    tn: Amount


class Bounds(Struct):
    lower: float
    upper: float


class Point(Struct):
    confusion: Confusion
    recall: Ratio
    precision: Ratio


class BoundedPoint(Point):
    recall_bounds: Bounds | None
    precision_bounds: Bounds | None


class Period(BoundedPoint):
    start: Moment
    settled: bool
    ppv_drift: Ratio


class History(Struct):
    """Files, cut into as many periods as a chart can show."""

    # In seconds or, when the input has no times, in rows.
    period: int
    periods: list[Period]


class SegmentPoint(BoundedPoint):
    false_positive_rate: Ratio


class ThresholdPoint(Point):
    threshold: Threshold
    specificity: Ratio
    ppv_drift: Ratio


class BaselinePoint(Point):
    threshold: Threshold
    prevalence: Ratio


class Baseline(Struct, kw_only=True):
    ready: bool
    source: Literal["file", "learned"]
    start: str | UnsetType = UNSET
    end: str | UnsetType = UNSET


class PendingBaseline(Baseline, kw_only=True):
    progress: str


class ReadyBaseline(Baseline, kw_only=True):
    threshold: Threshold
    prevalence: Ratio
    confusion: Confusion
    recall: Ratio
    precision: Ratio
    thresholds: list[BaselinePoint]


class AdvisedPoint(Point):
    # None is to flag nothing, where even the last threshold of the range flags something.
    threshold: float | None
    cost: float
    f_score: Ratio
    recall_lower_bound: Ratio


class Advice(Struct):
    settings: AdviceSettings
    lowest_cost: AdvisedPoint | None = None
    best_f_score: AdvisedPoint | None = None
    min_recall: AdvisedPoint | None = None
    absent: str | None = None
    current_cost: float | UnsetType = UNSET

    def by_goal(self) -> dict[str, AdvisedPoint]:
        goals = {
            "lowest_cost": self.lowest_cost,
            "best_f_score": self.best_f_score,
            "min_recall": self.min_recall,
        }
        return {goal: point for goal, point in goals.items() if point}


class AtPrevalence(Struct):
    prevalence: float
    ppv: Ratio
    npv: Ratio


class Blame(Struct):
    segment: str
    value: str
    misses: int
    expected_misses: float


class Alarm(Struct, kw_only=True):
    kind: Kind
    time: str | None
    row: int | None
    cleared: Moment | None
    began: Moment
    # For `segment_recall`, and for `flags` in one segment value or version.
    segment: str | None = None
    value: str | None = None
    # For both kinds on recall: in the reference, and since it began. The misses are real labels.
    reference_recall: Ratio = None
    recall: Ratio = None
    misses: int | None = None
    expected_misses: float | None = None
    # Likewise for `precision`.
    reference_precision: Ratio = None
    precision: Ratio = None
    false_positives: int | None = None
    expected_false_positives: float | None = None
    # Likewise for `flags`: shares flagged, and the flags among so many predictions.
    reference_flagged_share: Ratio = None
    flagged_share: Ratio = None
    flags: int | None = None
    expected_flags: float | None = None
    predictions: int | None = None
    # The version that it came with, and whether it cleared because that one stopped serving.
    version: str | None = None
    withdrawn: bool = False
    # The threshold that was new when it began.
    new_threshold: float | None = None
    # For `recall`, while it fires: the segment values that stand out.
    segments: list[Blame] = []
    # Only in a multiclass model's own list.
    class_name: str | UnsetType = field(default=UNSET, name="class")

    @property
    def fired(self) -> Moment:
        return self.time or self.row or 0

    @property
    def levels(self) -> tuple[Ratio, Ratio]:
        """In the reference, and since it began."""
        if self.kind == "precision":
            return self.reference_precision, self.precision
        if self.kind == "flags":
            return self.reference_flagged_share, self.flagged_share
        return self.reference_recall, self.recall

    @property
    def evidence(self) -> str:
        seen, expected = f"{self.misses or 0:,} misses", self.expected_misses
        if self.kind == "precision":
            seen = f"{self.false_positives:,} false positives"
            expected = self.expected_false_positives
        if self.kind == "flags":
            seen, expected = f"{self.flags:,} flags", self.expected_flags
        return f"{seen} where {expected:,.1f} were expected"

    @property
    def mostly_in(self) -> Blame | None:
        """The segment value that has over half of the extra misses."""
        half = ((self.misses or 0) - (self.expected_misses or 0)) / 2
        return next((b for b in self.segments if b.misses - b.expected_misses > half), None)


class Subject(NamedTuple):
    """What stays the same of a finding while its numbers move."""

    kind: str
    class_name: str = ""
    window: str = ""
    segment: str = ""
    value: str = ""
    source: str = ""


class Finding(Struct):
    """One thing that is wrong with a model or a source."""

    kind: str
    severity: Severity
    text: str
    # The Prometheus alert that fires for it, and its entry in the runbook.
    alert: str
    since: Moment | None = None
    window: str | None = None
    segment: str | None = None
    value: str | None = None
    class_name: str | UnsetType = field(default=UNSET, name="class")
    source: str | UnsetType = UNSET

    @property
    def subject(self) -> Subject:
        parts = self.class_name, self.window, self.segment, self.value, self.source
        return Subject(self.kind, *(each or "" for each in parts))


class Floor(Struct):
    floor: float
    breached: bool


class DriftParts(Struct):
    prevalence: float
    classifier: float


class RecallChangeParts(Struct):
    mix: float
    within: float


class LabelDelay(Struct):
    seconds: float
    source: str
    description: str


class Coverage(Struct):
    flagged: Ratio
    unflagged: Ratio


class CalibrationBin(Struct):
    start: float = field(name="from")
    cases: Amount
    mean_score: Ratio
    positive_share: Ratio


class Curve(Struct):
    threshold: list[float]
    tp: list[Amount]
    fp: list[Amount]
    fn: list[Amount]
    tn: list[Amount]
    recall: list[Ratio]
    precision: list[Ratio]
    specificity: list[Ratio]
    npv: list[Ratio]
    f1: list[Ratio]
    # With `miss_cost: amount`.
    missed_amount: list[float] | UnsetType = UNSET


class EarlyRecall(Struct):
    recall: float
    bounds: Bounds
    since: str
    through: str


class EarlyPrecision(Struct):
    precision: float
    bounds: Bounds
    since: str
    through: str


class FromScores(Struct):
    recall: Ratio
    precision: Ratio
    calibrated_by: Literal["baseline"]


class Estimates(Struct):
    early_recall: EarlyRecall | None
    early_precision: EarlyPrecision | None
    from_scores: FromScores | None
    score_drift: Ratio


class Money(Point):
    """The confusion matrix with each case at its amount, times its weight."""

    # Labelled cases that came with no amount, and so are in none of these sums.
    cases_without_amount: int
    # Why the ratios are None.
    absent: str | None


class EqualFalsePositiveRate(Struct):
    """This model, at the point of its ROC curve that has the other's false-positive rate."""

    false_positive_rate: float
    # None if no threshold gives that point.
    threshold: float | None
    # Then the thresholds on either side, first the one that flags fewer. None stands for flagging
    # nothing, or everything, where no threshold does that.
    between: tuple[float | None, float | None] | None
    recall: float
    recall_difference: float


class Comparison(Struct):
    """Against another model, on the labelled cases that both scored. Above 0, this one wins."""

    versus: str
    cases: int
    this_model: Point
    other_model: Point
    recall_difference: Ratio
    recall_difference_bounds: Bounds | None
    precision_difference: Ratio
    precision_difference_bounds: Bounds | None
    # Positives that one flags and the other does not.
    only_this_catches: Amount
    only_other_catches: Amount
    at_equal_false_positive_rate: EqualFalsePositiveRate | None
    # Why a difference is None.
    absent: str | None


class Difference(Struct):
    difference: float
    bounds: Bounds


class Version(Struct):
    version: str
    # Of its predictions, to the hour.
    first: Moment
    last: Moment
    predictions: int
    flagged_share: float
    # Allowing for the labels that are still to come.
    recall: Ratio
    recall_bounds: Bounds | None
    precision: Ratio
    precision_bounds: Bounds | None
    # The versions that served beside it, over the hours that they shared, or else the one before.
    against: list[str]
    side_by_side: bool
    recall_difference: Difference | None
    precision_difference: Difference | None


class Release(Struct):
    time: Moment
    # `version` or `threshold`.
    change: str
    to: str


class Covers(Struct):
    """The times of a window's predictions. With no `after`, it goes back to the first."""

    after: str | None
    through: str


class WindowReport(Struct, kw_only=True):
    """The part of a two-class model's report that depends on the window."""

    alarm: Alarm | None
    window: str
    # None for files, whose one window has every row.
    covers: Covers | None
    predictions: int
    labelled: int
    threshold: Threshold
    positive_scores: Literal["high", "low"]
    confusion: Confusion
    recall: Ratio
    precision: Ratio
    specificity: Ratio
    npv: Ratio
    accuracy: Ratio
    f1: Ratio
    f2: Ratio
    f0_5: Ratio
    mcc: Ratio
    prevalence: Ratio
    roc_auc: Ratio
    average_precision: Ratio
    # Set when the ranking is surely worse than chance.
    ranking_warning: str | None
    ppv_drift: Ratio
    recall_bounds: Bounds | None
    precision_bounds: Bounds | None
    # How many more misses the lower bound on recall allows for.
    misses_to_come: float
    recall_floor: Floor | None
    ppv_drift_parts: DriftParts | None
    recall_change_parts: dict[str, RecallChangeParts]
    settled: str | None
    # For files with unsettled rows: the settled ones, which the ratios then come from.
    settled_only: Point | None
    label_delay: LabelDelay | None
    provisional: bool
    provisional_reason: str | None
    # The reason, for each of the numbers above that is None.
    absent: dict[str, str]
    coverage: Coverage
    advice: Advice
    at_prevalence: AtPrevalence | None
    brier_score: Ratio
    calibration_error: Ratio
    calibration: list[CalibrationBin]
    thresholds: list[ThresholdPoint]
    segments: dict[str, dict[str, SegmentPoint]]
    periods: list[Period]
    alarms: list[Alarm]
    # With `compare_to`, and with `fields.amount`.
    comparison: Comparison | None = None
    amount: Money | None = None


class ModelReport(WindowReport, kw_only=True):
    findings: list[Finding]
    alarm_armed: bool
    unarmed_reason: str | None
    flags_alarm_armed: bool
    versions: list[Version]
    releases: list[Release]
    # What is wrong with how labels come, each with its remedy.
    label_warnings: list[str]
    windows: list[str]
    period_seconds: int | None
    history: History | None
    baseline: PendingBaseline | ReadyBaseline
    estimates: Estimates
    curve: Curve
    # The curve's thresholds that are the cheapest at some costs. Of equals, the first is advised.
    cost_candidates: list[float | None]

    def __repr__(self) -> str:
        return _in_brief(self, "recall", "precision", "confusion")


class MacroAverage(Struct):
    recall: Ratio
    precision: Ratio
    f1: Ratio
    roc_auc: Ratio
    average_precision: Ratio


class MicroAverage(Point):
    f1: Ratio


class MulticlassReport(Struct):
    findings: list[Finding]
    # The class with the most pressing critical finding, or else with the lowest recall.
    worst_class: str
    alarm: Alarm | None
    window: str
    predictions: int
    labelled: int
    threshold: Threshold
    settled: str | None
    provisional: bool
    alarm_armed: bool
    macro: MacroAverage
    micro: MicroAverage
    classes: dict[str, ModelReport]
    alarms: list[Alarm]
    # By true class, and then by the class that had the highest score.
    class_matrix: dict[str, dict[str, Amount]] = {}

    def __repr__(self) -> str:
        return _in_brief(self, "macro", "worst_class")


def _in_brief(model: ModelReport | MulticlassReport, *keys: str) -> str:
    """In full, its curves would fill many screens."""
    shown = (f"{key}={getattr(model, key)!r}" for key in ("predictions", "labelled", *keys))
    return f"{type(model).__name__}({', '.join(shown)}, ...)"


class Report(Struct, kw_only=True):
    rejected: int
    # The share of the ids that is counted.
    sample: float = 1
    # Those about sources and unmatched labels, which only a running monitor has.
    findings: list[Finding] = []
    # Only with Kafka: this replica's partitions, and whether each is counted.
    partitions: dict[int, bool] | UnsetType = UNSET
    models: dict[str, ModelReport | MulticlassReport]

    def each_class(self) -> Iterator[tuple[ModelKey, ModelReport]]:
        """Every two-class report among the models."""
        for name, model in self.models.items():
            classes = model.classes if isinstance(model, MulticlassReport) else {"": model}
            for class_name, each in classes.items():
                yield ModelKey(name, class_name), each
