"""A ratio that has no denominator, or that missing labels would make up, is left out."""

import pytest
from scipy.stats import binomtest

from tests.support.inprocess import Monitor
from tests.support.rows import TEXTBOOK, cells, labelled

GAUGES = {
    "recall": "classifier_recall_ratio",
    "precision": "classifier_precision_ratio",
    "specificity": "classifier_specificity_ratio",
    "accuracy": "classifier_accuracy_ratio",
}


def ratios(matrix, waiting_scores=()):
    monitor = Monitor(labels={"delay": "0s"})
    monitor.predict(
        labelled(matrix) + [{"id": n, "score": s} for n, s in enumerate(waiting_scores)]
    )
    report, scrape = monitor.report("1h"), monitor.scrape()
    assert "NaN" not in scrape.text
    for name, gauge in GAUGES.items():
        assert scrape.value(gauge, window="1h", threshold="0.5") == report[name]
        assert (report[name] is None) == (name in report["absent"])
    return report


def test_flagging_nothing_gives_recall_zero_and_no_precision():
    report = ratios(cells(fn=10, tn=990))
    assert (report["recall"], report["precision"], report["accuracy"]) == (0, None, 0.99)
    assert report["absent"]["precision"] == "nothing is flagged"


def test_without_positives_there_is_no_recall():
    report = ratios(cells(fp=10, tn=90))
    assert (report["recall"], report["specificity"]) == (None, 0.9)


def test_labels_for_flagged_cases_alone_give_precision_and_no_recall():
    report = ratios(cells(tp=8, fp=2), [0.1] * 90)
    assert report["precision"] == 0.8
    assert {"recall", "specificity", "f1", "mcc", "prevalence", "roc_auc"} <= report[
        "absent"
    ].keys()
    assert report["coverage"] == {"flagged": 1, "unflagged": 0}
    for point in report["thresholds"]:
        assert (point["recall"], point["specificity"]) == (None, None)
        assert point["precision"] == (0.8 if 0.5 <= point["threshold"] <= 0.9 else None)


def test_positive_labels_alone_give_recall_and_no_precision():
    report = ratios(cells(tp=8, fn=2), [0.9] * 5 + [0.1] * 90)
    assert (report["recall"], report["precision"], report["f1"]) == (0.8, None, None)
    assert "assume_negative_after" in report["absent"]["precision"]


def test_complaints_about_misses_alone_do_not_read_as_recall_zero():
    assert ratios(cells(fn=10), [0.9] * 90 + [0.1] * 900)["recall"] is None


def test_ratios_are_not_scaled_by_coverage_and_a_skewed_one_leaves_no_recall():
    assert ratios(TEXTBOOK, [0.1] * 500)["recall"] == 0.95
    assert ratios(TEXTBOOK, [0.1] * 5000)["recall"] is None


def test_bounds_are_wilsons():
    report = ratios(TEXTBOOK)
    for name, total in (("recall", 100), ("precision", 185)):
        expected = binomtest(95, total).proportion_ci(method="wilson")
        assert report[f"{name}_bounds"] == pytest.approx(
            {"lower": expected.low, "upper": expected.high}
        )


def test_blocking_everything_that_is_flagged_does_not_read_as_recall_zero():
    monitor = Monitor()
    monitor.predict([{"id": "blocked", "score": 0.9, "weight": 0}, *labelled(cells(fn=5, tn=50))])
    assert "weight 0" in monitor.report()["absent"]["recall"]
