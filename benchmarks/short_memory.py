"""Ingest when only a quarter of the ledger's pages may stay in memory.

A container's limit needs root to set, so this stands in for one. Before each batch it drops pages
from the kernel's cache until the share is left. The two columns that every lookup reads go last.
"""

import ctypes
import mmap
import os
import time

import numpy as np

from benchmarks.tables import print_table
from benchmarks.workload import scratch
from monitor.ledger.rows import bytes_per_row
from tests.support.inprocess import Monitor

ROWS, BATCH, SECONDS = 10_000_000, 1000, 20
_CHUNK = 1 << 21
_mincore = ctypes.CDLL(None).mincore


def predictions(ids):
    return b"\n".join(b'{"id":%d,"score":0.25}' % each for each in ids)


def labels(ids):
    return b"\n".join(b'{"id":%d,"label":0}' % each for each in ids)


def cached_chunks(monitor, random):
    """Each chunk's column, start and cached bytes, in the order to drop them."""
    rows, found = monitor.engine.ledger.rows, []
    for number, name in enumerate(rows.layout.columns):
        pages = np.zeros(
            -(-len(rows) * rows[name].itemsize // _CHUNK) * _CHUNK // mmap.PAGESIZE, "u1"
        )
        size = ctypes.c_size_t(len(rows) * rows[name].itemsize)
        assert not _mincore(ctypes.c_void_p(rows[name].ctypes.data), size, pages.ctypes)
        cached = (pages & 1).reshape(-1, _CHUNK // mmap.PAGESIZE).sum(axis=1) * mmap.PAGESIZE
        found += [
            ((name in ("key", "link"), random.random()), number, n * _CHUNK, int(size))
            for n, size in enumerate(cached)
        ]
    return [each[1:] for each in sorted(found) if each[-1]]


def keep_within(limit, monitor, folder, random):
    chunks = cached_chunks(monitor, random)
    excess = sum(size for *_, size in chunks) - limit
    for number, start, size in chunks:
        if excess <= 0:
            break
        mapped, excess = monitor.store.columns._maps[number], excess - size
        mapped.flush(start, _CHUNK)
        mapped.madvise(mmap.MADV_DONTNEED, start, _CHUNK)
        with (folder / f"column-{number}").open("rb") as file:
            os.posix_fadvise(file.fileno(), start, _CHUNK, os.POSIX_FADV_DONTNEED)


def rate(monitor, folder, share, labelled):
    """Events a second of wall time, for new predictions and as many labels, less the dropping."""
    random, seconds, events = np.random.default_rng(0), 0, 0
    ends = time.perf_counter() + SECONDS
    while time.perf_counter() < ends and events < ROWS // 20:
        held = len(monitor.engine.ledger.rows)
        keep_within(share * held * bytes_per_row(0), monitor, folder, random)
        made, known = predictions(range(held, held + BATCH)), labels(labelled(random, held))
        began = time.perf_counter()
        assert monitor.predict(made)["accepted"] == monitor.label(known)["accepted"] == BATCH
        seconds, events = seconds + time.perf_counter() - began, events + 2 * BATCH
    return f"{events / seconds:,.0f}"


def main():
    kinds = {
        "Of the latest predictions": lambda random, held: range(held - BATCH, held),
        "Of any predictions held": lambda random, held: random.integers(held, size=BATCH).tolist(),
    }
    with scratch() as folder:
        monitor = Monitor(folder, block_bits=16)
        for start in range(0, ROWS, 100_000):
            monitor.predict(predictions(range(start, start + 100_000)))
        monitor.engine.checkpoint()
        shares = {"All": 2, "A half": 1 / 2, "A quarter": 1 / 4}
        rows = (
            (name, *(rate(monitor, folder, share, each) for each in kinds.values()))
            for name, share in shares.items()
        )
        print(f"Events a second, in batches of {BATCH:,}, with {ROWS:,} rows held.\n")
        print_table(("Of the rows in memory", *(f"Labels {each.lower()}" for each in kinds)), rows)
