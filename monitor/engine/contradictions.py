"""Labels in files that contradict each other, where no time says which is right."""

from dataclasses import dataclass

import msgspec
import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.batch import Batch
from monitor.domain.cells import NEGATIVE, POSITIVE
from monitor.ledger import outcomes
from monitor.ledger.ledger import Ledger


@dataclass(frozen=True)
class Example:
    id: str
    # What stands for it in the end, in words.
    truth: str


class Contradictions:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.count = ledger, 0
        # The ledger's rows whose truth was contradicted.
        self._addresses = list[Array]()
        # A file's batch has the ids of positives only, which one of any two such labels is.
        self._positives = list[tuple[Array, bytes]]()

    def note(self, batch: Batch) -> None:
        events = batch.events
        if len(positives := np.flatnonzero(events.label == POSITIVE)):
            ids = msgspec.msgpack.encode(list(map(str, map(events.id_of, positives.tolist()))))
            self._positives.append((events.key[positives], ids))
        if len(batch.contested):
            self.count += len(batch.contested)
            self._addresses.append(batch.contested_addresses)

    def example(self) -> Example | None:
        if not self.count:
            return None
        rows, addresses = self._ledger.rows, np.concatenate(self._addresses)
        states = outcomes.state_of(rows["outcome"].take(addresses))
        classes = {code: key.class_name for key, code in self._ledger.state.models.codes.items()}
        # Of a multiclass model's rows, the positive one names the class.
        chosen = int(np.argmax(states == POSITIVE))
        address, state = addresses[chosen], int(states[chosen])
        name = classes[int(rows["model"][address])]
        words = {POSITIVE: repr(name), NEGATIVE: f"not {name!r}"}
        if not name:
            words = {POSITIVE: "positive", NEGATIVE: "negative"}
        return Example(self._id_of(rows["key"][address]), words.get(state, "unlabelled"))

    def _id_of(self, key: np.uint64) -> str:
        return next(
            msgspec.msgpack.decode(ids, type=list[str])[int(found.argmax())]
            for keys, ids in self._positives
            if (found := keys == key).any()
        )
