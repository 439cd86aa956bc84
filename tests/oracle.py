"""The contract done the plain, slow way: one event at a time, with every answer recounted.

It shares no code with the product. Times are milliseconds, and it is told the label delay.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction

import mmh3


@dataclass
class Row:
    model: str | None  # None for a label that came before any prediction
    time: int
    score: float = 0.0
    weight: Fraction = Fraction(1)
    region: str = ""
    label: int | None = None
    label_time: int = -1
    matched: bool = False
    # The model that a lone label is for, and whether the row's label named its model.
    scope: str | None = None
    own_label: bool = False
    amount: Fraction | None = None
    id: str = ""

    @property
    def has_news(self):
        """A label, or a retraction."""
        return self.label_time >= 0


class Oracle:
    def __init__(self, horizon, delay, assume_after):
        self.horizon, self.assume_after = horizon, assume_after
        self.delay = max(delay, assume_after or 0)
        self.rows = defaultdict(list)
        self.fates = Counter()
        self.latest_label = defaultdict(lambda: -1)
        self.taken = Counter()
        self.removed_ends = Counter()
        self.sample = 1

    def _is_left_out(self, event, kind, now):
        leading_bits = mmh3.hash64(str(event["id"]), signed=False)[0] >> 32
        has_news = event.get("label") is not None or event.get("retract")
        holders = [row.model for row in self._tracked(event["id"], now)]
        is_held = holders if kind == "label" else event["model"] in holders
        if leading_bits < self.sample * 2**32 or (has_news and is_held):
            return False
        self.fates[kind, "sampled_out"] += 1
        return True

    def remove(self, goes, now):
        """What had expired or gone unmatched stays counted as such."""
        before = self.ended(now)
        for rows in self.rows.values():
            rows[:] = [row for row in rows if not goes(row)]
        self.removed_ends.update({n: before[n] - self.ended(now)[n] for n in (0, 1)})

    def erase(self, id, now):
        own = self.rows[str(id)].copy()
        self.remove(lambda row: any(row is each for each in own), now)

    def forget(self, model, now):
        """A label that is for every model stays, if no other row has it."""
        for row in self.predictions(model):
            others = [each for each in self._tracked(row.id, now) if each.model != model]
            is_last = _precedence(row) not in map(_precedence, others)
            if row.has_news and not row.own_label and row.time > now - self.horizon and is_last:
                row.model, row.matched = None, True
        self.remove(lambda row: model in (row.model, row.scope), now)
        self.taken[model], self.latest_label[model] = 0, -1

    def _tracked(self, id, now):
        return [row for row in self.rows[str(id)] if row.time > now - self.horizon]

    def predict(self, event, now):
        time = event.get("time", now)
        if time <= now - self.horizon:
            self.fates["prediction", "rejected"] += 1
            return
        if self._is_left_out(event, "prediction", now):
            return
        tracked = self._tracked(event["id"], now)
        standing = next((row for row in tracked if row.model == event["model"]), None)
        if standing:
            is_same_case = standing.score == event["score"]
            is_news = is_same_case and event.get("label") is not None and self.label(event, now)
            is_taken = is_news or (is_same_case and not _differs(event, standing))
            for fate in ["duplicate"] if is_taken else ["conflict", "rejected"]:
                self.fates["prediction", fate] += 1
        else:
            self.fates["prediction", "accepted"] += 1
            weight = Fraction(str(event.get("weight", 1)))
            new = Row(event["model"], time, event["score"], weight, event["region"])
            new.id, self.taken[new.model] = str(event["id"]), self.taken[new.model] + 1
            new.amount = None if event.get("amount") is None else Fraction(str(event["amount"]))
            givers = [
                row
                for row in tracked
                if row.has_news and (not row.own_label or row.scope == new.model)
            ]
            for row in givers:
                row.matched |= row.scope in (None, new.model)
            if givers:
                last = max(givers, key=_precedence)
                self._set(new, last.label, last.label_time, now)
                new.own_label = last.own_label
            self.rows[str(event["id"])].append(new)
            if event.get("label") is not None:
                self.label(event, now)

    def label(self, event, now):
        """Returns whether it changed any row's truth."""
        if self._is_left_out(event, "label", now):
            return False
        time, model = event.get("time", now), event.get("model")
        label = None if event.get("retract") else event["label"]
        tracked = self._tracked(event["id"], now)
        reached = [row for row in tracked if model in (None, row.model, row.scope)]
        if not any(model or row.scope is None for row in reached):
            reached.append(Row(None, now, scope=model))
            self.rows[str(event["id"])].append(reached[-1])
        reached = [row for row in reached if time >= row.label_time]
        if before := {row.label for row in reached} - {label}:
            self.fates["label", "accepted" if None in before else "corrected"] += 1
        for row in reached:
            self._set(row, label, time, now)
            row.own_label = model is not None
        return bool(before)

    def _set(self, row, label, time, now):
        if label not in (None, row.label) and row.weight:
            self.latest_label[row.model] = max(self.latest_label[row.model], min(time, now))
        row.label, row.label_time = label, time

    def predictions(self, model):
        return [row for rows in self.rows.values() for row in rows if row.model == model]

    def truth(self, row, now):
        assumed = self.assume_after is not None and now - row.time >= self.assume_after
        return 0 if row.label is None and assumed else row.label

    def settled(self, model, now):
        rows = self.predictions(model)
        if self.taken[model] < 100 or not self.delay:
            return now
        due = max(self.latest_label[model] - self.delay, now - self.horizon)
        waiting = [r.time for r in rows if r.weight and r.time > due and self.truth(r, now) is None]
        return min([now, *(time - 1 for time in waiting)])

    def window(self, model, length, now):
        """`length` is in milliseconds, or as in "20 labels"."""
        end = self.settled(model, now)
        rows = [r for r in self.predictions(model) if r.weight and r.time <= end]
        if isinstance(length, int):
            return [r for r in rows if end - length < r.time]
        times = sorted((r.time for r in rows if self.truth(r, now) is not None), reverse=True)
        wanted = int(length.split()[0])
        return [r for r in rows if len(times) < wanted or r.time >= times[wanted - 1]]

    def pairs(self, rows, versus):
        """Each of the rows that the other model scored too, with that model's row."""
        for row in rows:
            near = [
                other
                for other in self.rows[row.id]
                if other.model == versus and abs(other.time - row.time) < self.horizon
            ]
            if near:
                yield row, min(near, key=lambda other: other.time)

    def confusion(self, rows, threshold, now, by_amount=False):
        cells = dict.fromkeys(("tp", "fp", "fn", "tn"), Fraction(0))
        for row in rows:
            if (truth := self.truth(row, now)) is not None:
                flagged = row.score >= threshold
                cell = ("t" if flagged == truth else "f") + ("p" if flagged else "n")
                cells[cell] += row.weight * ((row.amount or 0) if by_amount else 1)
        return {cell: float(weight) for cell, weight in cells.items()}

    def ended(self, now):
        """How many predictions expired, how many labels went unmatched, and what is tracked."""
        rows = [row for rows in self.rows.values() for row in rows]
        old = [row for row in rows if row.time <= now - self.horizon]
        expired = sum(bool(r.model and r.weight and self.truth(r, now) is None) for r in old)
        unmatched = sum(not row.model and not row.matched and row.label is not None for row in old)
        return (
            expired + self.removed_ends[0],
            unmatched + self.removed_ends[1],
            len(rows) - len(old),
        )


def _differs(repeat, first):
    weight, amount = Fraction(str(repeat.get("weight", 1))), repeat.get("amount")
    if repeat.get("label") is None:
        moved = abs(repeat.get("time", first.time) - first.time) > 12 * 3_600_000
        if moved or weight != first.weight:
            return True
    return (
        weight not in (1, first.weight)
        or repeat["region"] != first.region
        or (None not in (amount, first.amount) and Fraction(str(amount)) != first.amount)
    )


def _precedence(row):
    return row.label_time, row.label is None, row.own_label, row.label or 0
