"""Where a model's windows end: the time up to which its predictions have their labels."""

from dataclasses import dataclass
from typing import Literal

from monitor.domain.cells import WAITING
from monitor.ledger.outcomes import ASSUMABLE
from monitor.models.model import Model

FEW_PREDICTIONS = 100
FEW_MISSES = 5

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


def settle(model: Model, now: int) -> Settling:
    state, labels, ledger = model.state, model.settings.labels, model.context.ledger
    automatic = labels.delay.fixed is None
    known = state.waits.trusted(now) if automatic else labels.delay.fixed
    source: DelaySource = "horizon" if known is None else "learned" if automatic else "configured"
    delay = max(labels.horizon if known is None else known, labels.assume_negative_after or 0)
    enough = sum(state.predictions) * model.context.partitions >= FEW_PREDICTIONS
    settled = now
    if enough and (automatic or delay):
        expired_through = int(ledger.state.expired_through[model.code])
        due = max(min(state.latest_label, now) - delay, expired_through)
        settled = min(
            now,
            ledger.oldest(model.code, WAITING, due) - 1,
            ledger.oldest(model.code, ASSUMABLE, max(due, state.assumed_through)) - 1,
        )
    provisional = automatic and now - state.first_time < labels.horizon
    too_few_misses = provisional and enough and state.misses < FEW_MISSES
    return Settling(settled, int(delay), source, provisional, too_few_misses)
