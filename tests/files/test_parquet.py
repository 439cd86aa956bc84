"""A Parquet file that DuckDB hands over in several parts, each unpacked ahead of its turn."""

import threading

import numpy as np
import pandas as pd
import pytest

from monitor.config import Config
from monitor.inputs.files.reader import Reading, read_batches

SCORES = np.linspace(0, 1, 300_000)


@pytest.fixture
def batches(tmp_path):
    pd.DataFrame({"score": SCORES}).to_parquet(path := tmp_path / "p")
    return read_batches(str(path), Reading("prediction", ids_optional=True), Config(), 0)


def test_every_row_comes_once_and_in_order(batches):
    scores = np.concatenate([batch.events.score for batch, _ in batches])
    assert np.array_equal(scores, SCORES)


def test_a_reading_that_stops_early_leaves_no_thread_to_be_forked_with(batches):
    before = set(threading.enumerate())
    next(batches)
    batches.close()
    assert set(threading.enumerate()) <= before
