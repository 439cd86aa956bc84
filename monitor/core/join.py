"""Works out what a batch of events would do to the ledger, without changing anything.

Events that share an id form a group, numbered by the position of the group's first event.
"""

from dataclasses import dataclass, field

import numpy as np

from monitor.core import words
from monitor.core.arrays import Array, first_seen, run_ends, run_starts
from monitor.core.delta import Changes, Delta
from monitor.core.events import NO_LABEL, NO_TIME, UNIT_WEIGHT, Events
from monitor.core.ledger import Ledger
from monitor.core.names import FIRST_NAME, LONE_LABEL, POOLED, Names
from monitor.core.rows import EXTRA_WEIGHT, SEGMENT, checksum

_LONGEST_KEPT_ID = 1000
_TIME_BITS = 42


@dataclass(frozen=True)
class Rules:
    """What the join needs from the configuration. Arrays go by model code."""

    threshold: Array
    assumes_negative: Array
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
    word: Array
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
        self._time = np.where(events.time == NO_TIME, now, events.time)
        self._group = first_seen(events.key)
        leaders = (self._group == np.arange(len(events))).nonzero()[0]
        found, rows, models = ledger.find_tracked(events.key.take(leaders))
        self._held = _Members(
            leaders.take(found),
            rows,
            models,
            ledger.rows["word"].take(rows),
            ledger.rows["time"].take(rows),
        )

    def plan_predictions(self, models: Array, score: Array) -> Plan:
        held, rows = self._held, self._ledger.rows
        slots = np.concatenate([held.group << 16 | held.model, self._group << 16 | models])
        standing = first_seen(slots)[len(held.row) :]
        is_new = standing == np.arange(len(held.row), len(slots))
        new = self._admit(is_new.nonzero()[0], is_new)
        scores = np.concatenate([rows["score"].take(held.row), score])
        differs = scores.take(standing) != score
        differs[self._plan.refused] = False
        self._plan.conflicts = differs.nonzero()[0]
        repeats = len(score) - len(new) - len(self._plan.refused)
        conflicts = len(self._plan.conflicts)
        self._count("prediction", accepted=len(new), duplicate=repeats - conflicts)
        self._count("prediction", conflict=conflicts)

        added = self._add_predictions(new, models.take(new), score.take(new))
        predicted = np.zeros(len(score), bool)
        predicted[added.group] = True
        self._plan.delta.claimed = held.row[(held.model == LONE_LABEL) & predicted[held.group]]
        self._label(held + added)
        return self._plan

    def plan_labels(self) -> Plan:
        known = np.zeros(len(self._events), bool)
        known[self._held.group] = True
        lone = ~known.take(self._group) & (self._events.label != NO_LABEL)
        new = self._admit(np.unique(self._group[lone]), lone)
        # The label itself is written by the same step as any other.
        word = words.pack(self._plan.delta.now, np.full(len(new), words.UNWEIGHTED))
        # While history is replayed, a label can be read long before the clock reaches it.
        arrival = np.maximum(self._time.take(new), self._plan.delta.now)
        self._label(self._held + self._add(new, np.full(len(new), LONE_LABEL), word, arrival))
        return self._plan

    def _admit(self, new: Array, needs_row: Array) -> Array:
        """All the new rows or none, so that a refused request can safely be sent again."""
        if len(new) <= max(self._rules.room, 0):
            return new
        self._plan.refused = np.flatnonzero(np.isin(self._group, self._group[needs_row]))
        return new[:0]

    def _add(self, new: Array, models: Array, word: Array, time: Array) -> _Members:
        if len(new):
            self._plan.delta.new_rows.update(
                key=self._events.key.take(new), time=time, word=word, model=models.astype(np.uint16)
            )
        addresses = self._ledger.rows.next_addresses(len(new))
        return _Members(self._group.take(new), addresses, models, word, time)

    def _add_predictions(self, new: Array, models: Array, score: Array) -> _Members:
        events, delta = self._events, self._plan.delta
        state = words.WAITING + self._rules.assumes_negative.take(models).astype(np.uint8)
        if len(new):
            delta.new_rows["score"] = score
            if events.weight is not None and ((weight := events.weight[new]) != UNIT_WEIGHT).any():
                delta.new_rows[EXTRA_WEIGHT] = weight - UNIT_WEIGHT
                state[weight == 0] = words.UNWEIGHTED
            for name, column in events.segments.items():
                values = self._ledger.state.values.get(name) or Names()
                codes, added = values.propose(column.take(new), self._rules.segment_values)
                delta.new_rows[SEGMENT + name], delta.new_values[name] = codes, added
                self._count("pooled", **{name: int(np.count_nonzero(codes == POOLED))})
        return self._add(new, models, words.pack(delta.now, state), self._time.take(new))

    def _label(self, members: _Members) -> None:
        """Bring every member up to its group's label, noting each change of state on the way."""
        standing = np.full(len(self._events), words.NO_WORD)
        labelled = (words.state_of(members.word) <= words.POSITIVE).nonzero()[0]
        given = self._events.label != NO_LABEL
        given[self._plan.refused] = False
        if not len(labelled) and not given.any():
            return
        standing[members.group.take(labelled)] = members.word.take(labelled)
        final = standing.copy()
        group, word, before = self._decide(given.nonzero()[0], standing, final)

        # A prediction that arrives after its label first takes the label as it stood.
        inherited = standing.take(members.group)
        heirs = ((inherited != words.NO_WORD) & (inherited != members.word)).nonzero()[0]
        member, step = _pair_up(members.group, group, len(standing))
        who = np.concatenate([heirs, member])
        word = np.concatenate([inherited.take(heirs), word.take(step)])
        before = np.concatenate([np.full(len(heirs), words.WAITING, np.uint8), before.take(step)])
        counted = self._counts_in_cells(members).take(who)
        if not counted.all():
            who, word, before = who[counted], word[counted], before[counted]
        self._record_changes(members, who, word, before)

        written = members.word.copy()
        written[who] = word
        wanted = final.take(members.group)
        wanted = np.where(wanted == words.NO_WORD, members.word, wanted)
        self._plan.delta.word_checksum_change = checksum(wanted - members.word)
        quiet = (wanted != written).nonzero()[0]
        self._plan.delta.quiet_rows = members.row.take(quiet)
        self._plan.delta.quiet_words = wanted.take(quiet)

    def _decide(self, given: Array, standing: Array, final: Array) -> tuple[Array, Array, Array]:
        """The labels that change a group's truth, in order. Leaves each last word in `final`."""
        group = self._group.take(given)
        if (group[1:] < group[:-1]).any():
            order = np.argsort(group, kind="stable")
            given, group = given.take(order), group.take(order)
        time, label = self._time.take(given), self._events.label.take(given)
        word = words.pack(time, label, self._events.time.take(given) != NO_TIME)
        previous = standing.take(group)

        # The latest time decides, and on a tie the later arrival.
        rank = group.astype(np.uint64) << _TIME_BITS | time.astype(np.uint64)
        decides = (rank == np.maximum.accumulate(rank)) & (time >= words.time_of(previous))
        stale_group, stale_label = group[~decides], label[~decides]
        if len(stale_group):
            group, word, previous = group[decides], word[decides], previous[decides]
        last = run_ends(group).nonzero()[0]
        final[group.take(last)] = word.take(last)

        before = words.state_of(np.where(run_starts(group), previous, np.roll(word, 1)))
        changed = (before != words.state_of(word)).nonzero()[0]
        first = int(np.count_nonzero(before == words.WAITING))
        overruled = int((words.state_of(final[stale_group]) != stale_label).sum())
        self._count("label", accepted=first, corrected=len(changed) - first, conflict=overruled)
        self._count("label", duplicate=len(given) - len(changed) - overruled)
        return group.take(changed), word.take(changed), before.take(changed)

    def _counts_in_cells(self, members: _Members) -> Array:
        counted = (members.model >= FIRST_NAME) & (words.state_of(members.word) != words.UNWEIGHTED)
        if EXTRA_WEIGHT in self._ledger.rows:
            held = self._held.row
            counted[: len(held)] &= self._ledger.rows[EXTRA_WEIGHT].take(held) != -UNIT_WEIGHT
        return np.asarray(counted)

    def _record_changes(self, members: _Members, who: Array, word: Array, before: Array) -> None:
        own_word = members.word.take(who)
        is_first = before == words.WAITING
        from_arrival = is_first & ~words.is_timed(word)
        began = np.where(from_arrival, words.time_of(own_word), members.time.take(who))
        self._plan.delta.changes = Changes(
            members.row.take(who).astype(np.int32),
            np.where(is_first, words.state_of(own_word), before),
            word,
            np.maximum(words.time_of(word) - began, 0),
        )
        self._record_misses(members, who[words.state_of(word) == words.POSITIVE])

    def _record_misses(self, members: _Members, positives: Array) -> None:
        """Only now is a miss's id at hand as text: the ledger keeps its hash."""
        delta, held = self._plan.delta, len(self._held.row)
        is_held = positives < held
        score = np.empty(len(positives))
        score[is_held] = self._ledger.rows["score"].take(members.row[positives[is_held]])
        if not is_held.all():
            score[~is_held] = delta.new_rows["score"][positives[~is_held] - held]
        misses = positives[score < self._rules.threshold.take(members.model.take(positives))]
        misses = misses[np.argsort(members.group.take(misses), kind="stable")]
        delta.miss_rows = members.row.take(misses)
        ids = self._events.ids
        delta.miss_ids = [
            str(ids[n])[:_LONGEST_KEPT_ID] for n in members.group.take(misses).tolist()
        ]

    def _count(self, family: str, **amounts: int) -> None:
        self._plan.delta.counts.update({f"{family}/{k}": n for k, n in amounts.items() if n})


def _pair_up(member_group: Array, step_group: Array, groups: int) -> tuple[Array, Array]:
    """Each member with each step of its group, given steps that are sorted by group."""
    steps = np.bincount(step_group, minlength=groups)
    count = steps.take(member_group)
    member = np.repeat(np.arange(len(count)), count)
    offset = steps.cumsum().take(member_group) - count.cumsum()
    return member, offset.take(member) + np.arange(len(member))
