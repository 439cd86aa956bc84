"""Turns away the predictions that the ledger cannot take, and plans the rest of a batch."""

from collections.abc import Mapping

import numpy as np

from monitor.clock import FAR_AHEAD, iso_time
from monitor.config import Config, ModelSettings
from monitor.config.schema import SERVED
from monitor.domain.arrays import Array, spread
from monitor.domain.batch import Batch, Rejection
from monitor.domain.events import NO_LABEL, NO_TIME, Coded, Events, scope_of
from monitor.domain.model_key import ModelKey
from monitor.ledger.codes import NO_ROOM
from monitor.ledger.horizons import Horizons
from monitor.ledger.join import Join, Plan, Rules, keys_in
from monitor.ledger.ledger import Ledger
from monitor.ledger.repeats import Differences, describe_difference


class Admission:
    def __init__(self, ledger: Ledger, config: Config, horizons: Horizons, live: bool) -> None:
        self._horizons, self._keeping = horizons, horizons.longest
        self._ledger, self._state, self._config, self._live = ledger, ledger.state, config, live

    def plan(self, batch: Batch, now: int, room: int) -> Plan:
        if batch.events.model is None:
            left_out = int(self._leave_out(batch).sum())
            rules = self._rules({}, room)
            plan = Join(self._ledger, batch.events, now, rules, batch.arrival).plan_labels()
            if left_out and not len(plan.refused):
                plan.delta.counts["label/sampled_out"] = left_out
            return plan
        if self._live:
            self._reject_too_old(batch, batch.events.model, now)
        codes, added = self._name_models(batch, batch.events.model)
        rules, every_event = self._rules(added, room), batch.events
        is_out = self._leave_out(batch, codes)
        plan = self._plan_predictions(batch, codes[~is_out] if is_out.any() else codes, now, rules)
        delta = plan.delta
        if is_out.any() and not len(plan.refused):
            out = is_out.nonzero()[0]
            delta.counts["prediction/sampled_out"] = len(out)
            delta.left_out = _traffic(every_event.take(out), codes[out], rules)
        if added:
            used = {*np.unique(delta.new_rows.get("model", [])).tolist(), *delta.left_out}
            delta.new_models = {key: code for key, code in added.items() if code in used}
        return plan

    def _leave_out(self, batch: Batch, models: Array | None = None) -> Array:
        """Takes out the events that are not in the sample, and returns where they were."""
        events = batch.events
        if events.is_left_out is None:
            return np.zeros(len(events), bool)
        is_out = events.is_left_out.copy()
        # An id that a larger sample took in still gets its label, or its miss would be lost.
        labelled = (is_out & (events.label != NO_LABEL)).nonzero()[0]
        held, _, holder, _ = self._ledger.find_tracked(keys_in(self._ledger, events.take(labelled)))
        held = labelled[held]
        is_out[held if models is None else held[holder == models[held]]] = False
        batch.keep(~is_out)
        return is_out

    def _plan_predictions(self, batch: Batch, codes: Array, now: int, rules: Rules) -> Plan:
        conflicts = 0
        while True:
            assert batch.events.score is not None
            plan = Join(self._ledger, batch.events, now, rules, batch.arrival).plan_predictions(
                codes, batch.events.score
            )
            if not len(plan.conflicts):
                break
            # A multiclass row is taken for all its classes or for none.
            differs = np.isin(batch.rows, batch.rows[plan.conflicts])
            _reject_repeats(batch, plan.differences, differs)
            batch.keep(~differs)
            codes, conflicts = codes[~differs], conflicts + int(differs.sum())
        if plan.differences:
            conflicts += _reject_idle_repeats(batch, plan)
        if conflicts:
            plan.delta.counts["prediction/conflict"] = conflicts
        return plan

    def _settings_by_code(self, added: Mapping[ModelKey, int]) -> list[ModelSettings]:
        size = max(len(self._state.expired_through), max(added.values(), default=0) + 1)
        settings: list[ModelSettings] = [self._config] * size
        if self._config.models:
            for key, code in {**self._state.models.codes, **added}.items():
                settings[code] = self._config.model(key.name)
        return settings

    def _reject_too_old(self, batch: Batch, models: Coded[ModelKey], now: int) -> None:
        def expired_through(key: ModelKey) -> int:
            code = self._state.models.codes.get(key)
            passed = self._state.expired_through[code] if code else self._state.forgotten_through
            return max(now - self._keeping.horizon(key.name), int(passed))

        def describe(events: Events, n: int) -> str:
            horizon = self._config.model(models.names[models.codes[n]].name).labels.horizon
            problem = f"time {iso_time(time := int(events.time[n]))} is too old: "
            if horizon.is_auto and time > now - horizon:
                return (
                    f"{problem}ids up to {iso_time(int(limit[n]))} have already expired. Load "
                    "history into a new data directory with a set labels.horizon, or use `report`"
                )
            if time > now - horizon:
                return (
                    f"{problem}ids up to {iso_time(int(limit[n]))} expired under a shorter "
                    "labels.horizon. Load history into a new data directory, or use `report`"
                )
            return (
                f"{problem}past labels.horizon ({horizon.spelled}). Lengthen the horizon, or use "
                "`report` for history"
            )

        limit = spread(np.array([*map(expired_through, models.names)], np.int64), models.codes)
        if (arrival := batch.arrival) is not None:
            horizons = np.array([self._keeping.horizon(key.name) for key in models.names], np.int64)
            limit = np.maximum(limit, arrival - spread(horizons, models.codes))
        if (old := (batch.events.time <= limit) & (batch.events.time != NO_TIME)).any():
            batch.reject("too_old", old, describe)

    def _name_models(
        self, batch: Batch, models: Coded[ModelKey]
    ) -> tuple[Array, dict[ModelKey, int]]:
        limit = self._config.limits.models
        codes, added = self._state.models.propose(models, limit)
        if not (surplus := codes == NO_ROOM).any():
            return codes, added
        # A multiclass row is taken for all its classes or for none.
        surplus = np.isin(batch.rows, batch.rows[surplus])
        message = (
            f"a new model would pass limits.models ({limit}); raise it, or fix the field and "
            "`forget` the models that it made"
        )
        batch.reject("model", surplus, lambda *_: message)
        return codes[~surplus], added

    def _rules(self, added: Mapping[ModelKey, int], room: int) -> Rules:
        settings = self._settings_by_code(added)
        # A model that this batch adds has not been watched yet, and nor has any in a file.
        watched_since = np.full(len(settings), FAR_AHEAD)
        if self._live:
            watched_since[: len(self._state.watched_since)] = self._state.watched_since
            watched_since[list(added.values())] = FAR_AHEAD
        scope, codes = np.zeros(len(settings)), self._state.models.codes | dict(added)
        for key, code in codes.items():
            scope[code] = scope_of(key.name)
        return Rules(
            np.array(
                [
                    np.nan if each.threshold == SERVED else each.operating_threshold
                    for each in settings
                ]
            ),
            np.array([each.flags_low for each in settings]),
            scope,
            np.array([each.labels.assume_negative_after is not None for each in settings]),
            watched_since,
            self._keeping.horizons(codes, len(settings)),
            room,
            self._config.limits.segment_values,
            self._horizons.shortest.retention if self._live else FAR_AHEAD,
        )


