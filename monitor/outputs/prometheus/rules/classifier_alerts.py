"""Alerts about a model and the events that it is judged by.

Each reads the monitor's own finding, unless it must be judged on cells summed over replicas.
"""

from collections.abc import Iterator

from monitor.config import Config
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.annotations import fall, floor, place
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


def immediate_alerts() -> Iterator[Rule]:
    def firing(concern: c.Concern) -> str:
        # The last word stands while there is none, as in a restart or a rebalance.
        held = f'last_over_time({r.FINDING}{{kind="{concern.kind}"}}[1h])'
        return f"max without (kind) ({held}) == 1"

    for alarm, summary, subject in (
        ("recall", "Recall of model {model} has dropped.", "Recall"),
        (
            "segment_recall",
            "Recall of model {model} has dropped where {segment} is {value}.",
            "Recall there",
        ),
        ("precision", "Precision of model {model} has dropped.", "Precision"),
        ("flags", "Model {model} is flagging far less than usual{place}.", "The share flagged"),
    ):
        yield alert_on(
            c.DROPS[alarm],
            firing(c.DROPS[alarm]),
            summary=summary,
            description=subject + " fell{fall}.",
            fall=fall(alarm),
            place=place(),
        )
    yield alert_on(
        c.FEED_STALLED,
        f"max by ({MODEL}, flagged) ({m.STALLED}) == 1",
        _while_found(c.FEED_STALLED),
        summary="Labels for model {model} have stopped where flagged is {flagged}.",
        description="They have been silent for far longer than usual, or a part is being lost.",
    )


def alerts_on_totals(config: Config) -> Iterator[Rule]:
    if any(own.alerts.recall_floor for own in config.all_settings):
        yield from _floor()
    yield _ppv_drift()


def lasting_alerts() -> Iterator[Rule]:
    yield alert_on(
        c.RANKING_REVERSED,
        r.MAIN_WINDOW,
        _while_found(c.RANKING_REVERSED),
        summary="Model {model} ranks worse than chance.",
        description="In window {window}, its positives score like negatives and the reverse. "
        "Check positive_scores and labels.positive.",
    )
    yield alert_on(
        c.SCORES_SHIFT,
        _found(c.SCORES_SHIFT),
        UNLESS_PARTIAL,
        summary="The scores of model {model} have shifted.",
        description="It flags far more than usual, or its scores are stuck or have moved far.",
    )
    yield alert_on(
        c.NOT_ARMED,
        f'max by ({MODEL}) (last_over_time({m.FINDING}{{kind="{c.NOT_ARMED.kind}"}}[15m])) == 1',
        summary="The alarm of model {model} is not watching.",
        description="A recall drop would go unseen. The monitor's page says why.",
    )
    yield from _silences()
    yield alert_on(
        c.HORIZON_OUTRUN,
        _found(c.HORIZON_OUTRUN),
        UNLESS_PARTIAL,
        summary="Labels for model {model} are slower than its horizon allows.",
        description="The slowest are being lost. Lengthen labels.horizon.",
    )
    yield alert_on(
        c.COVERAGE_SKEWED,
        f"min by ({WINDOW}) ({m.COVERAGE}) / max by ({WINDOW}) ({m.COVERAGE})",
        _IN_MAIN_WINDOW,
        _while_found(c.COVERAGE_SKEWED),
        summary="Labels for model {model} are not a fair sample.",
        description="In window {window}, one side of the threshold is labelled only {percent} "
        "as often as the other, so recall is withheld.",
    )


def _found(concern: c.Concern, over_replicas: str = "max") -> str:
    return f'{over_replicas} by ({MODEL}) ({m.FINDING}{{kind="{concern.kind}"}}) == 1'


def _while_found(concern: c.Concern, over_replicas: str = "max") -> str:
    """For an alert that takes its labels or its value from another series."""
    return f"and on ({MODEL}) {_found(concern, over_replicas)}\n{UNLESS_PARTIAL}"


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
        _while_found(c.LABELS_STOPPED, "min"),
        summary="Labels for model {model} have stopped.",
        description="Predictions have been coming for {duration} with no label. "
        "A recall drop would go unseen.",
    )
    yield alert_on(
        c.PREDICTIONS_STOPPED,
        lasted(c.PREDICTIONS_STOPPED),
        _while_found(c.PREDICTIONS_STOPPED, "min"),
        summary="Predictions from model {model} have stopped.",
        description="The monitor has taken none for {duration}.",
    )
