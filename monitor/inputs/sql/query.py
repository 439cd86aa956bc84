"""Reads what is new in one query. Its cursor is stored with the rows that it covers."""

import math
import re
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np
import xxhash
from msgspec.structs import replace

from monitor.clock import DAY, SECOND, iso_time
from monitor.config.schema import Kind, SourceSettings, Sql
from monitor.domain.arrays import Array
from monitor.domain.batch import Batch
from monitor.domain.positions import Cursor, Positions
from monitor.engine.intake import Intake
from monitor.errors import ConfigError
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.sql.rows import RowReader, hash_rows
from monitor.inputs.sql.sweep import Chunk, Sweep
from monitor.inputs.sql.values import Place, as_stored, day_like, from_stored, place_of
from monitor.logs import log

if TYPE_CHECKING:
    from monitor.inputs.sql.database import Database, Result

# Rows that were counted are read again no faster than this. In between, only higher ones are read.
_SWEPT_IN_A_SECOND = 5000
# A counter does not say how old its rows are. In a first reading, all but so many count as old.
_NEWEST_ROWS = 1_000_000


class LedgerFull(Exception):
    pass


def open_database(settings: Sql, key: str) -> "Database":
    if not find_spec("sqlalchemy"):
        raise ConfigError(f'{key}: needs the extra; run pip install ".[sql]"')
    from monitor.inputs.sql.database import Database

    return Database(settings, key)


def cursor_key(source: SourceSettings, kind: Kind) -> str:
    """The same for as long as the same events are asked of the same database."""
    assert source.sql
    url = source.sql.url
    # Without the login and the options, which can change and be secret.
    place = (
        re.sub(r"(?<=://).*@|\?[^@]*$", "", url) if isinstance(url, str) else (url.file, url.env)
    )
    fields = source.fields and source.fields.given
    asked = (source.given(kind) or "").split(), source.sql.cursor, source.model, source.label
    return f"{kind}/{xxhash.xxh3_64_hexdigest(repr((place, fields, *asked)).encode())}"