def _reject_repeats(batch: Batch, differences: Differences, bad: Array) -> None:
    """Each row for the first field that it differs in."""
    left = np.unique(batch.rows[bad])
    for name, differs in differences.items():
        own = np.isin(left, batch.rows[differs])
        if own.any():
            batch.rejections.append(_conflict(left[own], describe_difference(name)))
        left = left[~own]


def _conflict(rows: Array, message: str) -> Rejection:
    return Rejection("conflict", rows, lambda _: message)


def _reject_idle_repeats(batch: Batch, plan: Plan) -> int:
    """Those that differ, and whose label changed nothing either. Returns how many events."""
    excused = batch.rows[plan.refused]
    if plan.is_news is not None:
        excused = np.concatenate([excused, batch.rows[plan.is_news]])
    idle = np.any(list(plan.differences.values()), axis=0) & ~np.isin(batch.rows, excused)
    _reject_repeats(batch, plan.differences, idle)
    plan.overruled = plan.overruled[~np.isin(batch.rows[plan.overruled], batch.rows[idle])]
    if count := int(idle.sum()):
        plan.delta.counts["prediction/duplicate"] -= count
    return count


def _traffic(events: Events, models: Array, rules: Rules) -> dict[int, tuple[int, int]]:
    assert events.score is not None
    flagged = rules.flags(models, events.score, events.threshold)
    table = np.bincount(2 * models.astype(np.intp) + flagged, minlength=2 * len(rules.scope))
    pairs = table.reshape(-1, 2).tolist()
    return {code: (pair[0], pair[1]) for code, pair in enumerate(pairs) if any(pair)}
