"""Windows by a count of labels, over months. The oracle checks their edges."""

import pytest

from monitor.clock import DAY
from monitor.config import parse_config
from monitor.config.checks import SettingError
from tests.support.inprocess import Monitor
from tests.support.rows import cells, labelled


def test_it_holds_rows_for_as_long_as_it_needs_them_and_no_longer(tmp_path):
    monitor = Monitor(
        tmp_path, 3, windows=["1d", "100 labels"], labels={"delay": "0s", "horizon": "30d"}
    )
    for day in range(200):
        monitor.predict(labelled(cells(tp=1) if day % 4 else cells(fn=1), day))
        monitor.wait(DAY)
        if day == 49:
            young = monitor.report("100 labels")
    assert young["provisional_reason"].startswith("only 50 settled rows have a label")
    monitor.crash_and_restart()
    report = monitor.report("100 labels")
    assert (report["confusion"], report["provisional"]) == (cells(tp=75, fn=25), False)
    assert monitor.scrape().value("classifier_recall_ratio", window="100 labels", threshold="0.5")
    # A hundred, and those within the horizon.
    assert 130 <= len(monitor.engine.ledger.rows) <= 140


def test_kafka_refuses_it():
    source = {"kafka": {"bootstrap.servers": "b", "group.id": "g"}, "predictions": "p"}
    with pytest.raises(SettingError) as refused:
        parse_config({"windows": ["200 labels"], "sources": [source], "labels": {"delay": "1d"}})
    assert (refused.value.key, "give a duration" in refused.value.problem) == ("windows", True)
