"""Works out the removal of a model's rows or of an id's, without changing anything."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from monitor.clock import FAR_AHEAD, LONG_AGO
from monitor.domain.arrays import Array, split_by
from monitor.domain.events import scope_of
from monitor.ledger.blanks import blank_rows, marked
from monitor.ledger.codes import FIRST_NAME
from monitor.ledger.delta import Removal
from monitor.ledger.ledger import Ledger
from monitor.ledger.rows import SEGMENT, Rows, checksum


def plan_erasing(ledger: Ledger, keys: Array) -> Removal:
    rows, bits = ledger.rows, {}
    # Rows past their retention go too, since they stay in place until their whole block is old.
    addresses = np.unique(ledger.index.find(keys)[1])
    for block, own in split_by(addresses >> rows.layout.block_bits):
        bits[block] = np.packbits(np.isin(rows.addresses(block), addresses[own]))
    removal, held = _removal(ledger, bits), np.unique(ledger.find_held(keys))
    removal.erased = {name: rows[name].take(held) for name in rows.layout.checksums}
    return removal


def plan_forgetting(ledger: Ledger, names: Collection[str]) -> Removal:
    """The models' predictions, and the labels that were held for them alone."""
    rows, bits, scopes = ledger.rows, {}, list(map(scope_of, names))
    codes = {key: code for key, code in ledger.state.models.codes.items() if key.name in names}
    for block in rows.blocks_between(LONG_AGO, FAR_AHEAD):
        model, score = (rows[name][rows.span(block)] for name in ("model", "score"))
        goes = np.isin(model, list(codes.values()), kind="table")
        lone = (model < FIRST_NAME).nonzero()[0]
        goes[lone] = np.isin(score[lone], scopes)
        if goes.any():
            bits[block] = np.packbits(goes)
    removal = _removal(ledger, bits)
    removal.models = list(codes)
    return removal


def _removal(ledger: Ledger, bits: dict[int, Array]) -> Removal:
    rows, state, changes, tracked = ledger.rows, ledger.state, Counter[str](), 0
    for block, own in bits.items():
        at = marked(rows, block, own)
        tracked += int((rows["time"][at] > state.expired_through[rows["model"][at]]).sum())
        for name, blank in blank_rows(rows, at).items():
            changes[name] = (changes[name] + checksum(blank) - checksum(rows[name][at])) % (1 << 64)
    values = {segment: _only_in(rows, SEGMENT + segment, bits) for segment in state.values}
    return Removal(bits, dict(changes), tracked, [], values, {})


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
