"""What is left of a row that was removed before its time."""

import numpy as np

from monitor.clock import LONG_AGO
from monitor.domain.arrays import Array
from monitor.ledger.codes import CLAIMED_LABEL
from monitor.ledger.outcomes import UNWEIGHTED
from monitor.ledger.rows import Rows


def blank_rows(rows: Rows, addresses: Array) -> dict[str, Array]:
    """By column. Their time hides them from everything, and their keys spread over the index."""
    values = {"key": addresses, "time": LONG_AGO, "outcome": UNWEIGHTED, "model": CLAIMED_LABEL}
    return {
        name: np.full(len(addresses), values.get(name, 0), rows[name].dtype)
        for name in rows.layout.checksums
    }


def marked(rows: Rows, block: int, bits: Array) -> Array:
    """The addresses that a removal's bits stand for."""
    return np.unpackbits(bits).nonzero()[0] + block * rows.block_size
