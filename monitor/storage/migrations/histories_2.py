"""Makes format 2's histories from format 1: from the rows held, and from older cohorts' totals."""

from collections.abc import Iterable, Iterator

import numpy as np

from monitor.clock import DAY, FAR_AHEAD, HOUR, LONG_AGO
from monitor.domain.arrays import Array
from monitor.domain.cells import is_flagged
from monitor.storage.codec import pack, unpack
from monitor.storage.migrations.records import Record, StoredRecords

Columns = dict[str, Array]

_TYPES = {"time": "<i8", "score": "<f8", "word": "<i8", "model": "<u2", "extra_weight": "<i8"}
_EDGES = [
    5 / 64,
    5 / 32,
    5 / 16,
    5 / 8,
    1,
    2,
    3,
    *(n * 2.0**p for p in range(29) for n in (4, 5, 6, 7)),
]
_UNTIMED, _WEIGHTLESS, _KNOWN = 124, 125, 127
_WAITING, _MISS, _UNIT = 2, 1, 1_000_000
# Version 1 numbered its four cells 2 * flagged + label, and had this many steps between alarms.
_CELLS, _OLD_STEPS = np.array([0, 1, 3, 4]), 105_120
# Its mild alarms that were over sooner than this were mostly false, and their rows are ordinary.
_BRIEF = 3 * DAY


class HeldRows:
    """The ledger's rows as of the checkpoint. The files may have run ahead of that."""

    def __init__(
        self,
        records: StoredRecords,
        ledger: Record,
        thresholds: Array,
        changed: tuple[Array, Array],
    ) -> None:
        layout, self._changed = ledger["layout"], changed
        filled, size = unpack(layout["filled"]), 1 << layout["block_bits"]
        self._columns = {
            name: records.column(number, _TYPES.get(name, "<u2"))
            if filled.any()
            else np.zeros(0, _TYPES.get(name, "<u2"))
            for number, name in enumerate(layout["columns"])
            if name not in ("key", "link")
        }
        self.flagged = np.zeros(len(filled) * size, bool)
        self._spans = [slice(block * size, block * size + n) for block, n in enumerate(filled) if n]
        self._forgotten_through = ledger["forgotten_through"]
        for span in self._spans:
            threshold = thresholds[self._columns["model"][span]]
            self.flagged[span] = is_flagged(self._columns["score"][span], threshold)

    def of(self, code: int) -> Iterator[Columns]:
        """A model's rows, a block at a time."""
        rows, before = self._changed
        for span in self._spans:
            is_own = self._columns["model"][span] == code
            own = (
                np.flatnonzero(is_own & (self._columns["time"][span] > self._forgotten_through))
                + span.start
            )
            if len(own):
                found = {name: np.asarray(column[own]) for name, column in self._columns.items()}
                found["flagged"], found["state"] = self.flagged[own], found["word"] & 0b111
                is_changed = np.isin(own, rows)
                found["state"][is_changed] = before[rows.searchsorted(own[is_changed])]
                yield found

    def last_lone_label(self, through: int) -> int:
        """The time of the latest that has expired."""
        times = (each["time"] for code in (0, 1) for each in self.of(code))
        return max(
            (int(each.max(initial=LONG_AGO, where=each <= through)) for each in times),
            default=LONG_AGO,
        )


class _History:
    def __init__(self, step: int) -> None:
        self.step, self._parts = step, [np.zeros((3, 0), np.int64)]

    def add(
        self,
        cohort: Array,
        value: Array | int,
        bucket: Array | int,
        cell: Array,
        rows: Array | int = 1,
        extra: Array | int = 0,
    ) -> None:
        keys = cohort << 26 | value << 10 | bucket << 3 | cell
        self._parts.append(
            _summed(np.array(np.broadcast_arrays(keys, rows, extra), np.int64).reshape(3, -1))
        )

    def bucket(self, wait: Array) -> Array:
        return np.asarray(np.searchsorted(_EDGES[:-1], wait / self.step))

    def record(self) -> Record:
        keys, rows, extra = _summed(np.concatenate(self._parts, axis=1))
        kept = rows > 0
        extra = extra[kept] if extra.any() else extra[:0]
        return {
            "step": self.step,
            "keys": pack(keys[kept]),
            "rows": pack(rows[kept]),
            "extra_weight": pack(extra),
        }


def _summed(table: Array) -> Array:
    table = table[:, np.argsort(table[0])]
    keys, starts = np.unique(table[0], return_index=True)
    return np.vstack([keys, np.add.reduceat(table[1:], starts, axis=1)])


