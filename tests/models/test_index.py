import numpy as np

from monitor.ledger.index import Index
from monitor.ledger.rows import Layout, MemoryStorage, Rows


def test_it_finds_exactly_the_held_rows_as_it_grows_and_blocks_are_reused():
    random = np.random.default_rng(1)
    rows = Rows(MemoryStorage(), Layout(block_bits=4))
    index, held = Index(rows), {}
    # Few distinct keys, so that chains are long and ids repeat.
    keys = random.integers(0, 1 << 64, 400, np.uint64)
    for _ in range(150):
        new = random.choice(keys, random.integers(1, 60))
        addresses = rows.append({"key": new, "time": np.ones(len(new), int)})
        index.add(addresses)
        assert not held.keys() & set(addresses.tolist())
        held |= dict(zip(addresses.tolist(), new.tolist(), strict=True))
        block = random.choice(np.flatnonzero(rows.layout.filled))
        span = rows.span(block)
        index.remove(rows.addresses(block))
        rows.release(block)
        held = {row: key for row, key in held.items() if not span.start <= row < span.stop}
        positions, found = index.find(keys)
        assert sorted(zip(found.tolist(), keys[positions].tolist(), strict=True)) == sorted(
            held.items()
        )
