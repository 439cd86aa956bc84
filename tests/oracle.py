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
            same = standing.score == event["score"]
            self.fates["prediction", "duplicate" if same else "conflict"] += 1
        else:
            self.fates["prediction", "accepted"] += 1
            weight = Fraction(str(event.get("weight", 1)))
            new = Row(event["model"], time, event["score"], weight, event["region"])
            for row in tracked:
                row.matched = True
                if row.label is not None:
                    self._set(new, row.label, row.label_time, now)
            self.rows[str(event["id"])].append(new)
        if event.get("label") is not None:
            self.label(event, now)

    def label(self, event, now):
        time, label = event.get("time", now), event["label"]
        if not self._tracked(event["id"], now):
            self.rows[str(event["id"])].append(Row(None, now))
        tracked = self._tracked(event["id"], now)
        if time >= tracked[0].label_time:
            if tracked[0].label != label:
                self.fates["label", "accepted" if tracked[0].label is None else "corrected"] += 1
            for row in tracked:
                self._set(row, label, time, now)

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
