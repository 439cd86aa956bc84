"""The label delay, and where a model's windows end because of it."""

from dataclasses import dataclass
from typing import Literal

from monitor.clock import MINUTE
from monitor.domain.cells import FN, LABELLED, WAITING
from monitor.ledger.outcomes import ASSUMABLE
from monitor.models.labels.labelling import Labelling
from monitor.models.model import Model
from monitor.models.state import FEW_LABELS

# The delay is the wait within which this share of each cell's labels has come.
SHARE_WITHIN_DELAY = 0.95
FEW_PREDICTIONS = 100

_NEGLIGIBLE = 5 * MINUTE
_NEAR_THE_HORIZON = 0.68
# A learned delay is trusted once one this many times as long could have been seen.
_TRUSTED_AFTER = 1.75
# A delay that is set gives way to a learned one that is this many times as long.
_OVERRULED_BY = 1.5

# The horizon stands in for a delay that is not yet trusted.
DelaySource = Literal["configured", "learned", "horizon"]


@dataclass(frozen=True)
class Settling:
    time: int
    delay: int
    delay_source: DelaySource
    # With a delay that is learned, labels slower than any seen so far may still come.
    provisional: bool = False
    too_few_misses: bool = False
    outruns_horizon: bool = False
    # What the labels so far show, whether or not it is trusted.
    learned: int | None = None
    # While no prediction is as old as the delay, or that is not trusted: when that may change.
    first_due: int | None = None
    # Whether the misses have no times, so that only a setting can say how long they take.
    needs_setting: bool = False


def learned_delay(labelling: Labelling, longest_wait: int) -> int | None:
    """The slowest cell's, or None while no label's wait is known."""
    triangle = labelling.triangle
    ages = [triangle.age_at(cell, SHARE_WITHIN_DELAY) for cell in LABELLED if triangle.timed[cell]]
    if not ages:
        return None
    delay = min(int(max(ages) * labelling.step), longest_wait)
    return delay if delay >= _NEGLIGIBLE else 0


def settle(model: Model, now: int) -> Settling:
    state, labels, ledger = model.state, model.settings.labels, model.context.ledger
    if model.context.untimed_rows:
        # Rows have no age, so none is unsettled.
        return Settling(now, 0, "configured")
    labelling, expired_through = model.labelling(now), model.expired_through
    horizon = min(int(labels.horizon), max(now - expired_through, labels.shortest_horizon))
    learned, stated = learned_delay(labelling, state.longest_wait), labels.delay.fixed
    watched_since = max(labelling.began, labelling.loaded_through)
    taught_since = max(watched_since, labelling.taught_since)
    # Between nightly batches nothing can be seen, so the time watched ends at the latest label.
    is_trusted = not learned or labelling.taught_through - taught_since > _TRUSTED_AFTER * learned
    if stated is None and not model.context.live and not (is_trusted and learned is not None):
        # No more labels will come to teach the delay, and this setting says how slow they can be.
        stated = labels.assume_negative_after
    source: DelaySource
    if stated is not None and (not stated or (learned or 0) <= _OVERRULED_BY * stated):
        source, delay = "configured", int(stated)
    elif learned is not None and is_trusted:
        source, delay = "learned", learned
    else:
        source, delay = "horizon", horizon
    delay = max(delay, labels.assume_negative_after or 0)
    has_enough = sum(state.predictions) * model.context.partitions >= FEW_PREDICTIONS
    is_learned, settled = source != "configured", now
    if waits := has_enough and (is_learned or delay):
        delivered = min(state.latest_label, now, labelling.paused_since)
        if labelling.stalled:
            delivered = max(delivered, now - labels.shortest_horizon)
        due = max(delivered - delay, expired_through)
        settled = min(
            now,
            ledger.oldest(model.code, WAITING, due) - 1,
            ledger.oldest(model.code, ASSUMABLE, max(due, state.assumed_through)) - 1,
        )
    is_young = now - watched_since < labels.shortest_horizon
    provisional = is_learned and (is_young or source == "horizon")
    # A setting that says how slow misses can be leaves only one to show that their feed is there.
    if provisional or (is_learned and labels.assume_negative_after is None):
        is_relearned = labelling.gaps or labelling.taught_since > labelling.began
        taught = labelling.triangle.timed[FN] if is_relearned else labelling.timed_misses
        too_few_misses = taught < FEW_LABELS
    else:
        too_few_misses = not labelling.entries.total(FN)
    first_due = labelling.began + delay
    if source == "horizon":
        first_due = taught_since + int(_TRUSTED_AFTER * (learned or 0))
    return Settling(
        settled,
        int(delay),
        source,
        provisional,
        bool(waits and too_few_misses),
        bool(
            has_enough
            and model.context.live
            and (learned or 0) > max(_NEAR_THE_HORIZON * horizon, stated or 0)
            and now - watched_since > SHARE_WITHIN_DELAY * horizon
        ),
        learned,
        first_due if first_due > now else None,
        is_learned and 2 * labelling.timed_misses < labelling.entries.total(FN),
    )


def baseline_period(model: Model, now: int) -> int:
    """From its first row. Strays that came before the real traffic do not use the period up."""
    period, first = int(model.settings.baseline.period), model.state.baseline.first
    if model.context.untimed_rows or model.state.baseline.last is not None:
        return 0 if model.context.untimed_rows else period
    wasted = model.labelling(now).began - first
    return period + wasted if wasted > model.state.history.step else period
