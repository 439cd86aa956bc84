"""Every metric, declared once. The collector and the metric reference are drawn from here."""

from typing import Literal

from msgspec import Struct


class Metric(Struct, frozen=True, cache_hash=True):
    name: str
    labels: tuple[str, ...]
    help: str
    kind: Literal["gauge", "counter"]

    def __str__(self) -> str:
        return self.name


CATALOG: list[Metric] = []


def _declare(name: str, labels: str, help: str) -> Metric:
    kind: Literal["gauge", "counter"] = "counter" if name.endswith("_total") else "gauge"
    CATALOG.append(Metric(name, tuple(labels.split()), help, kind))
    return CATALOG[-1]


def _classifier(name: str, labels: str, help: str) -> Metric:
    return _declare(f"classifier_{name}", f"model {labels} class", help)


def _own(name: str, labels: str, help: str) -> Metric:
    return _declare(f"threshold_monitor_{name}", labels, help)


_POINT = "window threshold"
_SEGMENT = "window segment value"
_EVERY = "at every exported threshold"
_OPERATING = "at the operating threshold"

CONFUSION = _classifier(
    "confusion_matrix", f"{_POINT} cell", f"Weighted cases in the settled window, {_EVERY}."
)
RECALL = _classifier("recall_ratio", _POINT, f"Share of positives that were flagged, {_EVERY}.")
PRECISION = _classifier(
    "precision_ratio", _POINT, f"Share of flagged cases that were positive (PPV), {_EVERY}."
)
SPECIFICITY = _classifier(
    "specificity_ratio", _POINT, f"Share of negatives that were not flagged, {_EVERY}."
)
PPV_DRIFT = _classifier(
    "ppv_drift_ratio", _POINT, f"The window's precision minus the baseline's, {_EVERY}."
)
BASELINE_CONFUSION = _classifier(
    "baseline_confusion_matrix", "threshold cell", f"Weighted cases in the baseline, {_EVERY}."
)
PPV_DRIFT_PART = _classifier(
    "ppv_drift_part_ratio",
    f"{_POINT} cause",
    f"The part of PPV drift due to prevalence or to the classifier, {_OPERATING}.",
)
NPV = _classifier(
    "npv_ratio", _POINT, f"Share of unflagged cases that were negative, {_OPERATING}."
)
ACCURACY = _classifier("accuracy_ratio", _POINT, f"Share of cases decided rightly, {_OPERATING}.")
MCC = _classifier("mcc", _POINT, f"Matthews correlation coefficient, {_OPERATING}.")
F_SCORE = _classifier("f_score", f"{_POINT} beta", f"F-beta for beta 0.5, 1 and 2, {_OPERATING}.")
RECALL_BOUND = _classifier(
    "recall_bound_ratio",
    f"{_POINT} bound",
    f"Wilson 95% bounds on recall, {_OPERATING}. The lower allows for misses to come.",
)
MISSES_TO_COME = _classifier(
    "misses_to_come", _POINT, "How many more misses the lower bound on recall allows for."
)
PRECISION_BOUND = _classifier(
    "precision_bound_ratio",
    f"{_POINT} bound",
    f"Wilson 95% bounds on precision, {_OPERATING}.",
)
PREVALENCE = _classifier(
    "prevalence_ratio", "window", "Share of labelled cases that were positive."
)
ROC_AUC = _classifier("roc_auc", "window", "Area under the ROC curve.")
AVERAGE_PRECISION = _classifier(
    "average_precision", "window", "Precision averaged over the positives, by rank."
)
COVERAGE = _classifier(
    "label_coverage_ratio", "window flagged", "Share of the window's predictions that are labelled."
)
WEIGHTED = _classifier("weighted", "window", "1 while any of the window's rows has a weight.")
PROVISIONAL = _classifier(
    "provisional",
    "window",
    "1 while labels slower than any seen so far could still change the window.",
)
OPERATING_THRESHOLD = _classifier(
    "operating_threshold_info",
    "threshold",
    "Always 1. Names the threshold that the classifier acts on, or `served`.",
)
SETTLED = _classifier(
    "settled_timestamp_seconds", "", "The prediction time at which the windows end."
)
LABEL_DELAY = _classifier(
    "label_delay_seconds",
    "",
    "The label delay in use: configured, learned, or the horizon standing in.",
)
ALARM = _classifier(
    "recall_drop_alarm",
    "",
    "1 while recall has fallen by more than alerts.tolerance, for decisions as served.",
)
SEGMENT_ALARM = _classifier(
    "segment_recall_drop_alarm",
    "segment value",
    "1 while a segment value's recall has fallen by more than the other values'.",
)
PRECISION_ALARM = _classifier(
    "precision_drop_alarm",
    "",
    "1 while the false-positive rate has risen by enough to cost alerts.tolerance of precision.",
)
DROP_LEVEL = _classifier(
    "drop_level_ratio",
    "alarm segment value level",
    "While an alarm fires, the ratio that fell, in its `reference` and `since` it began.",
)
DROP_START = _classifier(
    "drop_start_timestamp_seconds", "alarm segment value", "While an alarm fires, when it began."
)
DROP_MOSTLY_IN = _classifier(
    "drop_mostly_in_info",
    "segment value",
    "Always 1. While the recall alarm fires, names a value with over half of the extra misses.",
)
DROP_RELEASE = _classifier(
    "drop_release_info",
    "alarm segment value model_version",
    "Always 1. While an alarm fires, names the version that it came with.",
)
RELEASE = _classifier(
    "release_timestamp_seconds",
    "change to",
    "When each of the latest four releases came: a new `version`, or a new `threshold`.",
)
VERSION_RECALL = _classifier(
    "version_recall_ratio",
    "model_version",
    "For each of the four versions that served last, allowing for labels still to come.",
)
VERSION_RECALL_BOUND = _classifier(
    "version_recall_bound_ratio", "model_version bound", "95% bounds on that recall."
)
VERSION_PRECISION = _classifier("version_precision_ratio", "model_version", "Likewise, precision.")
VERSION_FLAGGED = _classifier(
    "version_flagged_ratio", "model_version", "Likewise, the share of predictions flagged."
)
BELOW_FLOOR = _classifier(
    "recall_below_floor",
    "window",
    "1 while recall is surely under alerts.recall_floor, even allowing for weights.",
)
RANKING_REVERSED = _classifier(
    "ranking_reversed", "window", "1 while the ranking is surely worse than chance."
)
ARMED = _classifier(
    "alarm_armed", "", "1 while a fall in recall would be seen. The report says why not."
)
FINDING = _classifier(
    "finding", "kind segment value", "1 while the report has that finding. The alerts read this."
)
SILENCE = _classifier(
    "silence_seconds",
    "kind",
    "For `predictions_stopped` and `labels_stopped`, while either stands: how long it has been.",
)
STALLED = _classifier(
    "labels_stalled",
    "flagged",
    "1 while some or all labels for that side of the threshold have stopped coming.",
)
OUTRUN = _classifier(
    "horizon_outrun", "", "1 while labels take so near labels.horizon that slower ones are lost."
)
SEGMENT_CONFUSION = _classifier(
    "segment_confusion_matrix",
    f"{_SEGMENT} cell",
    f"Weighted cases for a segment value, {_OPERATING}.",
)
SEGMENT_RECALL = _classifier(
    "segment_recall_ratio", _SEGMENT, f"Recall for a segment value, {_OPERATING}."
)
SEGMENT_PRECISION = _classifier(
    "segment_precision_ratio", _SEGMENT, f"Precision for a segment value, {_OPERATING}."
)
RECALL_CHANGE_PART = _classifier(
    "recall_change_part_ratio",
    "window segment cause",
    "The part of recall's change from the baseline due to the mix of values, or within them.",
)
AMOUNT_CONFUSION = _classifier(
    "amount_confusion_matrix", f"{_POINT} cell", f"Sums of amount times weight, {_OPERATING}."
)
AMOUNT_RECALL = _classifier(
    "amount_recall_ratio", _POINT, f"Share of the positives' amount that was flagged, {_OPERATING}."
)
AMOUNT_PRECISION = _classifier(
    "amount_precision_ratio",
    _POINT,
    f"Share of the flagged amount that was positive, {_OPERATING}.",
)
PAIRED_CONFUSION = _classifier(
    "paired_confusion_matrix",
    "window versus versus_flagged cell",
    "Weighted cases that the `compare_to` model scored too, by its decision and this one's cell.",
)
RECALL_DIFFERENCE = _classifier(
    "recall_difference_ratio", "window versus", "On those cases, this recall less the other's."
)
PRECISION_DIFFERENCE = _classifier(
    "precision_difference_ratio", "window versus", "Likewise for precision."
)
RECALL_DIFFERENCE_BOUND = _classifier(
    "recall_difference_bound_ratio", "window versus bound", "Paired 95% bounds on that difference."
)
PRECISION_DIFFERENCE_BOUND = _classifier(
    "precision_difference_bound_ratio", "window versus bound", "Likewise for precision."
)
EQUAL_RATE_DIFFERENCE = _classifier(
    "recall_difference_at_equal_fpr_ratio",
    "window versus",
    "The difference in recall, were this model set to the other's false-positive rate.",
)
CLASS_MATRIX = _classifier(
    "class_matrix",
    "window predicted",
    "Weighted cases of a true class, by the class that scored highest. Absent where 0.",
)
BRIER = _classifier("brier_score", "window", "Mean squared error of the scores as probabilities.")
CALIBRATION_ERROR = _classifier(
    "calibration_error_ratio",
    "window",
    "Mean gap between score and share of positives, over ten bins.",
)
ADVISED_THRESHOLD = _classifier(
    "advised_threshold", "window goal", "The threshold that best meets a goal under `advice`."
)
ADVISED_RECALL = _classifier("advised_recall_ratio", "window goal", "Recall at that threshold.")
ADVISED_PRECISION = _classifier(
    "advised_precision_ratio", "window goal", "Precision at that threshold."
)
AT_PREVALENCE = _classifier(
    "predictive_value_ratio",
    "window of",
    "PPV and NPV were the share of positives advice.prevalence.",
)
ESTIMATED_RECALL = _classifier(
    "estimated_recall_ratio",
    "method",
    "An estimate for the latest predictions, from early labels or from scores. Never page on it.",
)
ESTIMATED_PRECISION = _classifier(
    "estimated_precision_ratio",
    "method",
    "An estimate for the latest predictions, from early labels or from scores. Never page on it.",
)
ESTIMATED_RECALL_BOUND = _classifier(
    "estimated_recall_bound_ratio", "bound", "95% bounds on the estimate from early labels."
)
ESTIMATED_PRECISION_BOUND = _classifier(
    "estimated_precision_bound_ratio", "bound", "95% bounds on the estimate from early labels."
)
SCORE_DRIFT = _classifier(
    "score_drift_ratio", "", "Kolmogorov-Smirnov distance of the latest scores from the baseline's."
)
PREDICTIONS = _classifier(
    "predictions_total", "flagged", "Predictions as they come, without repeats."
)

