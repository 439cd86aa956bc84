"""Alerts about a model and the events that it is judged by."""

from collections.abc import Iterator

from monitor.config import Config
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.activity import label_silence, prediction_silence
from monitor.outputs.prometheus.rules.promql import (
    MODEL,
    MONITOR,
    POINT,
    WINDOW,
    Rule,
    alert,
    per_model,
)
from monitor.outputs.prometheus.rules.totals import UNLESS_PARTIAL

_PPV_FALL = 0.05
_WEIGHTED_PPV_FALL = 0.1
_COVERAGE_SKEW = 2
_LABELS_TO_SHOW_SKEW = 30
# Longer than a short rebalance and the look back that follows it.
_OVER_A_REBALANCE = "15m"

_IN_MAIN_WINDOW = f"and on ({WINDOW}) {r.MAIN_WINDOW}"
_AT_OPERATING_THRESHOLD = f"and on ({MODEL}, threshold) {m.OPERATING_THRESHOLD}"
_WHILE_SCRAPED = f"and on ({MONITOR}) {m.BUILD}"


def classifier_alerts(config: Config) -> Iterator[Rule]:
    yield from _alarms()
    if any(own.alerts.recall_floor for own in config.all_settings):
        yield from _floor()
    yield _ppv_drift()
    yield from _silences(config)
    yield from _feeds()
    yield _coverage()


def _alarms() -> Iterator[Rule]:
    def firing(alarm: str) -> str:
        # The last word stands while there is none, as in a restart or a rebalance.
        return f"last_over_time({alarm}[1h]) == 1"

    yield alert(
        "ClassifierRecallDrop",
        "critical",
        firing(r.ALARM),
        summary="Recall of model {model} has dropped.",
        description="More positives are being missed than its reference recall explains. "
        "/v1/report has the evidence, and /v1/misses the cases.",
    )
    yield alert(
        "ClassifierSegmentRecallDrop",
        "critical",
        firing(r.SEGMENT_ALARM),
        summary="Recall of model {model} has dropped where {segment} is {value}.",
        description="It fell there by more than in the other values. /v1/report has the "
        "evidence, and /v1/misses the cases.",
    )
    yield alert(
        "ClassifierPrecisionDrop",
        "critical",
        firing(r.PRECISION_ALARM),
        summary="Precision of model {model} has dropped.",
        description="More negatives are being flagged than its reference explains. /v1/report "
        "has the evidence.",
    )
    yield alert(
        "ClassifierAlarmNotArmed",
        "warning",
        f"min by ({MODEL}) (last_over_time({m.ARMED}[15m])) == 0",
        lasting="1d",
        summary="The alarm of model {model} is not watching.",
        description="A recall drop would go unseen. /v1/report says why, in unarmed_reason.",
    )


def _feeds() -> Iterator[Rule]:
    yield alert(
        "ClassifierLabelFeedStalled",
        "warning",
        f"max by ({MODEL}, flagged) ({m.STALLED}) == 1",
        UNLESS_PARTIAL,
        held_for=_OVER_A_REBALANCE,
        summary="Labels for model {model} have stopped where flagged is {flagged}.",
        description="They have been silent for far longer than usual. Windows wait for them.",
    )
    yield alert(
        "ClassifierHorizonOutrun",
        "warning",
        f"max by ({MODEL}) ({m.OUTRUN}) == 1",
        UNLESS_PARTIAL,
        lasting="1h",
        held_for=_OVER_A_REBALANCE,
        summary="Labels for model {model} are slower than its horizon allows.",
        description="The slowest are being lost. Lengthen labels.horizon.",
    )


def _floor() -> Iterator[Rule]:
    under_floor = f"< on ({MODEL}) group_left () {r.FLOOR}"
    yield alert(
        "ClassifierRecallBelowFloor",
        "critical",
        f'max without (bound) ({r.RECALL_BOUND}{{bound="upper"}}) {under_floor}',
        UNLESS_PARTIAL,
        lasting="5m",
        held_for=_OVER_A_REBALANCE,
        summary="Recall of model {model} is under its floor.",
        description="In window {window}, even the upper bound on recall is only {percent}.",
    )
    yield alert(
        "ClassifierWeightedRecallBelowFloor",
        "warning",
        f"{r.RECALL} {under_floor}",
        _AT_OPERATING_THRESHOLD,
        _IN_MAIN_WINDOW,
        f"unless on ({POINT}) {r.RECALL_BOUND}",
        UNLESS_PARTIAL,
        lasting="30m",
        held_for=_OVER_A_REBALANCE,
        summary="Recall of model {model} may be under its floor.",
        description="In window {window}, recall is {percent}. Weighted rows have no bounds, "
        "so this could be chance.",
    )


