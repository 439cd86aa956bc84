"""A simulated spam filter with late labels, for the demo. Its days pass in seconds."""

from collections.abc import Iterator

import msgspec
import numpy as np

from monitor.clock import MINUTE, SECOND
from monitor.server.posts import Post

SETTINGS = {
    "windows": ["10s", "30s", "10m"],
    "segments": ["channel"],
    "fields": {"version": "version"},
    "labels": {"horizon": "1h", "delay": "20s"},
    "baseline": {"period": "5m"},
    "alerts": {"false_alarm_every": "4h", "recall_floor": 0.8},
}
HISTORY = 15 * MINUTE
DROP_AFTER = 10 * SECOND
DROP_LASTS, DROP_EVERY = 3 * MINUTE, 10 * MINUTE

_MESSAGES_A_SECOND = 200
_SPAM_SHARE = 0.3
_LABELLED_SHARE = 0.95
_CHANNELS = {"email": 0.5, "sms": 0.3, "chat": 0.2}


class SpamFilter:
    """Soon after `start`, a release lets spam by SMS through. It is rolled back, and so on."""

    def __init__(self, start: int, seed: int = 0) -> None:
        self._drop_at, self._sent_through = start + DROP_AFTER, start - HISTORY
        self._random = np.random.default_rng(seed)
        self._messages = 0
        self._labels_to_come: list[dict[str, int | str]] = []

    def posts_until(self, now: int) -> Iterator[Post]:
        while self._sent_through < now:
            through = min(now, self._sent_through + MINUTE)
            yield Post("prediction", self._predict(self._sent_through, through))
            due = [label for label in self._labels_to_come if int(label["time"]) <= through]
            self._labels_to_come = [
                label for label in self._labels_to_come if int(label["time"]) > through
            ]
            yield Post("label", msgspec.json.encode(due))
            self._sent_through = through

    def _predict(self, after: int, through: int) -> bytes:
        random = self._random
        count = random.poisson(_MESSAGES_A_SECOND * (through - after) / SECOND)
        time = np.sort(random.integers(after, through, count)) + 1
        channel = random.choice(list(_CHANNELS), count, p=list(_CHANNELS.values()))
        spam = random.random(count) < _SPAM_SHARE
        release, since = np.divmod(time - self._drop_at, DROP_EVERY)
        dropped = (release >= 0) & (since < DROP_LASTS)
        versions = [f"v{each}" for each in np.where(dropped, release + 2, 1)]
        margin = np.where(spam, np.where(dropped & (channel == "sms"), -1.0, 3.2), -4.0)
        score = 1 / (1 + np.exp(-random.normal(margin, 2.4)))
        # Users take longer to report spam that got through than reviewers take over the rest.
        typical_wait = np.where(spam & (score < 0.5), 5 * SECOND, SECOND)
        known = time + (typical_wait * random.lognormal(0, 0.7, count)).astype(int)
        ids = [f"msg-{self._messages + n}" for n in range(count)]
        self._messages += count
        self._labels_to_come += [
            {"id": ids[n], "label": int(spam[n]), "time": int(known[n])}
            for n in np.flatnonzero(random.random(count) < _LABELLED_SHARE)
        ]
        rows = zip(ids, score.tolist(), time.tolist(), channel.tolist(), versions, strict=True)
        names = "id", "score", "time", "channel", "version"
        return msgspec.json.encode(
            [dict(zip(names, row, strict=True), model="spam") for row in rows]
        )
