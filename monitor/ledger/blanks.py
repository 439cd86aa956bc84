"""What is left of a row that was removed before its time."""

import numpy as np

from monitor.clock import LONG_AGO
from monitor.domain.arrays import Array
from monitor.ledger.codes import CLAIMED_LABEL
from monitor.ledger.delta import Removal
from monitor.ledger.outcomes import UNWEIGHTED, held_alone
from monitor.ledger.rows import Rows


def blank_rows(rows: Rows, removal: Removal, block: int) -> tuple[Array, dict[str, Array]]:
    """A block's removed rows, and by column what they become.

    Their time hides them from everything, and their keys spread over the index.
    """
    addresses = marked(rows, block, removal.rows[block])
    blank = {"key": addresses, "time": LONG_AGO, "outcome": UNWEIGHTED, "model": CLAIMED_LABEL}
    columns = {
        name: np.full(len(addresses), blank.get(name, 0), rows[name].dtype)
        for name in rows.layout.checksums
    }
    kept = labels_kept(rows, removal, block)
    at = addresses.searchsorted(kept)
    columns["key"][at], columns["time"][at] = rows["key"][kept], rows["time"][kept]
    columns["outcome"][at] = held_alone(rows["outcome"][kept])
    return addresses, columns


def labels_kept(rows: Rows, removal: Removal, block: int) -> Array:
    return marked(rows, block, removal.labels_kept.get(block, np.zeros(0, np.uint8)))


def marked(rows: Rows, block: int, bits: Array) -> Array:
    """The addresses that a removal's bits stand for."""
    return np.unpackbits(bits).nonzero()[0] + block * rows.block_size