def _ppv_drift() -> Rule:
    # Precision also moves with prevalence, as on a quiet weekend, and that is no fault.
    part = f'sum without (cause) ({r.PPV_DRIFT_PART}{{cause="classifier"}})'
    at_best = f'{r.PRECISION_BOUND}{{bound="upper"}} - on ({POINT}) {r.PRECISION} + {part}'
    return alert(
        "ClassifierPPVDrift",
        "warning",
        "(",
        f"  ({part} and {at_best} < -{_PPV_FALL})",
        f"  or ({part} < -{_WEIGHTED_PPV_FALL} unless on ({POINT}) {r.PRECISION_BOUND})",
        ")",
        _AT_OPERATING_THRESHOLD,
        _IN_MAIN_WINDOW,
        UNLESS_PARTIAL,
        lasting="30m",
        held_for=_OVER_A_REBALANCE,
        summary="Precision of model {model} has fallen from its baseline.",
        description="In window {window}, its own error rates have moved precision by {percent}.",
    )


def _silences(config: Config) -> Iterator[Rule]:
    no_predictions = per_model(
        config,
        r.LAST_PREDICTION,
        lambda since, own: f"time() - {since} > {prediction_silence(own)}",
    )
    no_labels = per_model(
        config, r.WAITING_SINCE, lambda since, own: f"time() - ({since} > 0) > {label_silence(own)}"
    )
    first_is_due = f"time() - {r.WAITING_SINCE} > max by ({MODEL}) ({m.LABEL_DELAY})"
    yield alert(
        "ClassifierLabelsStopped",
        "warning",
        f"({no_labels})",
        f"and ({r.LAST_LABEL} or {first_is_due})",
        f"unless ({no_predictions})",
        UNLESS_PARTIAL,
        lasting="1h",
        held_for=_OVER_A_REBALANCE,
        summary="Labels for model {model} have stopped.",
        description="Predictions have been coming for {duration} with no label. "
        "A recall drop would go unseen.",
    )
    yield alert(
        "ClassifierPredictionsStopped",
        "warning",
        f"({no_predictions})",
        _WHILE_SCRAPED,
        UNLESS_PARTIAL,
        lasting="5m",
        summary="Predictions from model {model} have stopped.",
        description="The monitor has taken none for {duration}.",
    )


def _coverage() -> Rule:
    def side(series: m.Metric, flagged: str) -> str:
        return f'sum without (flagged) ({series}{{flagged="{flagged}"}})'

    def starved(flagged: str, other: str, other_cells: str) -> str:
        labelled = f'sum without (threshold, cell) ({m.CONFUSION}{{cell=~"{other_cells}"}} {own})'
        traffic = f"({side(m.PREDICTIONS, flagged)} / {side(m.PREDICTIONS, other)})"
        return (
            f"  ({side(m.COVERAGE, flagged)} / {side(m.COVERAGE, other)} < 1 / {_COVERAGE_SKEW}\n"
            f"    and {labelled}\n"
            f"      * ignoring (window) group_left () {traffic} >= {_LABELS_TO_SHOW_SKEW})"
        )

    # Coverage has no counts to sum, so each replica is judged alone.
    own = f"and ignoring (window, cell) {m.OPERATING_THRESHOLD}"
    return alert(
        "ClassifierLabelCoverageSkewed",
        "warning",
        f"min by ({WINDOW}) (",
        starved("false", "true", "tp|fp"),
        "  or",
        starved("true", "false", "tn|fn"),
        ")",
        # Only unweighted rows have bounds. An audit with weights is skewed on purpose.
        f"and on ({WINDOW}) ({r.RECALL_BOUND} or {r.PRECISION_BOUND})",
        _IN_MAIN_WINDOW,
        UNLESS_PARTIAL,
        lasting="1h",
        summary="Labels for model {model} are not a fair sample.",
        description="In window {window}, one side of the threshold is labelled only {percent} "
        "as often as the other, so recall is biased.",
    )
