"""Turns a query's rows into events, by the rules for a table in a file."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from monitor.config import Config
from monitor.config.schema import Kind, SourceSettings
from monitor.domain.arrays import Array
from monitor.domain.batch import Batch
from monitor.domain.events import NO_LABEL, NO_TIME, hash_ids
from monitor.inputs.decode.decode import Decoder
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.decode.selection import role_of
from monitor.inputs.files.cells import tidy_table
from monitor.inputs.files.header import Header, no_column
from monitor.inputs.files.roles import check_model, check_own_labels, check_weight
from monitor.inputs.typed import plain

_CURSOR = "cursor"
# A reload can begin to read these, which must make no row look new.
_NOT_HASHED = ("segment", "amount", "version", "flagged", "threshold")


class RowReader:
    def __init__(self, source: SourceSettings, kind: Kind, config: Config) -> None:
        self._decoder = Decoder(config, kind, source.fields)
        # An entry's `model` is that of its predictions, if it has any.
        model = None if kind == "label" and source.predictions else source.model
        constants = {"label": source.label, "model": model}
        self._constants = {key: value for key, value in constants.items() if value is not None}
        self._has_labels_apart = kind == "prediction" and any(s.labels for s in config.sources)
        self._positions: dict[str, int] = {}
        self._columns: dict[str, str] = {}

    def take_columns(self, names: Sequence[str], cursor_at: int) -> None:
        selection = self._decoder.selection
        positions = Header(names, selection).positions
        keys = positions.keys() | self._constants.keys()
        # A score has other forms, which `lacking` knows, and a prediction needs no label.
        named = (key for key in selection.renamed if role_of(key) not in ("score", "label"))
        if key := selection.lacking(keys) or next((k for k in named if k not in keys), None):
            raise no_column(key, names, selection)
        self._columns = {key: names[n] for key, n in positions.items()}
        check_weight(self._columns, self._decoder.fields, False)
        self._positions = positions | {_CURSOR: cursor_at}

    def raw(self, rows: Sequence[Sequence[Any]]) -> RawRows:
        cells = list(zip(*rows, strict=True))
        columns = {key: plain(list(cells[n])) for key, n in self._positions.items()}
        return RawRows(len(rows), columns, lambda row: row + 1)

    def decode(self, raw: RawRows, now: int) -> Batch:
        sources = self._decoder.selection.sources
        tidy_table(raw, sources, all_text=False)
        raw.columns |= {key: [value] * raw.size for key, value in self._constants.items()}
        is_own_label_meant = "label" in self._decoder.fields.given or not self._has_labels_apart
        if "label" in raw.columns and not is_own_label_meant:
            check_own_labels(raw, sources["label"])
        if self._decoder.kind == "prediction" and "model" in self._columns and raw.size:
            check_model(raw, self._columns["model"], self._decoder.fields, self._decoder.config)
        return self._decoder.decode(raw, now)

    def time_by_cursor(self, batch: Batch, raw: RawRows, latest: int, now: int) -> int:
        """Gives events without a time their cursor's. Returns the latest that has been given."""
        untimed = np.flatnonzero(batch.events.time == NO_TIME)
        if not len(untimed) or not self._decoder.fields.time:
            return latest
        written = self._decoder.times.milliseconds(raw.columns[_CURSOR])[batch.rows[untimed]]
        written = np.nan_to_num(written, nan=now).clip(0, now).astype(np.int64)
        # An update that commits late can have an earlier cursor than the label that it replaces.
        is_label = batch.events.label[untimed] != NO_LABEL
        times = batch.events.time.copy()
        times[untimed] = np.where(is_label, np.maximum(written, latest), written)
        batch.events = replace(batch.events, time=times)
        return max(latest, int(written.max()))


def hash_rows(raw: RawRows) -> Array:
    columns = [raw.columns[key] for key in sorted(raw.columns) if role_of(key) not in _NOT_HASHED]
    return hash_ids(map(_as_json, zip(*columns, strict=True)))


def _as_json(row: tuple[Any, ...]) -> bytes | str:
    try:
        return msgspec.json.encode(row)
    except UnicodeEncodeError:
        return json.dumps(row)
