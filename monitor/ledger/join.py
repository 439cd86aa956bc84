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
    select,
    spread,
)
from monitor.domain.cells import POSITIVE, WAITING, is_flagged
from monitor.domain.events import EVERY_MODEL, NO_LABEL, NO_TIME, RETRACTION, UNIT_WEIGHT, Events
from monitor.ledger import outcomes
from monitor.ledger.codes import FIRST_NAME, LONE_LABEL, POOLED, Codebook
from monitor.ledger.deciding import Decision, decide, pair_up
from monitor.ledger.delta import UNKNOWN_WAIT, Changes, Delta
from monitor.ledger.ledger import Ledger
from monitor.ledger.repeats import SCORE, Differences, Repeats
from monitor.ledger.rows import AMOUNT, EXTRA_WEIGHT, SEGMENT, checksum
from monitor.ledger.served import changes_of

_LONGEST_KEPT_ID = 1000
# A label that comes within this of its old prediction was loaded together with it.
_LOADING, _NO_WAIT = HOUR, 5 * MINUTE


@dataclass(frozen=True)
class Rules:
    """What the join needs from the configuration. Arrays go by model code."""

    # NaN where each row brings its own.
    threshold: Array
    flags_low: Array
    scope: Array
    assumes_negative: Array
    # When the model's first prediction arrived.
    watched_since: Array
    horizon: Array
    room: int
    segment_values: int
    # How long a segment value keeps its place without a row.
    idle_after: int

    def flags(self, models: Array, score: Array, own_threshold: Array | None) -> Array:
        threshold = spread(self.threshold, models)
        if own_threshold is not None:
            threshold = np.where(np.isnan(threshold), own_threshold, threshold)
        return is_flagged(score, threshold, spread(self.flags_low, models))