class Query:
    def __init__(
        self,
        number: int,
        kind: Kind,
        cursor: Cursor,
        intake: Intake,
        while_open: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`number` is that of its entry in `sources`. Each commit is made within `while_open`."""
        source = intake.config.sources[number]
        assert source.sql
        self.name, self.settings, self.cursor = f"sources[{number}].{kind}s", source.sql, cursor
        self._entry, self._key = f"sources[{number}].sql", cursor_key(source, kind)
        self._text, self._rows = source.given(kind) or "", RowReader(source, kind, intake.config)
        self._intake, self._while_open = intake, while_open
        self._zone = ZoneInfo(intake.config.timezone)
        # The highest cursor, if all the rows that had it were read.
        self._highest: Any = None
        self._sweep_due = 0
        # When each place was the highest.
        self._sightings = deque[tuple[int, float]]()
        self.has_rows_without_cursor = False
        # While the database is being read, when it last answered.
        self.waiting_since: int | None = None

    def read(self) -> None:
        self.waiting_since = began = self._intake.clock()
        highest, self._highest = self._highest, None
        try:
            # Opened each time, so that a secret which was replaced is found.
            database = open_database(self.settings, self._entry)
            with database.result_of(self._text, self.settings.cursor) as result:
                self._rows.take_columns(result.names, result.cursor_at)
                if highest is None or began >= self._sweep_due:
                    highest = self._sweep(result, began)
                else:
                    highest = self._read_on(result, began, highest, None)
        finally:
            self.waiting_since = None
        self._store(read_through=began, has_caught_up=True)
        self._highest = highest
        if highest is not None:
            self._sightings.append((self._intake.clock(), place_of(highest, self._zone).number))

    def _sweep(self, result: "Result", began: int) -> Any:
        sweep = Sweep(self.cursor.seen)
        highest = self._read_on(result, began, self._floor(result, began), sweep)
        sweep.finish()
        if sweep.let_go:
            self._store_floor(sweep)
        self._sweep_due = began + sweep.kept * SECOND // _SWEPT_IN_A_SECOND
        self.has_rows_without_cursor = result.has_rows_without_cursor()
        return highest

    def _floor(self, result: "Result", now: int) -> Any:
        if self.cursor.floor:
            return from_stored(self.cursor.floor)
        if (example := result.highest()) is None or not place_of(example, self._zone).is_time:
            return None
        # What was written before the horizon can no longer count. A day allows for any time zone.
        oldest = min(now - self._intake.config.longest_horizon, self.cursor.read_through)
        return day_like(example, oldest - DAY)

    def _read_on(self, result: "Result", began: int, start: Any, sweep: Sweep | None) -> Any:
        """A sweep begins at `start`, and any other reading above it. Returns the highest cursor."""
        last = None if sweep else start
        with closing(result.chunks(start, with_start=bool(sweep))) as chunks:
            for rows in chunks:
                self.waiting_since, last = self._intake.clock(), rows[-1][result.cursor_at]
                raw, place = self._rows.raw(rows), place_of(last, self._zone)
                hashes = hash_rows(raw)
                if sweep:
                    new = sweep.unseen(Chunk(hashes, last, place.number))
                    raw, hashes = raw.take(new.tolist()), hashes[new]
                if raw.size:
                    self._commit(raw, hashes, place, began)
                if sweep:
                    self._raise_floor(sweep, place, began)
        return last

    def _raise_floor(self, sweep: Sweep, reached: Place, began: int) -> None:
        overlap, sightings = self.settings.overlap, self._sightings
        while len(sightings) > 1 and sightings[1][0] <= began - overlap:
            sightings.popleft()
        if reached.is_time:
            sweep.raise_floor(min(reached.number, began) - overlap, math.inf)
        else:
            is_old = sightings and sightings[0][0] <= began - overlap
            most_rows = math.inf if self.cursor.has_caught_up else _NEWEST_ROWS
            sweep.raise_floor(sightings[0][1] if is_old else -math.inf, most_rows)
        # Storing the floor writes every hash again, so it waits until half of them can go.
        if sweep.let_go >= sweep.kept:
            self._store_floor(sweep)

    def _commit(self, raw: RawRows, hashes: Array, reached: Place, began: int) -> None:
        now, cursor = self._intake.latest_time(), self.cursor
        batch = self._rows.decode(raw, now)
        step = replace(cursor, seen=(hashes,), is_step=True)
        if reached.is_time:
            latest = self._rows.time_by_cursor(batch, raw, cursor.latest_time, now)
            through = max(cursor.read_through, min(int(reached.number), began))
            step = replace(step, latest_time=latest, read_through=through)
        with self._while_open():
            self._intake.ingest(batch, Positions(cursors={self._key: step}))
        if len(batch.refused):
            # The rows that needed no room have counted.
            counted = hashes[np.setdiff1d(batch.rows, batch.refused)]
            self._store(seen=(counted,) if len(counted) else ())
            raise LedgerFull
        self.cursor = step.after(cursor)
        self._log_rejected(batch, reached)

    def _store_floor(self, sweep: Sweep) -> None:
        floor = self.cursor.floor if sweep.floor is None else as_stored(sweep.floor)
        self._store(floor=floor, seen=(sweep.remembered(),), is_step=False)

    def _store(self, **changes: Any) -> None:
        cursor = replace(self.cursor, **{"seen": (), "is_step": True} | changes)
        with self._while_open():
            self._intake.record(Positions(cursors={self._key: cursor}))
        self.cursor = cursor.after(self.cursor)

    def _log_rejected(self, batch: Batch, reached: Place) -> None:
        if rejected := batch.rejected_by_reason():
            # A counter may be the id, which stays out of the log.
            where = {"written_by": iso_time(int(reached.number))} if reached.is_time else {}
            remedy = "the page has the causes; to read the rows again, edit a comment in the query"
            log.warning(
                "rejected rows", source=self.name, reasons=dict(rejected), remedy=remedy, **where
            )
