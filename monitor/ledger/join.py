"""Works out what a batch of events would do to the ledger, without changing anything.

Events that share an id form a group, numbered by the position of the group's first event.
"""

from dataclasses import dataclass, field

import numpy as np

from monitor.clock import HOUR, MINUTE
from monitor.domain.arrays import (
    NONE,
    Array,
    Selection,
    first_seen,
    run_ends,
    run_starts,
    select,
    spread,
)
from monitor.domain.cells import POSITIVE, WAITING, is_flagged
from monitor.domain.events import NO_LABEL, NO_TIME, UNIT_WEIGHT, Events
from monitor.ledger import outcomes
from monitor.ledger.codes import FIRST_NAME, LONE_LABEL, POOLED, Codebook
from monitor.ledger.delta import UNKNOWN_WAIT, Changes, Delta
from monitor.ledger.ledger import Ledger
from monitor.ledger.rows import EXTRA_WEIGHT, SEGMENT, checksum

_LONGEST_KEPT_ID = 1000
_TIME_BITS = 42
# A label that comes within this of its old prediction was loaded together with it.
_LOADING, _NO_WAIT = HOUR, 5 * MINUTE


@dataclass(frozen=True)
class Rules:
    """What the join needs from the configuration. Arrays go by model code."""

    # NaN where each row brings its own.
    threshold: Array
    assumes_negative: Array
    # When the model's first prediction arrived.
    watched_since: Array
    room: int
    segment_values: int


@dataclass
class Plan:
    delta: Delta
    # Positions of the events that needed a row when there was no room.
    refused: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    # Positions of predictions that repeat an id with another score.
    conflicts: Array = field(default_factory=lambda: np.zeros(0, np.intp))


@dataclass(frozen=True)
class _Members:
    """Ledger rows, held or about to be added, that belong to the batch's groups."""

    group: Array
    row: Array
    model: Array
    outcome: Array
    time: Array

    def __add__(self, other: "_Members") -> "_Members":
        if not len(self.row) or not len(other.row):
            return self if len(self.row) else other
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Members(*map(np.concatenate, pairs))