@dataclass
class Plan:
    delta: Delta
    # Positions of the events that needed a row when there was no room.
    refused: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    differences: Differences = field(default_factory=dict)
    # Positions of those that differ in score, or bring no label. If any do, nothing is planned.
    conflicts: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    # Positions of the labels that lost to another with a later time.
    overruled: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    # Positions of the labels that contradict another with no time to decide, and their rows.
    contested: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    contested_addresses: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    # Where a label changed some row's truth. None if no event has one.
    is_news: Array | None = None
    has_joined: bool = False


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
    def __init__(
        self, ledger: Ledger, events: Events, now: int, rules: Rules, arrival: Array | None = None
    ) -> None:
        """With an `arrival`, an event meets no row whose horizon had passed by then."""
        self._arrival = arrival
        self._ledger, self._events, self._rules = ledger, events, rules
        self._plan = Plan(Delta(now))
        is_timed = events.time != NO_TIME
        # A label that a prediction carries has that prediction's time, and none of its own.
        self._has_label_time = is_timed & (events.score is None)
        # Not copy(): an unpickled array's dtype takes ufunc.at down its slow path.
        self._time = events.time.astype(np.int64)
        self._time[~is_timed] = now
        self._key = keys_in(ledger, events)
        self._group = first_seen(self._key)
        leaders = select(self._group == np.arange(len(events)))
        found, rows, models, times = ledger.find_tracked(self._key[leaders])
        group = self._group[leaders].take(found)
        if arrival is not None:
            live = select(arrival.take(group) < times + spread(rules.horizon, models))
            group, rows, models, times = group[live], rows[live], models[live], times[live]
        self._held = _Members(group, rows, models, ledger.rows["outcome"].take(rows), times)

    def plan_predictions(self, models: Array, score: Array) -> Plan:
        held = self._held
        slots = np.concatenate([held.group << 16 | held.model, self._group << 16 | models])
        standing = first_seen(slots)[len(held.row) :]
        is_new = standing == np.arange(len(held.row), len(slots))
        if not is_new.all():
            self._note_differences(standing, models, score)
            if len(self._plan.conflicts):
                return self._plan
        new = select(is_new) if self._has_room(int(np.count_nonzero(is_new)), is_new) else NONE
        added = self._add_predictions(new, models[new], score[new])
        repeats = len(score) - len(added.row) - len(self._plan.refused)
        self._count("prediction", accepted=len(added.row), duplicate=repeats)
        members = held + added
        self._label(members, self._inherit(members))
        return self._plan

    def plan_labels(self) -> Plan:
        members, scope = self._held, self._events.scope
        # Labels share a slot if they have the same id and scope. Each slot needs a row to go to.
        slot, has_row = self._group, np.zeros(len(self._events), bool)
        is_shared_lone = (members.model < FIRST_NAME) & (self._lone_scope(members) == EVERY_MODEL)
        has_row[members.group[select((members.model >= FIRST_NAME) | is_shared_lone)]] = True
        has_row = has_row.take(slot)
        if scope is not None:
            slot = first_seen(slot << 32 | first_seen(scope))
            who, which = pair_up(members.group, self._group, len(slot))
            has_row &= scope == EVERY_MODEL
            has_row[which[self._scope(members).take(who) == scope.take(which)]] = True
        lone = ~has_row & (self._events.label != NO_LABEL)
        new = lone.nonzero()[0]
        new = new[first_seen(slot[new]) == np.arange(len(new))]
        # A row that is added for a label takes no label that came before it.
        since = np.zeros(len(members.row), np.intp)
        if len(new) and self._has_room(len(new), lone):
            since = np.concatenate([since, new])
            # The label itself is written by the same step as any other.
            outcome = outcomes.pack(self._plan.delta.now, np.full(len(new), outcomes.UNWEIGHTED))
            # While history is replayed, a label can be read long before the clock reaches it.
            came = self._plan.delta.now if self._arrival is None else self._arrival[new]
            arrival = np.maximum(self._time[new], np.maximum(came, self._plan.delta.now))
            members += self._add(new, np.full(len(new), LONE_LABEL), outcome, arrival)
            if scope is not None:
                self._plan.delta.new_rows["score"] = scope[new]
        self._label(members, _labels_of(members), since)
        return self._plan

    def _note_differences(self, standing: Array, models: Array, score: Array) -> None:
        events, rules, plan = self._events, self._rules, self._plan
        plan.differences = Repeats(self._ledger, events, self._held.row, standing).differences(
            self._time,
            rules.flags(models, score, events.threshold),
            np.isnan(spread(rules.threshold, models)),
            rules.segment_values,
        )
        # With the same score it is the same case, whose label must not be lost.
        is_conflict = np.zeros(len(events), bool)
        for name, differs in plan.differences.items():
            is_conflict |= differs if name == SCORE else differs & (events.label == NO_LABEL)
        plan.conflicts = is_conflict.nonzero()[0]

    def _lone_scope(self, members: _Members) -> Array:
        """A lone label has no score, and keeps its scope in that column. Others get 0 here."""
        scope, held = np.zeros(len(members.row)), len(self._held.row)
        lone = (members.model[:held] < FIRST_NAME).nonzero()[0]
        if len(lone):
            scope[lone] = self._ledger.rows["score"].take(members.row[lone])
        if self._events.score is None and held < len(scope):
            scope[held:] = self._plan.delta.new_rows.get("score", EVERY_MODEL)
        return scope

    def _scope(self, members: _Members) -> Array:
        return np.asarray(spread(self._rules.scope, members.model) + self._lone_scope(members))

    def _inherit(self, members: _Members) -> Array:
        """Each member's label, where a new prediction takes the latest that is held for it."""
        standing, held = _labels_of(members), len(self._held.row)
        givers = (standing != outcomes.NO_OUTCOME).nonzero()[0]
        if not len(givers):
            return standing
        heir, which = pair_up(members.group[held:], members.group[givers], len(self._events))
        heir, giver, scope = heir + held, givers[which], self._scope(members)
        fits = ~outcomes.is_own(standing[giver]) | (scope[giver] == scope[heir])
        heir, giver = heir[fits], giver[fits]
        is_for_heir = (scope[giver] == scope[heir]) | (scope[giver] == EVERY_MODEL)
        is_claimed = is_for_heir & (members.model[giver] == LONE_LABEL)
        self._plan.delta.claimed = np.unique(members.row[giver[is_claimed]])
        # On a tie, the label that names the model is the one to go by.
        order = np.lexsort((standing[giver], outcomes.time_of(standing[giver]), heir))
        latest = order[run_ends(heir[order])]
        standing[heir[latest]] = standing[giver[latest]]
        return standing

    def _has_room(self, count: int, needs_row: Array) -> bool:
        """For all the new rows or none, so that a refused request can safely be sent again."""
        if count > max(self._rules.room, 0):
            self._plan.refused = np.flatnonzero(np.isin(self._group, self._group[needs_row]))
        return not len(self._plan.refused)

    def _add(self, new: Selection, models: Array, outcome: Array, time: Array) -> _Members:
        if len(outcome):
            self._plan.delta.new_rows.update(
                key=self._key[new],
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
            own = None if events.threshold is None else events.threshold[new]
            delta.new_rows.update(score=score, flagged=self._rules.flags(models, score, own))
            if own is not None:
                is_served = np.isnan(spread(self._rules.threshold, models))
                delta.thresholds = changes_of(
                    models[is_served], self._time[new][is_served], own[is_served]
                )
            if events.amount is not None:
                amount = events.amount[new]
                delta.new_rows[AMOUNT] = np.nan_to_num(np.where(amount == 0, -0.0, amount))
            if events.weight is not None and ((weight := events.weight[new]) != UNIT_WEIGHT).any():
                delta.new_rows[EXTRA_WEIGHT] = weight - UNIT_WEIGHT
                state[weight == 0] = outcomes.UNWEIGHTED
            # By the rows' own times, so that history is taken as if it had been lived.
            idle_through = int(self._time[new].min()) - self._rules.idle_after
            for name, column in events.segments.items():
                values = self._ledger.state.values.get(name) or Codebook()
                codes, added = values.propose(
                    column.take(new), self._rules.segment_values, idle_through
                )
                delta.new_rows[SEGMENT + name], delta.new_values[name] = codes, added
                self._count("pooled", **{name: int(np.count_nonzero(codes == POOLED))})
        return self._add(new, models, outcomes.pack(delta.now, state), self._time[new])

    def _label(self, members: _Members, standing: Array, since: Array | None = None) -> None:
        """Offer every member its group's labels, noting each change of state on the way."""
        events, given = self._events, self._events.label != NO_LABEL
        given[self._plan.refused] = False
        # A prediction that arrives after its label first takes the label as it stood.
        held = len(self._held.row)
        heirs = held + (standing[held:] != outcomes.NO_OUTCOME).nonzero()[0]
        if not len(heirs) and not given.any():
            return
        labels = select(given)
        offered = outcomes.pack(
            self._time[labels], events.label[labels], self._has_label_time[labels]
        )
        who, which = pair_up(members.group, self._group[labels], len(events))
        if (events.label == RETRACTION).any():
            offered = outcomes.marking_retractions(offered)
        if events.scope is not None:
            scope = events.scope[labels]
            offered, scope = outcomes.as_own(offered, scope != EVERY_MODEL), scope.take(which)
            applies = (scope == EVERY_MODEL) | (scope == self._scope(members).take(who))
            if since is not None:
                applies &= given.nonzero()[0].take(which) >= since.take(who)
            fits = select(applies)
            who, which = who[fits], which[fits]
        if self._arrival is not None:
            ends = members.time + spread(self._rules.horizon, members.model)
            in_time = select(self._arrival[labels].take(which) < ends.take(who))
            who, which = who[in_time], which[in_time]
        self._plan.has_joined = bool((members.model.take(who) >= FIRST_NAME).any())
        decision = decide(standing, offered, who, which)
        self._note_fates(members, given.nonzero()[0], decision)
        who, outcome, before = decision.who, decision.outcome, decision.before
        if len(heirs := heirs[outcomes.state_of(standing[heirs]) != WAITING]):
            who, outcome = np.concatenate([heirs, who]), np.concatenate([standing[heirs], outcome])
            before = np.concatenate([np.full(len(heirs), WAITING, np.uint8), before])
        counted = select(self._counts_in_cells(members).take(who))
        who, outcome, wanted = who[counted], outcome[counted], decision.final
        unlabelled = self._unlabelled_states(members)
        if len(back := outcomes.is_retracted(outcome).nonzero()[0]):
            outcome[back] = outcomes.with_state(outcome[back], unlabelled[who[back]])
        if len(back := outcomes.is_retracted(wanted).nonzero()[0]):
            wanted[back] = outcomes.with_state(wanted[back], unlabelled[back])
        self._record_changes(members, who, outcome, before[counted], unlabelled.take(who))

        written = members.outcome.copy()
        written[who] = outcome
        np.copyto(wanted, members.outcome, where=wanted == outcomes.NO_OUTCOME)
        self._plan.delta.outcome_checksum_change = checksum(wanted - members.outcome)
        uncounted = (wanted != written).nonzero()[0]
        self._plan.delta.uncounted_rows = members.row.take(uncounted)
        self._plan.delta.uncounted_outcomes = wanted.take(uncounted)

    def _note_fates(self, members: _Members, labels: Array, decision: Decision) -> None:
        """`labels` are the positions of the events that were offered."""
        self._count("label", **decision.fates)
        plan = self._plan
        plan.overruled = labels.take(decision.overruled)
        plan.is_news = np.zeros(len(self._events), bool)
        plan.is_news[labels] = decision.is_news
        who, which = decision.contested
        is_prediction = members.model.take(who) >= FIRST_NAME
        plan.contested = labels.take(which[is_prediction])
        plan.contested_addresses = members.row.take(who[is_prediction])

    def _counts_in_cells(self, members: _Members) -> Array:
        counted = (members.model >= FIRST_NAME) & (
            outcomes.state_of(members.outcome) != outcomes.UNWEIGHTED
        )
        held = self._held.row
        counted[: len(held)] &= self._ledger.rows.has_weight(held)
        return np.asarray(counted)

    def _unlabelled_states(self, members: _Members) -> Array:
        """Each member's state while it has no label: now, or after a retraction."""
        state = outcomes.state_of(members.outcome)
        if len(labelled := (state <= POSITIVE).nonzero()[0]):
            waiting = WAITING + self._rules.assumes_negative.take(members.model[labelled])
            counts = self._counts_in_cells(members)[labelled]
            state[labelled] = np.where(counts, waiting, outcomes.UNWEIGHTED)
        return state

    def _record_changes(
        self, members: _Members, who: Array, outcome: Array, before: Array, unlabelled: Array
    ) -> None:
        own_outcome, now = members.outcome.take(who), self._plan.delta.now
        is_first, time = before == WAITING, members.time.take(who)
        np.copyto(before, unlabelled, where=is_first)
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
        back = outcomes.is_retracted(outcome).nonzero()[0]
        wait[back] = np.maximum(outcomes.time_of(own_outcome[back]) - time[back], 0)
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


def _labels_of(members: _Members) -> Array:
    is_labelled = outcomes.state_of(members.outcome) <= POSITIVE
    standing = np.where(is_labelled, members.outcome, outcomes.NO_OUTCOME)
    retracted = outcomes.is_retracted(members.outcome).nonzero()[0]
    standing[retracted] = outcomes.with_state(members.outcome[retracted], WAITING)
    return standing


def keys_in(ledger: Ledger, events: Events) -> Array:
    """An id that is held under its exact text keeps that key."""
    if events.exact_key is None:
        return events.key
    respelled = (events.exact_key != events.key).nonzero()[0]
    held = respelled[ledger.find_tracked(events.exact_key[respelled])[0]]
    keys = events.key.copy()
    keys[held] = events.exact_key[held]
    return keys
