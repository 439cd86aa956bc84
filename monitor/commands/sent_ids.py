"""The ids that `send` posts: each labelled row's own, and whether any label found a prediction."""

from collections import Counter
from urllib.parse import urlencode

import numpy as np

from monitor.commands.remote import Remote
from monitor.config.schema import Kind
from monitor.domain.arrays import Array
from monitor.domain.events import NO_LABEL, hash_ids
from monitor.errors import MonitorError
from monitor.inputs.decode.classes import NO_CLASS
from monitor.inputs.decode.decode import Decoder
from monitor.inputs.decode.ids import read_ids
from monitor.inputs.decode.raw import Column, RawRows
from monitor.inputs.decode.text import as_text

_LABELS_ASKED_ABOUT = 20


class OwnCases:
    """Numbers the repeats of an id, the same way each time that the same files are sent."""

    def __init__(self) -> None:
        self._seen = Counter[int]()

    def ids(self, ids: Column, raw: RawRows, decoder: Decoder) -> Column:
        if not (labels := raw.columns.get("label")):
            return ids
        read, reader, ids = read_ids(ids), decoder.labels, list(ids)
        models = (as_text(each) or "" for each in raw.columns.get("model", [""] * raw.size))
        keys = (read.key ^ hash_ids(models)).tolist()
        for row in np.flatnonzero(~read.unusable).tolist():
            if reader.side(labels[row]) != NO_LABEL or reader.class_number(labels[row]) != NO_CLASS:
                self._seen[keys[row]] += 1
                if (number := self._seen[keys[row]]) > 1:
                    ids[row] = f"{read.as_sent[row]}#{number}"
        return ids


class BothSides:
    def __init__(self) -> None:
        self.examples: dict[Kind, list[str]] = {"prediction": [], "label": []}
        self._keys: dict[Kind, list[Array]] = {"prediction": [], "label": []}

    def note(self, kind: Kind, ids: Column) -> None:
        read = read_ids(ids)
        usable = np.flatnonzero(~read.unusable)
        self._keys[kind].append(read.key[usable])
        spaced = usable[:: len(usable) // _LABELS_ASKED_ABOUT + 1]
        self.examples[kind] += [str(read.as_sent[row]) for row in spaced.tolist()]

    def nothing_joined(self, remote: Remote) -> bool:
        """The labels may also be for predictions that were sent earlier."""
        if not all(self.examples.values()):
            return False
        predicted, labelled = map(np.concatenate, self._keys.values())
        if np.isin(labelled, predicted).any():
            return False
        labels = self.examples["label"]
        for id in labels[:: len(labels) // _LABELS_ASKED_ABOUT + 1]:
            try:
                found = remote.call("GET", "/v1/events?" + urlencode({"id": id}))
            except MonitorError:
                continue
            if any(each["model"] for each in found["events"]):
                return False
        return True