class Join:
    def __init__(self, ledger: Ledger, events: Events, now: int, rules: Rules) -> None:
        self._ledger, self._events, self._rules = ledger, events, rules
        self._plan = Plan(Delta(now))
        is_timed = events.time != NO_TIME
        # A label that a prediction carries has that prediction's time, and none of its own.
        self._has_label_time = is_timed & (events.score is None)
        # Not copy(): an unpickled array's dtype takes ufunc.at down its slow path.
        self._time = events.time.astype(np.int64)
        self._time[~is_timed] = now
        self._group = first_seen(events.key)
        leaders = select(self._group == np.arange(len(events)))
        found, rows, models, times = ledger.find_tracked(events.key[leaders])
        group = self._group[leaders].take(found)
        self._held = _Members(group, rows, models, ledger.rows["outcome"].take(rows), times)

    def plan_predictions(self, models: Array, score: Array) -> Plan:
        held, rows = self._held, self._ledger.rows
        slots = np.concatenate([held.group << 16 | held.model, self._group << 16 | models])
        standing = first_seen(slots)[len(held.row) :]
        is_new = standing == np.arange(len(held.row), len(slots))
        new = select(is_new) if self._has_room(int(np.count_nonzero(is_new)), is_new) else NONE
        added = self._add_predictions(new, models[new], score[new])
        self._count("prediction", accepted=len(added.row))
        if repeats := len(score) - len(added.row) - len(self._plan.refused):
            differs = np.concatenate([rows["score"].take(held.row), score]).take(standing) != score
            differs[self._plan.refused] = False
            self._plan.conflicts = differs.nonzero()[0]
            conflicts = len(self._plan.conflicts)
            self._count("prediction", duplicate=repeats - conflicts, conflict=conflicts)
        if len(lone := (held.model == LONE_LABEL).nonzero()[0]):
            self._plan.delta.claimed = held.row[lone[np.isin(held.group[lone], added.group)]]
        self._label(held + added)
        return self._plan

    def plan_labels(self) -> Plan:
        members = self._held
        unknown = np.ones(len(self._events), bool)
        unknown[members.group] = False
        lone = unknown.take(self._group) & (self._events.label != NO_LABEL)
        if lone.any() and self._has_room(len(new := np.unique(self._group[lone])), lone):
            # The label itself is written by the same step as any other.
            outcome = outcomes.pack(self._plan.delta.now, np.full(len(new), outcomes.UNWEIGHTED))
            # While history is replayed, a label can be read long before the clock reaches it.
            arrival = np.maximum(self._time[new], self._plan.delta.now)
            members += self._add(new, np.full(len(new), LONE_LABEL), outcome, arrival)
        self._label(members)
        return self._plan

    def _has_room(self, count: int, needs_row: Array) -> bool:
        """For all the new rows or none, so that a refused request can safely be sent again."""
        if count > max(self._rules.room, 0):
            self._plan.refused = np.flatnonzero(np.isin(self._group, self._group[needs_row]))
        return not len(self._plan.refused)

    def _add(self, new: Selection, models: Array, outcome: Array, time: Array) -> _Members:
        if len(outcome):
            self._plan.delta.new_rows.update(
                key=self._events.key[new],
                time=time,
                outcome=outcome,
                model=models.astype(np.uint16),
            )
        addresses = self._ledger.rows.next_addresses(len(outcome))
        return _Members(self._group[new], addresses, models, outcome, time)

    def _add_predictions(self, new: Selection, models: Array, score: Array) -> _Members:
        events, delta = self._events, self._plan.delta
        state = WAITING + spread(self._rules.assumes_negative, models).astype(np.uint8)
        if len(score):
            threshold = spread(self._rules.threshold, models)
            if events.threshold is not None:
                threshold = np.where(np.isnan(threshold), events.threshold[new], threshold)
            delta.new_rows.update(score=score, flagged=is_flagged(score, threshold))
            if events.weight is not None and ((weight := events.weight[new]) != UNIT_WEIGHT).any():
                delta.new_rows[EXTRA_WEIGHT] = weight - UNIT_WEIGHT
                state[weight == 0] = outcomes.UNWEIGHTED
            for name, column in events.segments.items():
                values = self._ledger.state.values.get(name) or Codebook()
                codes, added = values.propose(column.take(new), self._rules.segment_values)
                delta.new_rows[SEGMENT + name], delta.new_values[name] = codes, added
                self._count("pooled", **{name: int(np.count_nonzero(codes == POOLED))})
        return self._add(new, models, outcomes.pack(delta.now, state), self._time[new])

    def _label(self, members: _Members) -> None:
        """Bring every member up to its group's label, noting each change of state on the way."""
        labelled = (outcomes.state_of(members.outcome) <= POSITIVE).nonzero()[0]
        given = self._events.label != NO_LABEL
        given[self._plan.refused] = False
        if not len(labelled) and not given.any():
            return
        standing = np.full(len(self._events), outcomes.NO_OUTCOME)
        standing[members.group.take(labelled)] = members.outcome.take(labelled)
        final = standing.copy()
        group, outcome, before = self._decide(select(given), standing, final)
        who, step = _pair_up(members.group, group, len(standing))
        outcome, before = outcome.take(step), before.take(step)
        if len(labelled):
            # A prediction that arrives after its label first takes the label as it stood.
            inherited = standing.take(members.group)
            heirs = ((inherited != outcomes.NO_OUTCOME) & (inherited != members.outcome)).nonzero()[
                0
            ]
            who, outcome = np.concatenate([heirs, who]), np.concatenate([inherited[heirs], outcome])
            before = np.concatenate([np.full(len(heirs), WAITING, np.uint8), before])
        counted = select(self._counts_in_cells(members).take(who))
        who, outcome = who[counted], outcome[counted]
        self._record_changes(members, who, outcome, before[counted])

        written = members.outcome.copy()
        written[who] = outcome
        wanted = final.take(members.group)
        np.copyto(wanted, members.outcome, where=wanted == outcomes.NO_OUTCOME)
        self._plan.delta.outcome_checksum_change = checksum(wanted - members.outcome)
        uncounted = (wanted != written).nonzero()[0]
        self._plan.delta.uncounted_rows = members.row.take(uncounted)
        self._plan.delta.uncounted_outcomes = wanted.take(uncounted)

    def _decide(
        self, given: Selection, standing: Array, final: Array
    ) -> tuple[Array, Array, Array]:
        """The labels that change a group's truth, in order. Leaves each last outcome in `final`."""
        group, time, label = self._group[given], self._time[given], self._events.label[given]
        outcome, offered = outcomes.pack(time, label, self._has_label_time[given]), len(group)
        if (group[1:] < group[:-1]).any():
            order = np.argsort(group, kind="stable")
            group, time, label, outcome = group[order], time[order], label[order], outcome[order]
        previous = standing.take(group)

        # The latest time decides, and on a tie the later arrival.
        rank = group.view(np.uint64) << _TIME_BITS | time.view(np.uint64)
        is_stale = (rank < np.maximum.accumulate(rank)) | (time < outcomes.time_of(previous))
        stale, decides = is_stale.nonzero()[0], select(~is_stale)
        stale_group, stale_label = group[stale], label[stale]
        group, outcome = group[decides], outcome[decides]
        last = select(run_ends(group))
        final[group[last]] = outcome[last]

        before, after = outcomes.state_of(previous[decides]), outcomes.state_of(outcome)
        following = (~run_starts(group)).nonzero()[0]
        before[following] = after[following - 1]
        changed = select(before != after)
        group, outcome, before = group[changed], outcome[changed], before[changed]
        first = int(np.count_nonzero(before == WAITING))
        overruled = int(np.count_nonzero(outcomes.state_of(final[stale_group]) != stale_label))
        self._count("label", accepted=first, corrected=len(group) - first, conflict=overruled)
        self._count("label", duplicate=offered - len(group) - overruled)
        return group, outcome, before

    def _counts_in_cells(self, members: _Members) -> Array:
        counted = (members.model >= FIRST_NAME) & (
            outcomes.state_of(members.outcome) != outcomes.UNWEIGHTED
        )
        held = self._held.row
        counted[: len(held)] &= self._ledger.rows.has_weight(held)
        return np.asarray(counted)

    def _record_changes(self, members: _Members, who: Array, outcome: Array, before: Array) -> None:
        own_outcome, now = members.outcome.take(who), self._plan.delta.now
        is_first, time = before == WAITING, members.time.take(who)
        np.copyto(before, outcomes.state_of(own_outcome), where=is_first)
        wait = np.maximum(outcomes.time_of(outcome) - time, 0)
        if len(untimed := np.flatnonzero(~outcomes.is_timed(outcome))):
            # Such a label became known on arrival, unless it came with history that was loaded.
            made, arrived = time[untimed], outcomes.time_of(own_outcome[untimed])
            watched_since = spread(self._rules.watched_since, members.model.take(who[untimed]))
            is_loaded = (made < watched_since) & (~is_first[untimed] | (now - arrived < _LOADING))
            waited = np.maximum(now - made, 0)
            wait[untimed] = np.where(
                is_loaded, np.where(waited > _NO_WAIT, UNKNOWN_WAIT, 0), waited
            )
        self._plan.delta.changes = Changes(members.row.take(who), before, outcome, wait)
        self._record_misses(members, who[outcomes.state_of(outcome) == POSITIVE])

    def _record_misses(self, members: _Members, positives: Array) -> None:
        """Only now is a miss's id at hand as text: the ledger keeps its hash."""
        delta, held = self._plan.delta, len(self._held.row)
        is_held = positives < held
        flagged = np.empty(len(positives), bool)
        flagged[is_held] = self._ledger.rows["flagged"].take(members.row[positives[is_held]])
        if not is_held.all():
            flagged[~is_held] = delta.new_rows["flagged"][positives[~is_held] - held]
        misses = positives[~flagged]
        misses = misses[np.argsort(members.group.take(misses), kind="stable")]
        delta.miss_rows = members.row.take(misses)
        ids = map(self._events.id_of, members.group.take(misses).tolist())
        delta.miss_ids = [str(each)[:_LONGEST_KEPT_ID] for each in ids]

    def _count(self, family: str, **amounts: int) -> None:
        self._plan.delta.counts.update({f"{family}/{k}": n for k, n in amounts.items() if n})


def _pair_up(member_group: Array, step_group: Array, groups: int) -> tuple[Array, Array]:
    """Each member with each step of its group, given steps that are sorted by group."""
    steps = np.bincount(step_group, minlength=groups)
    count = steps.take(member_group)
    member = np.repeat(np.arange(len(count)), count)
    offset = steps.cumsum().take(member_group) - count.cumsum()
    return member, offset.take(member) + np.arange(len(member))