EVENTS = _own("events_total", "kind fate", "Predictions and labels by what became of them.")
REJECTED = _own("rejected_events_total", "kind reason", "Rejected rows by the field at fault.")
POOLED = _own(
    "pooled_predictions_total",
    "segment",
    "Predictions whose segment value was past limits.segment_values.",
)
TRACKED = _own("tracked_ids", "", "Predictions and lone labels within the horizon.")
UNMATCHED = _own(
    "unmatched_labels_ratio",
    "",
    "While most of the latest labels match no prediction, their share.",
)
CAPACITY = _own("tracked_ids_limit", "", "The most ids that can be tracked (limits.tracked_ids).")
DROPPED_SERIES = _own(
    "dropped_series", "", "Series left out of this scrape to keep within limits.series."
)
LAST_LABEL = _own(
    "last_label_timestamp_seconds",
    "model class",
    "The time of the latest label that changed a count.",
)
JOURNAL_SIZE = _own("journal_size_bytes", "", "Journalled data since the last checkpoint.")
JOURNAL_WRITES = _own("journal_writes_total", "", "Batches committed to disk since the start.")
JOURNAL_TIME = _own(
    "journal_write_seconds_total", "", "Time spent committing batches since the start."
)
SOURCE_UP = _own(
    "source_up", "source", "0 while a followed file, SQL query or Kafka source cannot be read."
)
SOURCE_LAG = _own(
    "source_lag_seconds", "source", "How far a source is behind the clock; 0 when it has caught up."
)
KAFKA_LAG = _own("kafka_lag_messages", "topic partition", "Messages not yet read.")
KAFKA_LOST = _own(
    "kafka_lost_messages_total",
    "topic partition",
    "Messages that retention deleted before they were read.",
)
KAFKA_MISPLACED = _own(
    "kafka_misplaced_keys_total", "", "Keys that the two topics put on different partitions."
)
KAFKA_PARTITIONS = _own("kafka_partitions", "", "Partitions in the whole group's topics.")
KAFKA_READY = _own(
    "kafka_partition_ready",
    "partition",
    "For each partition of this replica, 0 while it is being rebuilt and is left out.",
)
RELOAD_OK = _own(
    "config_last_reload_successful",
    "",
    "0 if the last reload failed, and the earlier configuration is still in use.",
)
BUILD = _own("build_info", "version", "Always 1. Names the release.")
