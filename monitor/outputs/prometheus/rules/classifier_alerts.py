"""Alerts about a model and the events that it is judged by."""

from collections.abc import Iterator

from monitor.config import Config
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.annotations import fall, floor
from monitor.outputs.prometheus.rules.promql import (
    MODEL,
    POINT,
    WINDOW,
    Rule,
    alert_on,
)
from monitor.outputs.prometheus.rules.totals import UNLESS_PARTIAL
from monitor.report import concerns as c

_IN_MAIN_WINDOW = f"and on ({WINDOW}) {r.MAIN_WINDOW}"
_AT_OPERATING_THRESHOLD = f"and on ({MODEL}, threshold) {r.OPERATING_THRESHOLD}"


def classifier_alerts(config: Config) -> Iterator[Rule]:
    yield from _alarms()
    if any(own.alerts.recall_floor for own in config.all_settings):
        yield from _floor()
    yield _ranking()
    yield _ppv_drift()
    yield from _silences()
    yield from _feeds()
    yield _coverage()


def _alarms() -> Iterator[Rule]:
    def firing(alarm: str) -> str:
        # The last word stands while there is none, as in a restart or a rebalance.
        return f"last_over_time({alarm}[1h]) == 1"

    yield alert_on(
        c.RECALL_DROP,
        firing(r.ALARM),
        summary="Recall of model {model} has dropped.",
        description="Recall fell{fall}.",
        fall=fall("recall"),
    )
    yield alert_on(
        c.SEGMENT_RECALL_DROP,
        firing(r.SEGMENT_ALARM),
        summary="Recall of model {model} has dropped where {segment} is {value}.",
        description="Recall there fell{fall}.",
        fall=fall("segment_recall"),
    )
    yield alert_on(
        c.PRECISION_DROP,
        firing(r.PRECISION_ALARM),
        summary="Precision of model {model} has dropped.",
        description="Precision fell{fall}.",
        fall=fall("precision"),
    )
    yield alert_on(
        c.NOT_ARMED,
        f'max by ({MODEL}) (last_over_time({m.FINDING}{{kind="{c.NOT_ARMED.kind}"}}[15m])) == 1',
        summary="The alarm of model {model} is not watching.",
        description="A recall drop would go unseen. The monitor's page says why.",
    )


def _feeds() -> Iterator[Rule]:
    yield alert_on(
        c.FEED_STALLED,
        f"max by ({MODEL}, flagged) ({m.STALLED}) == 1",
        UNLESS_PARTIAL,
        summary="Labels for model {model} have stopped where flagged is {flagged}.",
        description="They have been silent for far longer than usual, or a part is being lost.",
    )
    yield alert_on(
        c.HORIZON_OUTRUN,
        f"max by ({MODEL}) ({m.OUTRUN}) == 1",
        UNLESS_PARTIAL,
        summary="Labels for model {model} are slower than its horizon allows.",
        description="The slowest are being lost. Lengthen labels.horizon.",
    )


def _floor() -> Iterator[Rule]:
    under_floor = f"< on ({MODEL}) group_left () {r.FLOOR}"
    surely = f'on ({POINT}) {r.RECALL_BOUND}{{bound="upper"}} {under_floor}'
    yield alert_on(
        c.BELOW_FLOOR,
        f"{r.RECALL} and {surely}",
        UNLESS_PARTIAL,
        summary="Recall of model {model} is under its floor.",
        description="In window {window}, recall is {percent}, under the floor{floor}.",
        floor=floor(),
    )
    yield alert_on(
        c.WEIGHTED_BELOW_FLOOR,
        f"{r.RECALL} {under_floor} {_AT_OPERATING_THRESHOLD}",
        f"and on ({WINDOW}) {m.WEIGHTED} == 1",
        f"unless {surely}",
        _IN_MAIN_WINDOW,
        UNLESS_PARTIAL,
        summary="Recall of model {model} may be under its floor.",
        description="In window {window}, recall is {percent}, under the floor{floor}. With "
        "weights, that may be chance.",
        floor=floor(),
    )


def _ranking() -> Rule:
    return alert_on(
        c.RANKING_REVERSED,
        f"max by ({WINDOW}) ({m.RANKING_REVERSED}) == 1",
        _IN_MAIN_WINDOW,
        UNLESS_PARTIAL,
        summary="Model {model} ranks worse than chance.",
        description="In window {window}, its positives score like negatives and the reverse. "
        "Check positive_scores and labels.positive.",
    )


def _ppv_drift() -> Rule:
    # Precision also moves with prevalence, as on a quiet weekend, and that is no fault.
    part = f'sum without (cause) ({r.PPV_DRIFT_PART}{{cause="classifier"}})'
    at_best = f'{r.PRECISION_BOUND}{{bound="upper"}} - on ({POINT}) {r.PRECISION} + {part}'
    return alert_on(
        c.PPV_DRIFT,
        f"{part} and {at_best} < -{c.PPV_FALL}",
        _AT_OPERATING_THRESHOLD,
        _IN_MAIN_WINDOW,
        UNLESS_PARTIAL,
        summary="Precision of model {model} has fallen from its baseline.",
        description="In window {window}, its own error rates have moved precision by {percent}.",
    )


def _silences() -> Iterator[Rule]:
    def lasted(concern: c.Concern) -> str:
        return f'min by ({MODEL}) ({m.SILENCE}{{kind="{concern.kind}"}})'

    yield alert_on(
        c.LABELS_STOPPED,
        lasted(c.LABELS_STOPPED),
        f"and {_on_every_replica(c.LABELS_STOPPED)}",
        UNLESS_PARTIAL,
        summary="Labels for model {model} have stopped.",
        description="Predictions have been coming for {duration} with no label. "
        "A recall drop would go unseen.",
    )
    yield alert_on(
        c.PREDICTIONS_STOPPED,
        lasted(c.PREDICTIONS_STOPPED),
        f"and {_on_every_replica(c.PREDICTIONS_STOPPED)}",
        UNLESS_PARTIAL,
        summary="Predictions from model {model} have stopped.",
        description="The monitor has taken none for {duration}.",
    )


def _coverage() -> Rule:
    return alert_on(
        c.COVERAGE_SKEWED,
        f"min by ({WINDOW}) ({m.COVERAGE}) / max by ({WINDOW}) ({m.COVERAGE})",
        f'and on ({MODEL}) {m.FINDING}{{kind="{c.COVERAGE_SKEWED.kind}"}} == 1',
        _IN_MAIN_WINDOW,
        UNLESS_PARTIAL,
        summary="Labels for model {model} are not a fair sample.",
        description="In window {window}, one side of the threshold is labelled only {percent} "
        "as often as the other, so recall is withheld.",
    )


def _on_every_replica(concern: c.Concern) -> str:
    return f'min by ({MODEL}) ({m.FINDING}{{kind="{concern.kind}"}}) == 1'
