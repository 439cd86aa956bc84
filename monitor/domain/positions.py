"""How far each source has read. A position is committed together with the rows that it covers."""

from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from monitor.domain.arrays import Array


class Stamp(NamedTuple):
    inode: int
    size: int
    # In nanoseconds.
    changed: int


class Fingerprint(Struct, frozen=True):
    """Checksums of a file's first `size` bytes."""

    size: int = 0
    # Of the whole blocks, from which a longer file's can go on, and of every byte.
    blocks: int = 0
    whole: int = 0
    # From the start to the end of each line in the first kilobyte.
    heads: tuple[int, ...] = (0,)
    tail: int = 0
    # Of a longer start, which tells apart files that share a long header.
    opening: int = 0


class Mark(Struct, frozen=True):
    """How much of a followed file was read."""

    key: str
    # Sources that take the same events from a file share a scope, and read it once between them.
    scope: str
    pattern: str
    # The file's name before any rotation, and its time of last change when it was first seen.
    origin: str
    first_seen: int
    inode: int
    # Rises with each mark that is stored.
    serial: int = 0
    read: Fingerprint = Fingerprint()
    line: int = 1
    size_seen: int = 0
    has_grown: bool = False
    day_first: bool | None = None
    latest_time: int = 0
    # Set once the file has been read to its end as it was then.
    finished: Stamp | None = None


class Bookmark(Struct, frozen=True):
    """The next offset to read in one Kafka partition, and that partition's clock."""

    topic: str
    topic_id: str
    partitions: int
    offset: int
    clock: int


class Cursor(Struct, frozen=True):
    """How far one SQL query was read."""

    # Every row that was committed by this time has been read.
    read_through: int
    # Rows under this value of the cursor column are never read again. Its type, and its text.
    floor: tuple[str, str] | None = None
    # A hash of each row from the floor up that was counted.
    seen: tuple[Array, ...] = ()
    # Whether `seen` holds only the rows since the cursor before this one.
    is_step: bool = False
    has_caught_up: bool = False
    # The latest time that an event took from the cursor column.
    latest_time: int = 0

    def after(self, earlier: "Cursor | None") -> "Cursor":
        if not earlier or not self.is_step:
            return self
        return replace(self, seen=earlier.seen + self.seen, is_step=False)


class Positions(Struct):
    # By key.
    marks: dict[str, Mark] = field(default_factory=dict)
    dropped_marks: list[str] = field(default_factory=list)
    # By kind of event, since a topic for both kinds can have one committed without the other.
    bookmarks: dict[str, Bookmark] = field(default_factory=dict)
    # By query. None drops one.
    cursors: dict[str, Cursor | None] = field(default_factory=dict)