def rebuild_model(
    model: Record, blocks: Iterable[Columns], forgotten_through: int, now: int
) -> None:
    alarm, waits = model.pop("alarm"), model.pop("waits")
    every = alarm["cohorts"]["shortest_wait"] * _OLD_STEPS if alarm["cohorts"] else 365 * DAY
    step = HOUR if every >= 7 * DAY else max(every * HOUR // (365 * DAY), 32)
    whole, segments, last_few = _History(step), dict[str, _History](), np.full((6, 5), LONG_AGO)
    for rows in blocks:
        _add_rows(rows, whole, segments, last_few)
    if alarm["cohorts"]:
        _add_forgotten(alarm["cohorts"], whole, forgotten_through)
    for name in ("threshold", "misses", "latest_weightless_flag"):
        del model[name]
    model |= {
        "history": whole.record(),
        "segment_histories": {name: each.record() for name, each in segments.items()},
        "last_few_known": pack(last_few),
        "longest_wait": int(unpack(waits["longest"]).max()),
        "alarms": {
            "starts_at": alarm["ignores_through"] + 1,
            "final_through": max(
                [now, *(each["cleared"] or each["fired"] for each in alarm["episodes"])]
            ),
            "judged_through": now,
            "news_from": FAR_AHEAD,
            "episodes": list(map(_episode, alarm["episodes"])),
        },
    }


def _add_rows(
    rows: Columns, whole: _History, segments: dict[str, _History], last_few: Array
) -> None:
    cohort, side = rows["time"] // whole.step, 3 * rows["flagged"]
    extra = rows.get("extra_weight", 0 * cohort)
    whole.add(cohort, 0, (extra == -_UNIT) * _WEIGHTLESS, side + _WAITING)
    own = (rows["state"] < _WAITING) & (extra != -_UNIT)
    time, word, cell = rows["time"][own], rows["word"][own], (side + rows["state"])[own]
    known = np.maximum(word >> 4, time)
    # A label that its prediction carried has that prediction's time, which says nothing of a wait.
    bucket = np.where((known == time) & (word & 0b1000 > 0), _UNTIMED, whole.bucket(known - time))
    whole.add(cohort[own], 0, bucket, cell, 1, extra[own])
    whole.add(known // whole.step, 0, _KNOWN, cell)
    for number, latest in enumerate(last_few):
        latest[:] = np.sort(np.append(latest, known[cell == number]))[-len(latest) :]
    for name in (each for each in rows if each.startswith("segment:")):
        history = segments.setdefault(name.removeprefix("segment:"), _History(whole.step))
        value, coarse = rows[name].astype(np.int64), cohort // 3 * 3
        history.add(coarse, value, 0, side + _WAITING)
        labelled = np.where(cell == _MISS, cohort[own], coarse[own])
        history.add(
            labelled,
            value[own],
            np.where(bucket > 0, np.maximum(bucket, 6), 0),
            cell,
            1,
            extra[own],
        )


def _add_forgotten(cohorts: Record, whole: _History, through: int) -> None:
    """Each old cohort counts as one step, less any share of it that the ledger still holds."""
    start, made, labels, weight = (
        unpack(cohorts[name]) for name in ("start", "predictions", "labels", "weight")
    )
    gone = ((through + 1 - start) / np.diff(start, append=cohorts["end"])).clip(0, 1)
    cohort = start // whole.step
    whole.add(
        cohort[:, None], 0, 0, np.array([_WAITING, 3 + _WAITING]), np.rint(made * gone[:, None])
    )
    waits = cohorts["shortest_wait"] * 2 ** ((np.arange(labels.shape[1]) - 1 / 2) / 4)
    bucket = whole.bucket(waits * (waits > cohorts["shortest_wait"]))[:, None]
    rows = np.rint(labels * gone[:, None, None])
    each = weight / np.maximum(labels.sum(axis=1), 1) - _UNIT
    whole.add(cohort[:, None, None], 0, bucket, _CELLS, rows, np.rint(rows * each[:, None]))


def _episode(old: Record) -> Record:
    began, recovered = old["began"], old["recovered"]
    return {
        "kind": "recall",
        "segment": "",
        "value": "",
        "fired": old["fired"],
        "began": began,
        "reference_start": old["reference_start"],
        "reference_end": began,
        "cleared": old["cleared"],
        "recovered": recovered
        if recovered and (recovered - began > _BRIEF or old["misses"] > 3 * old["expected_misses"])
        else None,
        "reference_level": old["reference_recall"],
        "level": None,
        "errors": round(old["misses"]),
        "expected_errors": old["expected_misses"],
    }
