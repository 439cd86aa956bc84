"""`sample`, beyond the counts that the oracle checks."""

import pytest

from tests.support.inprocess import Monitor


def test_traffic_counts_every_row_and_labels_left_out_are_not_unmatched(tmp_path):
    monitor = Monitor(tmp_path, sample=0.25, labels={"horizon": "1h"})
    monitor.predict([{"id": n, "score": 0.9 if n % 4 else 0.1} for n in range(4000)])
    assert monitor.label([{"id": n, "label": 1} for n in range(4000)])["accepted"] == 4000
    monitor.crash_and_restart()
    kept = monitor.report()["labelled"]
    assert kept == monitor.engine.ledger.state.tracked == pytest.approx(1000, abs=90)
    monitor.wait(2 * 3_600_000)
    scrape = monitor.scrape()
    assert [each.value for each in scrape.all("classifier_predictions_total")] == [1000, 3000]
    assert scrape.events("label", "sampled_out") == 4000 - kept
    assert scrape.events("label", "unmatched") == 0


def test_a_case_is_in_or_out_for_every_class():
    monitor = Monitor(sample=0.5, classes=["a", "b", "c"])
    monitor.predict([{"id": n, "score": "a"} for n in range(50)])
    assert {len(monitor.find(str(n))) for n in range(50)} == {0, 3}


def test_a_model_with_no_row_in_the_sample_is_still_traffic():
    monitor = Monitor(sample=1e-9)
    monitor.predict({"id": "a", "score": 0.9, "label": 1})
    assert (monitor.report()["predictions"], monitor.report()["recall"]) == (0, None)
    assert monitor.scrape().value("classifier_predictions_total", flagged="true") == 1
