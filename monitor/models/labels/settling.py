"""Where a model's windows end: the time up to which its predictions have their labels."""

from dataclasses import dataclass
from typing import Literal, cast

from monitor.domain.cells import WAITING
from monitor.ledger.outcomes import ASSUMABLE
from monitor.models.labels.delay import outruns
from monitor.models.model import Model
from monitor.models.state import FEW_LABELS

FEW_PREDICTIONS = 100

# The horizon stands in for a delay that is not yet trusted.
DelaySource = Literal["configured", "learned", "horizon"]


@dataclass(frozen=True)
class Settling:
    time: int
    delay: int
    delay_source: DelaySource
    # With an automatic delay, labels slower than any seen so far may still come.
    provisional: bool
    too_few_misses: bool
    outruns_horizon: bool = False


def settle(model: Model, now: int) -> Settling:
    state, labels, ledger = model.state, model.settings.labels, model.context.ledger
    if model.context.untimed_rows:
        # Rows have no age, so none is unsettled.
        return Settling(now, 0, "configured", provisional=False, too_few_misses=False)
    labelling, automatic = model.labelling(now), labels.delay.fixed is None
    learned, known = labelling.learned_delay, cast(int | None, labels.delay.fixed)
    # A learned delay is trusted once one twice as long could have been seen. Between nightly
    # batches nothing can be seen, so the time watched ends at the latest label.
    watched_since = max(labelling.began, labelling.loaded_through)
    if automatic and (not learned or min(state.latest_label, now) - watched_since > 2 * learned):
        known = learned
    if known is None and labels.assume_negative_after and not model.context.live:
        # No more labels will come to teach the delay, and the settings say how slow they can be.
        known, automatic = labels.assume_negative_after, False
    source: DelaySource = "horizon" if known is None else "learned" if automatic else "configured"
    delay = max(labels.horizon if known is None else known, labels.assume_negative_after or 0)
    enough = sum(state.predictions) * model.context.partitions >= FEW_PREDICTIONS
    settled = now
    if enough and (automatic or delay):
        expired_through = int(ledger.state.expired_through[model.code])
        due = max(min(labelling.delivered_through, now) - delay, expired_through)
        settled = min(
            now,
            ledger.oldest(model.code, WAITING, due) - 1,
            ledger.oldest(model.code, ASSUMABLE, max(due, state.assumed_through)) - 1,
        )
    provisional = automatic and now - watched_since < labels.horizon
    # Misses may be slower than the horizon itself, unless the settings say how slow they can be.
    is_open_ended = provisional or (automatic and labels.assume_negative_after is None)
    too_few_misses = enough and is_open_ended and labelling.timed_misses < FEW_LABELS
    is_outrun = (
        enough
        and model.context.live
        and (learned or 0) > (labels.delay.fixed or 0)
        and outruns(labelling.entries, state.history.step, labels.horizon, learned or 0, now)
    )
    return Settling(settled, int(delay), source, provisional, too_few_misses, is_outrun)


def baseline_period(model: Model, now: int) -> int:
    """From its first row. Strays that came before the real traffic do not use the period up."""
    period, first = int(model.settings.baseline.period), model.state.baseline.first
    if model.context.untimed_rows or model.state.baseline.last is not None:
        return 0 if model.context.untimed_rows else period
    wasted = model.labelling(now).began - first
    return period + wasted if wasted > model.state.history.step else period
