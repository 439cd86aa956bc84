"""From format 1 to 2."""

from typing import Any

import msgspec

from monitor.storage.migrations.records import Record, Records


def migrate(records: Records) -> None:
    records.rewrite("checkpoint", _checkpoint)
    records.rewrite("journal", _delta)


def _checkpoint(checkpoint: Record) -> None:
    ledger, positions = checkpoint["ledger"], _positions(checkpoint.pop("positions"))
    checkpoint |= {"marks": positions["marks"], "bookmarks": positions["bookmarks"]}
    checkpoint["models"] = _by_model_key(checkpoint["models"])
    ledger["models"]["codes"] = _by_model_key(ledger["models"]["codes"])
    layout = ledger["layout"]
    layout["columns"][layout["columns"].index("word")] = "outcome"
    _rename(layout["checksums"], word="outcome")


def _delta(delta: Record) -> None:
    delta["new_models"] = _by_model_key(delta["new_models"])
    delta["positions"] = _positions(delta["positions"])
    _rename(delta["new_rows"], word="outcome")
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
    positions: Record = {"marks": {}, "dropped_marks": [], "bookmarks": {}}
    for key, blob in blobs.items():
        if blob is None:
            positions["dropped_marks"].append(key)
        elif key.startswith("file/"):
            mark = positions["marks"][key] = msgspec.msgpack.decode(blob)
            names = ("size", "blocks", "whole", "heads", "tail")
            mark["read"] = dict(zip(names, mark["read"], strict=True))
        else:
            positions["bookmarks"][key] = msgspec.msgpack.decode(blob)
    return positions


def _rename(record: Record, **names: str) -> None:
    for old in names.keys() & record.keys():
        record[names[old]] = record.pop(old)
