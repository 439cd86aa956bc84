"""The data directory: a SQLite database for the journal and checkpoint, beside the columns.

docs/storage.md says what a crash at each step does.
"""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from monitor.config import Config
from monitor.domain.scores import Scores
from monitor.errors import StorageError
from monitor.ledger.delta import Delta
from monitor.logs import log
from monitor.storage import codec, pieces, schema
from monitor.storage.columns import RESTORE, MappedColumns, sync_folder
from monitor.storage.lock import LockFile
from monitor.storage.migrations import migrate
from monitor.storage.schema import FORMAT_VERSION, TABLES
from monitor.storage.store import Checkpoint

T = TypeVar("T")

_STORED: dict[type, type[schema.Stored]] = {
    Checkpoint: schema.Checkpoint,
    Delta: schema.Delta,
    Scores: schema.Scores,
}


class DataDirectory:
    def __init__(
        self, path: Path, start: Checkpoint | None = None, config: Config | None = None
    ) -> None:
        """Open the directory for this process alone.

        A new one begins as `start`. One of an older format may need the `config` to be migrated.
        """
        self.path = path
        self._database, self._wal = path / "monitor.db", path / "monitor.db-wal"
        self._stale_wal = path / "monitor.db-wal.stale"
        self.columns = MappedColumns(path, self.check_in_place)
        self.journal_bytes = self.commits = 0
        self.commit_seconds = 0.0
        with ExitStack() as opened, self._explained("open"):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = opened.enter_context(closing(LockFile(path)))
            if not self._database.exists():
                self._database.touch(0o600)
            if self._lock.says_stopped:
                self._leave_clean_stop()
            self._db = sqlite3.connect(
                self._database, isolation_level=None, check_same_thread=False
            )
            opened.callback(self._db.close)
            version = self._prepare(start or Checkpoint())
            self._position = self._check_nothing_is_lost(self._db)
            self._open_files = {file: file.stat() for file in (self._database, self._wal)}
            for file in self._open_files:
                _make_private(file)
            with self._undamaged("monitor.db"):
                migrate(self._db, path, version, config or Config())
            opened.callback(self._stop_cleanly)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def check_in_place(self) -> None:
        """Writes to a deleted file succeed, and are gone at the next start."""
        for file in self._open_files:
            if not self._is_in_place(file):
                raise StorageError(
                    f"{file} was deleted or replaced while the monitor was running. Put it back "
                    "if it was moved; otherwise restart the monitor, and send the lost events again"
                )

    def load(self) -> Checkpoint:
        return self._one("the checkpoint", Checkpoint, "SELECT state FROM checkpoint")

    def journal(self) -> Iterator[Delta]:
        self.journal_bytes = 0
        with self._explained("read"):
            for (blob,) in self._db.execute("SELECT delta FROM journal ORDER BY position"):
                self.journal_bytes += len(blob)
                yield self._decode("the journal", blob, Delta)

    def commit(self, delta: Delta) -> None:
        self.check_in_place()
        started, blob = time.perf_counter(), _encode(delta)
        with self._explained("write to"):
            self._db.execute("INSERT INTO journal VALUES (?, ?)", (self._position + 1, blob))
        self._position += 1
        self._lock.note_commit(self._position)
        self.journal_bytes += len(blob)
        self.commits += 1
        self.commit_seconds += time.perf_counter() - started

    def save(self, checkpoint: Checkpoint, archives: Collection[str]) -> None:
        self.check_in_place()
        self.columns.flush()
        with self._explained("write to"), self._db:
            self._db.execute("BEGIN")
            self._db.execute("DELETE FROM journal")
            writer = pieces.PieceWriter(self._db)
            blob = codec.encode(checkpoint, schema.Checkpoint, writer.pack)
            self._db.execute(
                "UPDATE checkpoint SET position = ?, state = ?", (self._position, blob)
            )
            writer.drop_unused()
            for (name,) in self._db.execute("SELECT DISTINCT name FROM archive").fetchall():
                if name not in archives:
                    self._db.execute("DELETE FROM archive WHERE name = ?", (name,))
        self.journal_bytes = 0

    def scrub(self) -> None:
        with self._explained("write to"):
            # VACUUM writes every page anew, and the log then holds the only older copies.
            self._db.execute("VACUUM")
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._stale_wal.unlink(missing_ok=True)

    def put_scores(self, name: str, part: int, scores: Scores) -> None:
        with self._explained("write to"):
            self._db.execute("REPLACE INTO archive VALUES (?, ?, ?)", (name, part, _encode(scores)))

    def get_scores(self, name: str, part: int) -> Scores:
        query = "SELECT scores FROM archive WHERE name = ? AND part = ?"
        return self._one("a baseline", Scores, query, name, part)

    def damaged(self, part: str) -> StorageError:
        return StorageError(f"{self.path}: {part} is damaged or from another time. {RESTORE}")

    def _is_in_place(self, file: Path) -> bool:
        try:
            return os.path.samestat(file.stat(), self._open_files[file])
        except OSError:
            return False

    def _stop_cleanly(self) -> None:
        self._db.close()
        # Without the mark, the next start only takes this stop for a crash.
        with suppress(OSError):
            # SQLite removes its log only once the database holds all of it.
            if self._is_in_place(self._database) and not self._wal.exists():
                self._lock.mark_stopped()

    def _leave_clean_stop(self) -> None:
        """A clean stop leaves no log, so one that is here is from another run."""
        # As immutable, the database is read without that log, and a refusal changes no file.
        address = f"{self._database.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as db:
            if self._check_version(db):
                self._check_nothing_is_lost(db)
        if self._wal.exists():
            _make_private(aside := self._wal.replace(self._stale_wal))
            log.warning(
                "set aside a write-ahead log from another run, as restoring a backup over a "
                "crashed monitor leaves; it can be deleted",
                file=str(aside),
            )
        sync_folder(self.path)
        self._lock.mark_running()

    def _check_version(self, db: sqlite3.Connection) -> int:
        """Returns the format version, which is 0 for a new directory."""
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade threshold-monitor; the data was left untouched"
            )
        if not version and any(self.path.glob("column-*")):
            raise StorageError(f"{self._database} is missing or empty. {RESTORE}")
        return int(version)

    def _prepare(self, start: Checkpoint) -> int:
        """Returns the format version."""
        # No other process reads the database, so it needs no shared-memory file.
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = self._check_version(self._db)
        for setting in (
            "page_size = 16384",
            "journal_mode = WAL",
            "synchronous = FULL",
            "fullfsync = ON",
            "secure_delete = OFF",
            "temp_store = MEMORY",
        ):
            self._db.execute(f"PRAGMA {setting}")
        if not version:
            with self._db:
                for statement in ("BEGIN", *TABLES, f"PRAGMA user_version = {FORMAT_VERSION}"):
                    self._db.execute(statement)
                self._db.execute("INSERT INTO checkpoint VALUES (0, ?)", (_encode(start),))
        return version or FORMAT_VERSION

    def _check_nothing_is_lost(self, db: sqlite3.Connection) -> int:
        """SQLite passes over a damaged log in silence, so the lock file notes each commit too."""
        query = "SELECT position FROM checkpoint UNION SELECT max(position) FROM journal"
        position: int = max((found or 0 for (found,) in db.execute(query)), default=0)
        if position < self._lock.position:
            raise self.damaged("monitor.db-wal, which held the latest commits,")
        return position

    def _one(self, what: str, kind: type[T], query: str, *parameters: object) -> T:
        with self._explained("read"):
            found = self._db.execute(query, parameters).fetchone()
        if not found:
            raise StorageError(f"{self.path}: {what} is missing. {RESTORE}")
        return self._decode(what, found[0], kind)

    def _decode(self, what: str, blob: bytes, kind: type[T]) -> T:
        with self._explained("read"), self._undamaged(what):
            return codec.decode(blob, _STORED[kind], kind, partial(pieces.unpack, self._db))

    @contextmanager
    def _undamaged(self, what: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise StorageError(f"{self.path}: {what} is damaged ({error}). {RESTORE}") from None

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StorageError(f"cannot {action} {self.path}: {cause}") from error
        except sqlite3.DatabaseError as error:
            raise StorageError(f"{self.path}/monitor.db is damaged ({error}). {RESTORE}") from error


def _make_private(file: Path) -> None:
    try:
        file.chmod(0o600)
    except OSError as error:
        log.warning(
            "cannot make a file that holds ids private; give it to the monitor's user",
            file=str(file),
            error=error.strerror,
        )


def _encode(value: Checkpoint | Delta | Scores) -> bytearray:
    return codec.encode(value, _STORED[type(value)])
