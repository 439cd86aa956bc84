"""Every prediction and lone label that is still joinable or still lies in a window."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct, field

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.domain.arrays import Array, grown, select, spread
from monitor.domain.cells import WAITING
from monitor.domain.model_key import ModelKey
from monitor.ledger import outcomes
from monitor.ledger.blanks import blank_rows, labels_kept, marked
from monitor.ledger.blocks import BlockContents, Ranges, is_within
from monitor.ledger.codes import CLAIMED_LABEL, FIRST_NAME, LONE_LABEL, Codebook
from monitor.ledger.delta import Delta, Removal
from monitor.ledger.index import Index
from monitor.ledger.rows import SEGMENT, Layout, Rows, Storage


class LedgerState(Struct):
    layout: Layout = field(default_factory=Layout)
    models: Codebook[ModelKey] = field(default_factory=Codebook)
    values: dict[str, Codebook[str]] = field(default_factory=dict)
    # By model code. A row is tracked while its time is later than this.
    expired_through: Array = field(default_factory=lambda: np.full(FIRST_NAME, LONG_AGO))
    # By model code, the time of the latest row that really expired.
    last_expired: Array = field(default_factory=lambda: np.full(FIRST_NAME, LONG_AGO))
    # By model code, when its first prediction arrived. Those made earlier are loaded history.
    watched_since: Array = field(default_factory=lambda: np.full(FIRST_NAME, FAR_AHEAD))
    # Rows up to this time are gone for every purpose, even if their block is still in use.
    forgotten_through: int = LONG_AGO
    tracked: int = 0


class Ledger:
    def __init__(self, storage: Storage, state: LedgerState) -> None:
        self.state = state
        self.rows = Rows(storage, state.layout)
        self.index = Index(self.rows)
        self._contents = BlockContents(self.rows)

    def write(self, delta: Delta) -> Array:
        """Put a delta into the rows, and return the new rows' addresses."""
        state, rows, new = self.state, self.rows, delta.new_rows
        if delta.new_models:
            state.models.add(delta.new_models)
            codes, shape = list(delta.new_models.values()), state.models.latest.shape
            state.expired_through = grown(state.expired_through, shape)
            state.last_expired = grown(state.last_expired, shape)
            state.watched_since = grown(state.watched_since, shape)
            state.expired_through[codes], state.last_expired[codes] = (
                state.forgotten_through,
                LONG_AGO,
            )
            state.watched_since[codes] = delta.now
        addresses = np.zeros(0, np.intp)
        if new:
            addresses = rows.append(new)
            state.tracked += len(addresses)
            state.models.note_use(new["model"], new["time"])
            for name, added in delta.new_values.items():
                values = state.values.setdefault(name, Codebook())
                values.add(added)
                values.note_use(new[SEGMENT + name], new["time"])
        rows["outcome"][delta.changes.row] = delta.changes.outcome
        rows["outcome"][delta.uncounted_rows] = delta.uncounted_outcomes
        rows["model"][delta.claimed] = CLAIMED_LABEL
        rows.adjust_checksum("outcome", delta.outcome_checksum_change)
        rows.adjust_checksum("model", len(delta.claimed) * (CLAIMED_LABEL - LONE_LABEL))
        if delta.left_out:
            state.models.note_use(np.array(list(delta.left_out)), np.array(delta.now))
        if delta.removal:
            self._write_removal(delta.removal)
        return addresses

    def apply(self, delta: Delta) -> Array:
        removal = delta.removal or Removal()
        for block, bits in removal.rows.items():
            kept = labels_kept(self.rows, removal, block)
            self.index.remove(np.setdiff1d(marked(self.rows, block, bits), kept, True))
        addresses = self.write(delta)
        for block in removal.rows:
            self._contents.recount(block)
        self.index.add(addresses)
        if len(addresses):
            new = delta.new_rows
            self._contents.count(addresses, new["model"], None, outcomes.state_of(new["outcome"]))
        changes = delta.changes
        if len(changes.row):
            models = self.rows["model"].take(changes.row)
            self._contents.count(
                changes.row, models, changes.before, outcomes.state_of(changes.outcome)
            )
        return addresses

    def rebuild(self) -> None:
        """Derive the index and the blocks' counts from the rows, after deltas were only written."""
        self.index.rebuild()
        for block in self.rows.blocks_between(LONG_AGO, FAR_AHEAD):
            self._contents.recount(block)

    def find_held(self, keys: Array) -> Array:
        """The addresses of the rows with one of the keys, tracked or not."""
        held = np.sort(self.index.find(keys)[1])
        return held[self.rows["time"].take(held) > self.state.forgotten_through]

    def find_tracked(self, keys: Array) -> tuple[Array, Array, Array, Array]:
        """Each tracked row with one of the keys: its key's position, address, model and time."""
        positions, rows = self.index.find(keys)
        models, times = self.rows["model"].take(rows), self.rows["time"].take(rows)
        tracked = select(times > spread(self.state.expired_through, models))
        return positions[tracked], rows[tracked], models[tracked], times[tracked]

    def scan(self, model: int, ranges: Ranges) -> Iterator[Array]:
        """The model's rows in any of the ranges of time, in batches."""
        layout, gone = self.state.layout, self.state.forgotten_through
        ranges = [(max(after, gone), through) for after, through in ranges]
        if not (ranges := [each for each in ranges if each[0] < each[1]]):
            return
        overlaps = [(layout.latest > after) & (layout.earliest <= end) for after, end in ranges]
        blocks = (np.any(overlaps, axis=0) & self._contents.blocks_with(model)).nonzero()[0]
        yield from self._rows_in(blocks, model, ranges)

    def oldest(self, model: int, state: int, after: int) -> int:
        """The earliest time past `after` among the model's rows in a label state, or FAR_AHEAD."""
        layout, oldest = self.state.layout, FAR_AHEAD
        blocks = (self._contents.blocks_with(model, state) & (layout.latest > after)).nonzero()[0]
        for block in blocks[np.argsort(layout.earliest[blocks]), None]:
            if layout.earliest[block[0]] >= oldest:
                break
            for found in self._rows_in(block, model, [(after, oldest)]):
                wanted = outcomes.state_of(self.rows["outcome"].take(found)) == state
                oldest = int(self.rows["time"].take(found[wanted]).min(initial=oldest))
        return oldest

    def lone_labels(self) -> int:
        """How many held labels have met no prediction."""
        lone = self.scan(LONE_LABEL, [(LONG_AGO, FAR_AHEAD)])
        return sum(int((~outcomes.is_retracted(self.rows["outcome"][each])).sum()) for each in lone)

    def value_names(self, segment: str) -> list[str]:
        """By code."""
        return self.state.values.get(segment, Codebook()).by_code()

    def expire(self, through: Array, assumed_through: Array) -> tuple[int, int]:
        """Stop tracking rows up to each model's time. Returns the expired and the unmatched."""
        before = self.state.expired_through
        after = np.maximum(before, through)
        moved = after > before
        ranges = set(zip(before[moved].tolist(), after[moved].tolist(), strict=True))
        expired = unmatched = 0
        for block in {block for each in ranges for block in self.rows.blocks_between(*each)}:
            span = self.rows.span(block)
            times = self.rows["time"][span]
            near = ((times > before.min()) & (times <= after.max())).nonzero()[0]
            times, models = times[near], self.rows["model"][span][near]
            states = outcomes.state_of(self.rows["outcome"][span][near])
            passing = (times > before[models]) & (times <= after[models])
            assumable = (states == outcomes.ASSUMABLE) & (times > assumed_through[models])
            expired += int((passing & ((states == WAITING) | assumable)).sum())
            unmatched += int((passing & (models == LONE_LABEL) & (states < WAITING)).sum())
            self.state.tracked -= int(passing.sum())
            np.maximum.at(self.state.last_expired, models[passing].astype(np.intp), times[passing])
        self.state.expired_through = after
        return expired, unmatched

    def count_expiring(self, through: Array) -> int:
        """How many tracked rows are no later than their model's time."""
        before, layout, count = self.state.expired_through, self.state.layout, 0
        for block in self.rows.blocks_between(int(before.min()), int(through.max())):
            if before.max() < layout.earliest[block] and layout.latest[block] <= through.min():
                count += int(layout.filled[block])
            else:
                span = self.rows.span(block)
                times, models = self.rows["time"][span], self.rows["model"][span]
                count += int(((times > before[models]) & (times <= through[models])).sum())
        return count

    def reopen(self) -> None:
        """Take back the limits on age as far as no row has passed them, in case they were eased."""
        state = self.state
        state.forgotten_through = min(state.forgotten_through, int(state.last_expired.max()))
        state.expired_through = np.maximum(state.last_expired, state.forgotten_through)

    def forget(self, through: int) -> dict[str, list[int]]:
        """Free the blocks that only rows up to this time were using, and their segment values.

        Returns those values' codes, by segment.
        """
        self.state.forgotten_through = through
        layout = self.state.layout
        for block in np.flatnonzero((layout.filled > 0) & (layout.latest <= through)).tolist():
            self.index.remove(self.rows.addresses(block))
            self.rows.release(block)
            self._contents.recount(block)
        return {
            segment: [values.codes.pop(name) for name in values.unused_since(through)]
            for segment, values in self.state.values.items()
        }

    def _write_removal(self, removal: Removal) -> None:
        state, rows = self.state, self.rows
        for block in removal.rows:
            addresses, blanks = blank_rows(rows, removal, block)
            for name, values in blanks.items():
                rows[name][addresses] = values
        for name, change in removal.checksum_changes.items():
            rows.adjust_checksum(name, change)
        state.tracked -= removal.tracked
        for key in removal.models:
            state.models.drop([state.models.codes[key]])
        for segment, codes in removal.values.items():
            state.values[segment].drop(codes)

    def _rows_in(self, blocks: Array, model: int, ranges: Ranges) -> Iterator[Array]:
        """A model's rows in some blocks and ranges of time, about a block's worth at a time."""
        offsets, size, first = list[Array](), 0, 0
        for stop, block in enumerate(blocks.tolist(), 1):
            offsets.append(self._contents.offsets(block, model, ranges))
            size += len(offsets[-1])
            if size >= self.rows.block_size or stop == len(blocks):
                starts = blocks[first:stop] << self.state.layout.block_bits
                found = np.concatenate(offsets) + starts.repeat(list(map(len, offsets)))
                if (wanted := is_within(self.rows["time"].take(found), ranges)).any():
                    yield found[select(wanted)]
                offsets, size, first = [], 0, stop
