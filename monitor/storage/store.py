"""What the engine needs from storage, and the version of it that keeps nothing."""

from collections.abc import Collection, Iterator, Mapping
from typing import Protocol

from msgspec import Struct, field

from monitor.clock import LONG_AGO
from monitor.domain.model_key import ModelKey
from monitor.domain.positions import Bookmark, Cursor, Mark, Positions
from monitor.domain.scores import Scores
from monitor.errors import StorageError
from monitor.ledger.delta import Delta
from monitor.ledger.keeping import Keeping
from monitor.ledger.ledger import LedgerState
from monitor.ledger.rows import MemoryStorage, Storage
from monitor.models.state import ModelState
from monitor.models.windows.baseline import Archive


class Checkpoint(Struct):
    ledger: LedgerState = field(default_factory=LedgerState)
    models: dict[ModelKey, ModelState] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    marks: dict[str, Mark] = field(default_factory=dict)
    bookmarks: dict[str, Bookmark] = field(default_factory=dict)
    cursors: dict[str, Cursor] = field(default_factory=dict)
    resets: dict[str, int] = field(default_factory=dict)
    # Every class that was ever configured, since an id's rows may be held under any.
    classes: list[str] = field(default_factory=list)
    keeping: Keeping = field(default_factory=Keeping)
    keeping_at_most: Keeping = field(default_factory=Keeping)
    last_active: int = LONG_AGO

    def note_positions(self, positions: Positions) -> None:
        self.marks |= positions.marks
        self.bookmarks |= positions.bookmarks
        for key in positions.dropped_marks:
            self.marks.pop(key, None)
        for key, cursor in positions.cursors.items():
            earlier = self.cursors.pop(key, None)
            if cursor:
                self.cursors[key] = cursor.after(earlier)

    def count(self, amounts: Mapping[str, int]) -> None:
        for key, amount in amounts.items():
            self.counts[key] = self.counts.get(key, 0) + amount


class Store(Archive, Protocol):
    journal_bytes: int
    commits: int
    commit_seconds: float

    @property
    def columns(self) -> Storage: ...

    def load(self) -> Checkpoint: ...

    def journal(self) -> Iterator[Delta]:
        """The deltas committed since the checkpoint, in order."""

    def commit(self, delta: Delta) -> None: ...

    def check_in_place(self) -> None:
        """Raises StorageError if the next start would not find what is written now."""

    def damaged(self, part: str) -> StorageError: ...

    def save(self, checkpoint: Checkpoint, archives: Collection[str]) -> None:
        """Replace the checkpoint and the journal, and drop any archive that is not named."""

    def scrub(self) -> None:
        """Leave no copy of anything that has been replaced or dropped."""


class MemoryStore:
    def __init__(self, start: Checkpoint | None = None) -> None:
        self.journal_bytes = self.commits = 0
        self.commit_seconds = 0.0
        self.columns = MemoryStorage()
        self._start = start or Checkpoint()
        self._scores: dict[tuple[str, int], Scores] = {}

    def load(self) -> Checkpoint:
        return self._start

    def journal(self) -> Iterator[Delta]:
        return iter(())

    def commit(self, delta: Delta) -> None:
        """Nothing outlives the process, so there is nothing to journal."""

    def check_in_place(self) -> None:
        """There are no files to lose."""

    def damaged(self, part: str) -> StorageError:
        return StorageError(f"{part} is damaged")

    def save(self, checkpoint: Checkpoint, archives: Collection[str]) -> None:
        self._scores = {key: kept for key, kept in self._scores.items() if key[0] in archives}

    def scrub(self) -> None:
        """There are no files to hold copies."""

    def put_scores(self, name: str, part: int, scores: Scores) -> None:
        self._scores[name, part] = scores

    def get_scores(self, name: str, part: int) -> Scores:
        return self._scores[name, part]
