"""A prediction that repeats an id is a retry, brings a label, or is rejected with its cause."""

import numpy as np
import pytest

from monitor.clock import DAY
from tests.support.inprocess import START, Monitor
from tests.support.rows import cells

SETTINGS = {"threshold": "served", "segments": ["region"], "fields": {"amount": "amount"}}
ROW = {"id": "a", "score": 0.9, "time": START, "threshold": 0.5, "amount": 19.99, "region": "eu"}
CHANGES = [
    ({"amount": 20}, "amount"),
    ({"amount": 0}, "amount"),
    ({"weight": 2}, "weight"),
    ({"flagged": False}, "decision"),
    ({"threshold": 0.95}, "decision"),
    ({"region": "us"}, "value of 'region'"),
]


def repeated(monitor, first, repeat, together):
    if together:
        return monitor.predict([first, repeat])
    monitor.predict(first)
    return monitor.predict(repeat)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("label", [None, 1])
@pytest.mark.parametrize(("change", "field"), CHANGES)
def test_a_repeat_that_would_be_dropped_is_rejected(change, field, label, together):
    monitor, row = Monitor(**SETTINGS), ROW | {"label": label}
    reply = repeated(monitor, row, row | change, together)
    assert (reply["accepted"], reply["rejected"]) == (together, 1)
    assert f"repeats an id with another {field}," in reply["errors"][0]["reason"]
    scrape = monitor.scrape()
    assert [scrape.events("prediction", fate) for fate in ("conflict", "duplicate")] == [1, 0]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"amount": float(np.float32(19.99))},
        {"amount": None, "region": None},
        {"threshold": 0.6},
        {"flagged": True},
    ],
)
def test_a_repeat_that_says_nothing_else_is_a_retry(change, together):
    assert repeated(Monitor(**SETTINGS), ROW, ROW | change, together)["rejected"] == 0


@pytest.mark.parametrize(("change", "field"), CHANGES)
def test_a_repeat_that_differs_still_brings_its_label(change, field):
    monitor = Monitor(**SETTINGS)
    assert repeated(monitor, ROW, ROW | change | {"label": 1}, False)["accepted"] == 1
    assert monitor.report()["confusion"] == cells(tp=1)


def test_a_labelled_repeat_may_have_its_own_date_and_no_weight():
    monitor = Monitor(**SETTINGS)
    monitor.predict(ROW | {"weight": 5, "time": START - DAY})
    assert [monitor.predict(ROW | {"label": 1})["accepted"] for _ in range(2)] == [1, 1]


def test_a_row_is_rejected_or_overruled_but_not_both():
    monitor = Monitor(**SETTINGS)
    monitor.predict(row := ROW | {"time": START - 1, "label": 0})
    monitor.label({"id": "a", "label": 1})
    reply = monitor.predict([row | {"score": 0.8}, row | {"amount": 1}, row, ROW | {"id": "b"}])
    assert (reply["accepted"], reply["overruled"]) == (1, 1)
    assert [each["line"] for each in reply["errors"]] == [1, 2]


def test_settings_that_changed_since_the_first_make_no_difference():
    monitor = Monitor()
    monitor.predict(ROW)
    monitor.reload(**SETTINGS | {"threshold": 0.95})
    for _ in range(2):
        assert monitor.predict([ROW, ROW | {"id": "b"}])["rejected"] == 0


def test_a_value_that_was_pooled_may_since_have_a_name():
    monitor = Monitor(**SETTINGS, limits={"segment_values": 1})
    rows = [ROW, ROW | {"id": "b", "region": "us"}]
    assert monitor.predict(rows * 2)["rejected"] == 0
    assert monitor.predict(ROW | {"region": "us"})["rejected"] == 1
    monitor.reload(limits={"segment_values": 2})
    monitor.predict(ROW | {"id": "c", "region": "us"})
    assert monitor.predict(rows)["rejected"] == 0


@pytest.mark.parametrize("value", ["1.0", "TRUE", "Zu\u0308rich", "\\N"])
def test_a_value_that_was_stored_as_it_was_spelled_is_the_same_value(value):
    monitor, row = Monitor(**SETTINGS), ROW | {"region": value}
    monitor.predict(row)
    values = monitor.engine.ledger.state.values["region"]
    values.codes = dict.fromkeys([value], *values.codes.values())
    assert monitor.predict(row)["rejected"] == 0


def test_a_multiclass_row_is_one_repeat():
    monitor = Monitor(classes=["x", "y", "z"], segments=["region"])
    row = {"id": "a", "scores": [0.7, 0.2, 0.1], "label": "x", "region": "eu"}
    monitor.predict(row)
    assert monitor.predict(row | {"region": "us"})["rejected"] == 1
    assert monitor.predict(row | {"region": "us", "label": "y"})["accepted"] == 1
