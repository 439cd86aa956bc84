"""The contract done the plain, slow way: one event at a time, with every answer recounted.

It shares no code with the product. Times are milliseconds, and the label delay is fixed.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction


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


class Oracle:
    def __init__(self, horizon, delay, assume_after):
        self.horizon, self.assume_after = horizon, assume_after
        self.delay = max(delay, assume_after or 0)
        self.rows = defaultdict(list)
        self.fates = Counter()
        self.latest_label = defaultdict(lambda: -1)

    def _tracked(self, id, now):
        return [row for row in self.rows[str(id)] if row.time > now - self.horizon]

    def predict(self, event, now):
        time = event.get("time", now)
        if time <= now - self.horizon:
            self.fates["prediction", "rejected"] += 1
            return
        tracked = self._tracked(event["id"], now)
        standing = next((row for row in tracked if row.model == event["model"]), None)
        if standing:
            moved = "time" in event and abs(time - standing.time) > 12 * 3_600_000
            differs = moved or Fraction(str(event.get("weight", 1))) != standing.weight
            if standing.score != event["score"] or (differs and event.get("label") is None):
                self.fates["prediction", "conflict"] += 1
                self.fates["prediction", "rejected"] += 1
                return
            self.fates["prediction", "duplicate"] += 1
        else:
            self.fates["prediction", "accepted"] += 1
            weight = Fraction(str(event.get("weight", 1)))
            new = Row(event["model"], time, event["score"], weight, event["region"])
            givers = [
                row
                for row in tracked
                if row.label is not None and (not row.own_label or row.scope == new.model)
            ]
            for row in givers:
                row.matched |= row.scope in (None, new.model)
            if givers:
                last = max(givers, key=lambda row: (row.label_time, row.own_label, row.label))
                self._set(new, last.label, last.label_time, now)
                new.own_label = last.own_label
            self.rows[str(event["id"])].append(new)
        if event.get("label") is not None:
            self.label(event, now)

    def label(self, event, now):
        time, label, model = event.get("time", now), event["label"], event.get("model")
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

    def _set(self, row, label, time, now):
        if row.label != label and row.weight:
            self.latest_label[row.model] = max(self.latest_label[row.model], min(time, now))
        row.label, row.label_time = label, time

    def predictions(self, model):
        return [row for rows in self.rows.values() for row in rows if row.model == model]

    def truth(self, row, now):
        assumed = self.assume_after is not None and now - row.time >= self.assume_after
        return 0 if row.label is None and assumed else row.label

    def settled(self, model, now):
        rows = self.predictions(model)
        if len(rows) < 100 or not self.delay:
            return now
        due = max(self.latest_label[model] - self.delay, now - self.horizon)
        waiting = [r.time for r in rows if r.weight and r.time > due and self.truth(r, now) is None]
        return min([now, *(time - 1 for time in waiting)])

    def window(self, model, length, now):
        end = self.settled(model, now)
        return [r for r in self.predictions(model) if r.weight and end - length < r.time <= end]

    def confusion(self, rows, threshold, now):
        cells = dict.fromkeys(("tp", "fp", "fn", "tn"), Fraction(0))
        for row in rows:
            if (truth := self.truth(row, now)) is not None:
                flagged = row.score >= threshold
                cells[("t" if flagged == truth else "f") + ("p" if flagged else "n")] += row.weight
        return {cell: float(weight) for cell, weight in cells.items()}

    def ended(self, now):
        """How many predictions expired, how many labels went unmatched, and what is tracked."""
        rows = [row for rows in self.rows.values() for row in rows]
        old = [row for row in rows if row.time <= now - self.horizon]
        expired = sum(bool(r.model and r.weight and self.truth(r, now) is None) for r in old)
        unmatched = sum(not row.model and not row.matched for row in old)
        return expired, unmatched, len(rows) - len(old)
