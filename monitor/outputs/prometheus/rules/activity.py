"""Recording rules that note when predictions and labels were last seen to arrive.

Each reads its own previous value, so a silence of days costs no query over days. They go by
Prometheus's clock, because the labels in a nightly batch are already old when they arrive.
"""

from collections.abc import Iterator

from monitor.clock import DAY, SECOND
from monitor.config import Config, ModelSettings
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.promql import MODEL, Rule, per_model, record
from monitor.report.concerns import prediction_silence


def activity_records(config: Config) -> Iterator[Rule]:
    yield record(r.PREDICTIONS, f"sum by ({MODEL}) ({m.PREDICTIONS})")
    yield record(r.LAST_LABEL, f"max by ({MODEL}) ({m.LAST_LABEL})")
    predicted = f"({r.PREDICTIONS} unless {r.PREDICTIONS} <= {_before(r.PREDICTIONS)})"
    labelled = f"({r.LAST_LABEL} unless {r.LAST_LABEL} <= {_before(r.LAST_LABEL, 'max')})"

    def outlives_the_model(models: str, own: ModelSettings) -> str:
        # A silent model leaves /metrics when its windows empty, maybe before the alert is due.
        return f"{_before(models)} > time() - {(prediction_silence(own) + DAY) // SECOND}"

    yield record(
        r.LAST_PREDICTION,
        f"time() + 0 * {predicted}",
        f"or ({_before(r.LAST_PREDICTION)} and {r.PREDICTIONS})",
        f"or {per_model(config, r.LAST_PREDICTION, outlives_the_model)}",
    )
    # The time of the first prediction since the latest label, or 0 if there has been none.
    yield record(
        r.WAITING_SINCE,
        f"0 * {labelled}",
        f"or ({_before(r.WAITING_SINCE)} > 0 and {r.LAST_PREDICTION})",
        f"or time() + 0 * {predicted}",
        f"or 0 * {r.PREDICTIONS}",
    )


def _before(series: str, which: str = "last") -> str:
    """A series as it was before this evaluation. It survives an hour's gap."""
    return f"{which}_over_time({series}[1h] offset 1ms)"
