"""From format 1 to 2: keys and positions get their structure, and rows their served flag.

Version 1 did not keep how a row was decided, so each is taken to have had the last threshold.
"""

from typing import Any

import msgspec
import numpy as np

from monitor.clock import FAR_AHEAD, LONG_AGO, MINUTE
from monitor.config.values import spell_label
from monitor.domain.arrays import Array
from monitor.domain.cells import is_flagged
from monitor.storage.codec import pack, unpack
from monitor.storage.migrations.histories_2 import HeldRows, rebuild_model
from monitor.storage.migrations.records import Record, StoredRecords

_CODES = 1 << 16


def migrate(records: StoredRecords) -> None:
    (old,) = records.each("checkpoint")
    thresholds, changed = _thresholds(records, old), _first_changes(records)
    by_archive = {
        each["baseline"]["archive_name"]: each["threshold"] for each in old["models"].values()
    }
    archives = iter(records.archive_names())

    def scores(record: Record) -> None:
        threshold = by_archive.get(next(archives), np.inf)
        record["flagged"] = pack(is_flagged(unpack(record["score"]), threshold))

    records.add_table("pieces (digest BLOB PRIMARY KEY, array BLOB NOT NULL)")
    records.rewrite("archive", scores)
    records.rewrite("checkpoint", lambda each: _checkpoint(each, records, thresholds, changed))
    records.rewrite("journal", lambda each: _delta(each, thresholds))


def _thresholds(records: StoredRecords, checkpoint: Record) -> Array:
    """By model code. A model that only the journal has was given the configured one."""
    thresholds = np.full(_CODES, np.inf)
    for name, code in checkpoint["ledger"]["models"]["codes"].items():
        thresholds[code] = checkpoint["models"][name]["threshold"]
    for delta in records.each("journal"):
        for name, code in delta["new_models"].items():
            own = records.config.model(name.partition("\0")[0]).operating_threshold
            thresholds[code] = 0.5 if isinstance(own, str) else own
    return thresholds


def _first_changes(records: StoredRecords) -> tuple[Array, Array]:
    """The rows that the journal relabels, and their states at the checkpoint."""
    changes = [delta["changes"] for delta in records.each("journal")]
    row, before = (
        np.concatenate([np.zeros(0, np.int64), *(unpack(each[name]) for each in changes)])
        for name in ("row", "before")
    )
    rows, first = np.unique(row, return_index=True)
    return rows, before[first]


def _checkpoint(
    checkpoint: Record, records: StoredRecords, thresholds: Array, changed: tuple[Array, Array]
) -> None:
    ledger, positions = checkpoint["ledger"], _positions(checkpoint.pop("positions"))
    layout, codes, now = ledger["layout"], ledger["models"]["codes"], checkpoint["last_active"]
    held = HeldRows(records, ledger, thresholds, changed)
    for name, model in checkpoint["models"].items():
        rebuild_model(model, held.of(codes[name]), ledger["forgotten_through"], now)
        model["left_out"] = [0, 0]
    records.write_column(len(layout["columns"]), held.flagged)
    layout["checksums"]["flagged"] = int(held.flagged.sum())
    layout["columns"] = [
        *("outcome" if each == "word" else each for each in layout["columns"]),
        "flagged",
    ]
    _rename(layout["checksums"], word="outcome")

    expired = unpack(ledger["expired_through"])
    last_expired, watched_since = np.full(len(expired), LONG_AGO), np.full(len(expired), FAR_AHEAD)
    last_expired[:2], horizons = held.last_lone_label(expired[0]), {}
    for name, code in codes.items():
        watched_since[code] = first = checkpoint["models"][name]["first_time"]
        last_expired[code] = expired[code] if first <= expired[code] else LONG_AGO
        if min(now, expired[code]) > LONG_AGO:
            horizons[name.partition("\0")[0]] = int(now - expired[code]) // MINUTE * MINUTE
    ledger |= {"last_expired": pack(last_expired), "watched_since": pack(watched_since)}
    ledger["models"]["codes"] = _by_model_key(codes)
    checkpoint |= {
        "marks": positions["marks"],
        "bookmarks": positions["bookmarks"],
        "cursors": {},
        "models": _by_model_key(checkpoint["models"]),
        "classes": sorted({spell_label(key.partition("\0")[2]) for key in codes} - {""}),
        "keeping": {"in_force": horizons, "configured": {}, "shortens_at": None},
    }


def _delta(delta: Record, thresholds: Array) -> None:
    delta["new_models"] = _by_model_key(delta["new_models"])
    delta |= {"positions": _positions(delta["positions"]), "left_out": {}, "removal": None}
    if "score" in (new := delta["new_rows"]):
        new["flagged"] = pack(is_flagged(unpack(new["score"]), thresholds[unpack(new["model"])]))
    _rename(new, word="outcome")
    _rename(delta["changes"], word="outcome")
    _rename(
        delta,
        quiet_rows="uncounted_rows",
        quiet_words="uncounted_outcomes",
        word_checksum_change="outcome_checksum_change",
    )


def _by_model_key(by_text: Record) -> dict[tuple[str, ...], Any]:
    """Version 1 joined a model and its class with a zero byte."""
    return {text.partition("\0")[::2]: value for text, value in by_text.items()}


def _positions(blobs: dict[str, bytes | None]) -> Record:
    """Version 1 left it to each source to encode its own."""
    positions: Record = {"marks": {}, "dropped_marks": [], "bookmarks": {}, "cursors": {}}
    for key, blob in blobs.items():
        if blob is None:
            positions["dropped_marks"].append(key)
        elif key.startswith("file/"):
            mark = positions["marks"][key] = msgspec.msgpack.decode(blob)
            names = ("size", "blocks", "whole", "heads", "tail")
            mark["read"] = dict(zip(names, mark["read"], strict=True))
            mark["read"]["opening"] = mark["read"]["heads"][-1]
        else:
            positions["bookmarks"][key] = msgspec.msgpack.decode(blob)
    return positions


def _rename(record: Record, **names: str) -> None:
    for old in names.keys() & record.keys():
        record[names[old]] = record.pop(old)
