"""Notices when a prediction and its label would land on different partitions.

A replica sees only its own partitions, so it works out from a sample of keys which of the usual
partitioners each topic's producers use.
"""

import time
from collections import Counter
from collections.abc import Sequence

from confluent_kafka import Message, consistent, fnv1a, murmur2

from monitor.logs import log

_PARTITIONERS = {"murmur2_random": murmur2, "consistent_random": consistent, "fnv1a_random": fnv1a}
_SAMPLED_FROM_A_RUN = 32
# For each topic.
_KEYS_IN_A_SECOND = 320
# By then, a wrong partitioner has almost surely been ruled out.
_KEYS_TO_BE_SURE = 40


class Placement:
    def __init__(self, topics: Sequence[str]) -> None:
        """`topics` are those whose keys matter."""
        self.misplaced = 0
        self._possible = {topic: set(_PARTITIONERS) for topic in topics}
        self._fitted = dict.fromkeys(topics, 0)
        self._second, self._checked = 0, Counter[str]()

    def check(self, topic: str, messages: Sequence[Message], partitions: int) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._checked = second, Counter()
        if partitions == 1 or topic not in self._possible:
            return
        sampled = messages[:: max(len(messages) // _SAMPLED_FROM_A_RUN, 1)]
        for message in sampled[: _KEYS_IN_A_SECOND - self._checked[topic]]:
            self._checked[topic] += 1
            if not (key := message.key()):
                self._report("messages have no key; give each its id as the key", topic=topic)
                continue
            fits = {
                name
                for name, place in _PARTITIONERS.items()
                if place(key, partitions) == message.partition()
            }
            for other, theirs in self._possible.items():
                if self._fitted[other] >= _KEYS_TO_BE_SURE and not theirs & fits:
                    self._report(
                        "producers put the same key on different partitions, so its label cannot "
                        "be joined; give every producer the same `partitioner` setting "
                        "(murmur2_random matches Java)",
                        topic=topic,
                        partitioner=min(fits, default="another"),
                        other_topic=other,
                        other_partitioner=min(theirs),
                    )
            if narrowed := self._possible[topic] & fits:
                self._possible[topic] = narrowed
                self._fitted[topic] += 1
            else:
                # The producers changed their partitioner, or use one of their own.
                self._possible[topic], self._fitted[topic] = fits or set(_PARTITIONERS), 0

    def _report(self, problem: str, **details: object) -> None:
        self.misplaced += 1
        log.warning(problem, **details)
