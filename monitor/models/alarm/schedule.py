"""Decides when each model's alarms are judged, so that judging never holds ingest up for long."""

import time

from monitor.clock import SECOND, iso_time
from monitor.domain.cells import FN, TP
from monitor.logs import log
from monitor.models.model import Model

# In seconds of processor time: for one turn, and saved up for judging past steps again.
_LONGEST_TURN, _MOST_SAVED = 0.5, 20.0
_SHARE_FOR_PAST_STEPS = 0.02
_TOO_MANY_FOR_NO_MISS = 1000
_WHAT_DROPPED = {
    "recall": "recall",
    "segment_recall": "a segment's recall",
    "precision": "precision",
    "flags": "the share flagged",
}


class Schedule:
    def __init__(self) -> None:
        self._saved, self._saved_at = _MOST_SAVED, 0
        self._spent_on_new = self._spent_on_old = 0.0
        # Whether the last turn ran out before every model had had its new step.
        self.is_behind = False

    def begin_turn(self, now: int) -> None:
        earned = max(now - self._saved_at, 0) / SECOND * _SHARE_FOR_PAST_STEPS
        self._saved, self._saved_at = min(self._saved + earned, _MOST_SAVED), now
        self._spent_on_new = self._spent_on_old = 0.0
        self.is_behind = False

    def judge_if_due(self, model: Model, now: int) -> bool:
        """Returns whether any alarm fired or cleared."""
        is_new = model.alarms.has_new_step(now)
        if not is_new and not (model.alarms.has_old_news and self._saved > 0):
            return False
        if (self._spent_on_new if is_new else self._spent_on_old) > _LONGEST_TURN:
            self.is_behind = True
            return False
        started = time.thread_time()
        changed, spent = judge(model, now), time.thread_time() - started
        if is_new:
            self._spent_on_new += spent
        else:
            self._spent_on_old, self._saved = self._spent_on_old + spent, self._saved - spent
        return changed


def judge(model: Model, now: int) -> bool:
    """Returns whether any of its alarms fired or cleared."""
    state, labelling = model.state.alarms, model.labelling(now)
    # Cohorts that lost misses would make the reference look better than it was. While a loss goes
    # on, they are all that a fall could be seen in, so only those that are over are left out.
    over = [each for each in labelling.gaps if each.stop and each.is_unusual]
    hits = labelling.entries.between(0, labelling.began // labelling.step).total(TP)
    # A model that made no miss until it broke looks just like a feed that began late.
    losses = [each for each in over if not each.is_leading or hits >= _TOO_MANY_FOR_NO_MISS]
    lost = labelling.completeness_of(losses).touched(FN)
    # Waits are rounded up, so a backlog takes a part of its own length to show in the history.
    catching_up = [
        (g.stop, g.stop + (g.stop - g.first) // 2) for g in over if g.stop and not g.lost
    ]
    before = {each.subject for each in state.firing}
    model.alarms.judge(now, lost, catching_up)
    after = {each.subject: each for each in state.firing}
    for subject in before ^ after.keys():
        kind, segment, value = subject
        where = {"model": "/".join(filter(None, model.key))} | (
            {"segment": segment, "value": value} if segment else {}
        )
        if subject in after:
            log.error(
                f"{_WHAT_DROPPED[kind]} dropped", began=iso_time(after[subject].began), **where
            )
        else:
            log.info(f"{_WHAT_DROPPED[kind]} recovered", **where)
    return before != after.keys()
