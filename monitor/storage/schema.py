"""The stored format, written down apart from the classes that run.

Every record is checked against this on its way to the disk and back. No field has a default and no
unknown key is allowed, so a change here, or in a running class, fails until it has a migration.
Times are Unix milliseconds.

Beside the database, file `column-N` holds the N-th of `Layout.columns`, little-endian:

    key           u8  half of the id's MurmurHash3
    time          i8  when the prediction was made
    score         f8  for a lone label, 0 or a hash of the model that it names
    outcome       i8  it was retracted << 53 | the label named its model << 52 | its time << 4
                      | it gave that time << 3 | state
    model         u2  a code of `Ledger.models`; 0 is a lone label, and 1 one that found its row
    link          i4  the index's own, and rebuilt at each start
    flagged       b1  whether it was flagged when it came
    extra_weight  i8  the weight in millionths, less a million
    amount        f8  0.0 is none, and -0.0 an amount of 0
    segment:NAME  u2  a code of `Ledger.values`; 0 is not recorded, and 1 pooled. Versions are
                      under the name "(version)"

A row that was removed has its address for a key, model 1, state 4, the time -2**60, and zeros.
"""

from msgspec import Struct

FORMAT_VERSION = 3
TABLES = (
    "CREATE TABLE checkpoint (position INTEGER NOT NULL, state BLOB NOT NULL)",
    "CREATE TABLE journal (position INTEGER PRIMARY KEY, delta BLOB NOT NULL)",
    "CREATE TABLE archive (name TEXT, part INTEGER, scores BLOB, PRIMARY KEY (name, part))",
    "CREATE TABLE pieces (digest BLOB PRIMARY KEY, array BLOB NOT NULL)",
)

# Its numpy type and shape, a base, and the type and bytes of what to add to that base.
Array = tuple[str, tuple[int, ...], int, str, memoryview]
# In a checkpoint, in place of that second type. The bytes are then 16-byte digests, each naming a
# row of the table `pieces`, whose Arrays follow one another.
IN_PIECES = "pieces"
# A model's name, and its class or "".
ModelKey = tuple[str, str]


class Stored(Struct, forbid_unknown_fields=True):
    pass


class Fingerprint(Stored):
    size: int
    blocks: int
    whole: int
    heads: list[int]
    tail: int
    opening: int


class Mark(Stored):
    key: str
    scope: str
    pattern: str
    origin: str
    first_seen: int
    inode: int
    serial: int
    read: Fingerprint
    line: int
    size_seen: int
    has_grown: bool
    day_first: bool | None
    latest_time: int
    # The file's inode, size and time of last change in nanoseconds.
    finished: tuple[int, int, int] | None


class Bookmark(Stored):
    topic: str
    topic_id: str
    partitions: int
    offset: int
    clock: int


class Cursor(Stored):
    read_through: int
    # The type and the text of a value of the cursor column.
    floor: tuple[str, str] | None
    # Half of the MurmurHash3 of a JSON array for each row, as `inputs/sql/rows.py` makes it.
    seen: list[Array]
    is_step: bool
    has_caught_up: bool
    latest_time: int


class Layout(Stored):
    block_bits: int
    columns: list[str]
    filled: Array
    earliest: Array
    latest: Array
    checksums: dict[str, int]


class ModelCodes(Stored):
    codes: dict[ModelKey, int]
    latest: Array


class ValueCodes(Stored):
    codes: dict[str, int]
    latest: Array


class Ledger(Stored):
    layout: Layout
    models: ModelCodes
    values: dict[str, ValueCodes]
    expired_through: Array
    last_expired: Array
    watched_since: Array
    forgotten_through: int
    tracked: int


class History(Stored):
    """A key is cohort << 26 | segment value's code << 10 | bucket << 3 | cell.

    The cohort is time // step, and the cell 3 * flagged + state. Buckets to 122 are waits up to
    5/64, 5/32, 5/16, 5/8, 1, 2 and 3 steps, and then 4, 5, 6 and 7 times each power of two. 124 is
    a wait that is not known, and 125 a prediction of weight 0. 126 and 127 count labels by the
    step in which they were received, and in which they became known.
    """

    step: int
    keys: Array
    rows: Array
    extra_weight: Array


class Baseline(Stored):
    reset_at: int
    first: int
    last: int | None
    archive_name: str
    archived_parts: int
    earlier_rows: int
    file_set_aside: str | None


class Episode(Stored):
    kind: str
    segment: str
    value: str
    fired: int
    began: int
    reference_start: int
    reference_end: int
    cleared: int | None
    recovered: int | None
    reference_level: float | None
    level: float | None
    errors: int
    expected_errors: float
    predictions: int
    release: str
    is_withdrawn: bool


class Alarms(Stored):
    starts_at: int
    final_through: int
    judged_through: int
    news_from: int
    episodes: list[Episode]


class LatestMisses(Stored):
    rows: Array
    ids: list[str]


class Model(Stored):
    history: History
    segment_histories: dict[str, History]
    predictions: list[int]
    left_out: list[int]
    score_range: list[float]
    first_time: int
    latest_arrival: int
    latest_label: int
    longest_wait: int
    assume_after: int | None
    assumed_through: int
    baseline: Baseline
    alarms: Alarms
    latest_misses: LatestMisses
    thresholds: list[tuple[int, float]]


class Keeping(Stored):
    # Each model's horizon, with "" for the default, and under None how long rows are held.
    in_force: dict[str | None, int]
    configured: dict[str | None, int]
    shortens_at: int | None


class Checkpoint(Stored):
    """The one row of the table `checkpoint`."""

    ledger: Ledger
    models: dict[ModelKey, Model]
    counts: dict[str, int]
    marks: dict[str, Mark]
    bookmarks: dict[str, Bookmark]
    cursors: dict[str, Cursor]
    resets: dict[str, int]
    classes: list[str]
    # How long rows are kept at least, and at most. The two differ only with `horizon: auto`.
    keeping: Keeping
    keeping_at_most: Keeping
    last_active: int


class Changes(Stored):
    row: Array
    before: Array
    outcome: Array
    wait: Array


class Positions(Stored):
    marks: dict[str, Mark]
    dropped_marks: list[str]
    bookmarks: dict[str, Bookmark]
    cursors: dict[str, Cursor | None]


class Removal(Stored):
    # By block, a bit for each of its rows, the first in the highest bit.
    rows: dict[int, Array]
    # Those of them that keep their key, time and outcome.
    labels_kept: dict[int, Array]
    checksum_changes: dict[str, int]
    tracked: int
    models: list[ModelKey]
    values: dict[str, list[int]]
    erased: dict[str, Array]


class Delta(Stored):
    """A row of the table `journal`: the effect of one batch."""

    now: int
    new_rows: dict[str, Array]
    new_models: dict[ModelKey, int]
    new_values: dict[str, dict[str, int]]
    changes: Changes
    uncounted_rows: Array
    uncounted_outcomes: Array
    outcome_checksum_change: int
    claimed: Array
    miss_rows: Array
    miss_ids: list[str]
    counts: dict[str, int]
    positions: Positions
    left_out: dict[int, tuple[int, int]]
    thresholds: list[tuple[int, int, float]]
    removal: Removal | None


class SegmentValues(Stored):
    names: list[str]
    codes: Array


class Scores(Stored):
    """A row of the table `archive`: some of a baseline's rows, after they left the ledger."""

    score: Array
    state: Array
    flagged: Array
    weight: Array | None
    segments: dict[str, SegmentValues]
