"""Which of the labels that reach a row decide its truth."""

from dataclasses import dataclass

import numpy as np

from monitor.domain.arrays import Array, run_ends, run_starts, select
from monitor.domain.cells import POSITIVE, WAITING
from monitor.ledger import outcomes

# A label that reaches several rows has the latest of these that it has in any.
FATES = ("duplicate", "conflict", "corrected", "accepted")
_CONFLICT, _CORRECTED, _ACCEPTED = range(1, len(FATES))


@dataclass(frozen=True)
class Decision:
    # Each change of a row's truth, in order: the row, its new outcome, and its state before.
    who: Array
    outcome: Array
    before: Array
    # By row.
    final: Array
    # How many labels had each of the fates.
    fates: dict[str, int]
    # The labels that lost to another with a later time.
    overruled: Array
    # By label, whether it changed some row's truth.
    is_news: Array
    # The rows and labels of each contradiction that the labels' own times do not settle.
    contested: tuple[Array, Array]


def decide(standing: Array, offered: Array, who: Array, which: Array) -> Decision:
    """The latest time decides, and on a tie the later arrival.

    Row `who[n]` is offered outcome `offered[which[n]]`, in order of row and then of arrival.
    """
    outcome, previous, final = offered.take(which), standing.take(who), standing.copy()
    time = outcomes.time_of(outcome)
    is_stale = time < outcomes.time_of(previous)
    if not run_starts(who).all():
        rank = who << 32 | np.unique(time, return_inverse=True)[1]
        is_stale |= rank < np.maximum.accumulate(rank)
    stale, decides = is_stale.nonzero()[0], select(~is_stale)
    stale_who, stale_which, stale_outcome = who[stale], which[stale], outcome[stale]
    who, which, outcome = who[decides], which[decides], outcome[decides]
    last = select(run_ends(who))
    final[who[last]] = outcome[last]

    previous, following = previous[decides], (~run_starts(who)).nonzero()[0]
    previous[following] = outcome[following - 1]
    before = outcomes.state_of(previous)
    changed = select(before != outcomes.state_of(outcome))
    who, which, outcome, before = who[changed], which[changed], outcome[changed], before[changed]

    fate = np.zeros(len(offered), np.uint8)
    overruled = outcomes.state_of(final[stale_who]) != outcomes.state_of(stale_outcome)
    fate[stale_which[overruled]] = _CONFLICT
    corrects = (before != WAITING).nonzero()[0]
    fate[which[corrects]] = _CORRECTED
    fate[which[select(before == WAITING)]] = _ACCEPTED
    fates = {name: int(np.count_nonzero(fate == n)) for n, name in enumerate(FATES)}
    lost = (fate == _CONFLICT).nonzero()[0]
    won = corrects[_is_unsettled(outcome[corrects], previous[changed][corrects])]
    yielded = _is_unsettled(final[stale_who], stale_outcome)
    contested = np.append(who[won], stale_who[yielded]), np.append(which[won], stale_which[yielded])
    return Decision(who, outcome, before, final, fates, lost, fate >= _CORRECTED, contested)


def _is_unsettled(winner: Array, loser: Array) -> Array:
    """Where one is positive and one negative, and the winner has no later time of its own."""
    is_later = outcomes.is_timed(winner) & (outcomes.time_of(winner) > outcomes.time_of(loser))
    return np.asarray(
        (outcomes.state_of(winner) + outcomes.state_of(loser) == POSITIVE) & ~is_later
    )


def pair_up(member_group: Array, step_group: Array, groups: int) -> tuple[Array, Array]:
    """Each member with each step of its group, in order of member and then of step."""
    steps = np.bincount(step_group, minlength=groups)
    count = steps.take(member_group)
    member = np.repeat(np.arange(len(count)), count)
    offset = steps.cumsum().take(member_group) - count.cumsum()
    step = offset.take(member) + np.arange(len(member))
    if (step_group[1:] < step_group[:-1]).any():
        step = np.argsort(step_group, kind="stable").take(step)
    return member, step
