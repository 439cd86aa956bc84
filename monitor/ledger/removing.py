"""Works out the removal of a model's rows or of an id's, without changing anything."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.domain.arrays import Array, split_by
from monitor.domain.cells import POSITIVE
from monitor.domain.events import scope_of
from monitor.domain.model_key import ModelKey
from monitor.ledger import outcomes
from monitor.ledger.blanks import blank_rows, marked
from monitor.ledger.codes import CLAIMED_LABEL, FIRST_NAME
from monitor.ledger.delta import Removal
from monitor.ledger.ledger import Ledger
from monitor.ledger.rows import SEGMENT, Rows, checksum


def plan_erasing(ledger: Ledger, keys: Array) -> Removal:
    rows, held = ledger.rows, np.unique(ledger.find_held(keys))
    removal = Removal(erased={name: rows[name].take(held) for name in rows.layout.checksums})
    # Rows past their retention go too, since they stay in place until their whole block is old.
    addresses = np.unique(ledger.index.find(keys)[1])
    for block, own in split_by(addresses >> rows.layout.block_bits):
        removal.rows[block] = np.packbits(np.isin(rows.addresses(block), addresses[own]))
    return _completed(ledger, removal)


def plan_forgetting(ledger: Ledger, models: list[ModelKey], names: Collection[str]) -> Removal:
    """The models' predictions, and the labels that were held for those `names` alone."""
    rows, removal, scopes = ledger.rows, Removal(models=models), list(map(scope_of, names))
    is_going = np.zeros(1 << 16, bool)
    is_going[[ledger.state.models.codes[key] for key in models]] = True
    for block in rows.blocks_between(LONG_AGO, FAR_AHEAD):
        model, score = (rows[name][rows.span(block)] for name in ("model", "score"))
        goes, lone = is_going.take(model), (model < FIRST_NAME).nonzero()[0]
        kept = goes.copy()
        kept[goes] = _holds_last_copy(ledger, rows.addresses(block)[goes], is_going)
        goes[lone] = np.isin(score[lone], scopes)
        for bits, chosen in ((removal.rows, goes), (removal.labels_kept, kept)):
            if chosen.any():
                bits[block] = np.packbits(chosen)
    return _completed(ledger, removal)


def _holds_last_copy(ledger: Ledger, addresses: Array, is_going: Array) -> Array:
    """Of a label that is for every model, and that a prediction may yet come for."""
    rows, expired = ledger.rows, ledger.state.expired_through
    outcome, time = outcomes.held_alone(rows["outcome"][addresses]), rows["time"][addresses]
    has_news = (outcomes.state_of(outcome) <= POSITIVE) | outcomes.is_retracted(outcome)
    is_tracked = time > np.maximum(
        expired.take(rows["model"].take(addresses)), expired[CLAIMED_LABEL]
    )
    is_last = has_news & ~outcomes.is_own(outcome) & is_tracked
    suspects = is_last.nonzero()[0]
    asking, others, models, _ = ledger.find_tracked(rows["key"].take(addresses[suspects]))
    is_copy = outcomes.held_alone(rows["outcome"][others]) == outcome[suspects[asking]]
    is_last[suspects[asking[is_copy & ~is_going.take(models)]]] = False
    return np.asarray(is_last)


def _completed(ledger: Ledger, removal: Removal) -> Removal:
    rows, state, changes = ledger.rows, ledger.state, Counter[str]()
    for block in removal.rows:
        at, blanks = blank_rows(rows, removal, block)
        for columns, sign in (({name: rows[name][at] for name in blanks}, -1), (blanks, 1)):
            is_tracked = columns["time"] > state.expired_through[columns["model"]]
            removal.tracked -= sign * int(is_tracked.sum())
            changes.update({name: sign * checksum(each) for name, each in columns.items()})
    removal.checksum_changes = {name: change % (1 << 64) for name, change in changes.items()}
    removal.values = {name: _only_in(rows, SEGMENT + name, removal.rows) for name in state.values}
    return removal


def _only_in(rows: Rows, column: str, bits: Mapping[int, Array]) -> list[int]:
    """The codes of the segment values that these rows have, and no others."""
    is_left = np.zeros(1 << 16, bool)
    for block, own in bits.items():
        is_left[rows[column][marked(rows, block, own)]] = True
    is_left[:FIRST_NAME] = False
    for block in rows.blocks_between(LONG_AGO, FAR_AHEAD):
        if not is_left.any():
            break
        codes = rows[column][rows.span(block)]
        if block in bits:
            codes = np.delete(codes, marked(rows, 0, bits[block]))
        is_left[codes] = False
    return list(map(int, is_left.nonzero()[0]))
