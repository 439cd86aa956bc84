import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

from monitor.clock import DAY, HOUR
from tests.report.support import PUBLIC, as_rows, calibrated, public_columns, report_on
from tests.support.inprocess import Monitor
from tests.support.rows import json_lines

PROBABILITIES = [name for name, (_, settings) in PUBLIC.items() if not settings]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", PROBABILITIES)
def test_calibration_agrees_with_scikit_learn(name, weighted):
    score, label = public_columns(name)
    weight = np.random.default_rng(0).integers(1, 1 + 4**weighted, len(score))
    report = report_on({}, score=score, label=label, weight=weight)
    score, label = score.repeat(weight), label.repeat(weight)
    assert report["brier_score"] == pytest.approx(brier_score_loss(label, score), abs=1e-6)
    share, mean = calibration_curve(label, score, n_bins=10)
    sizes = np.histogram(score, 10, (0, 1))[0]
    error = np.average(np.abs(share - mean), weights=sizes[sizes > 0])
    assert report["calibration_error"] == pytest.approx(error, abs=1e-6)
    assert [each["positive_share"] for each in report["calibration"]] == pytest.approx(share)
    assert [each["mean_score"] for each in report["calibration"]] == pytest.approx(mean, abs=1e-6)


def test_a_score_just_under_a_bins_edge_is_in_one_bin():
    report = report_on({}, score=[0.3 * 3] * 10, label=[1] * 9 + [0])
    assert report["calibration_error"] == pytest.approx(0, abs=1e-6)


def test_rounding_cannot_make_the_brier_score_negative():
    assert report_on({}, score=[0.9999996, 0], label=[1, 0])["brier_score"] == 0


def test_scores_that_are_not_probabilities_have_no_calibration():
    report = report_on({"score_range": [0, 10], "threshold": 5}, score=[1, 9], label=[0, 1])
    assert (report["brier_score"], report["calibration_error"]) == (None, None)
    assert report["estimates"]["from_scores"] is None


@pytest.fixture
def with_baseline(tmp_path):
    def start(score, label, **settings):
        (tmp_path / "b.jsonl").write_bytes(json_lines(as_rows(score=score, label=label)))
        return Monitor(block_bits=16, baseline={"file": str(tmp_path / "b.jsonl")}, **settings)

    return start


@pytest.mark.parametrize("name", PUBLIC)
def test_score_drift_agrees_with_scipy(with_baseline, name):
    score, label = public_columns(name)
    half = len(score) // 2
    monitor = with_baseline(score[:half], label[:half], **PUBLIC[name][1])
    monitor.predict(as_rows(score=score[half:]))
    exact = ks_2samp(score[:half], score[half:], method="asymp").statistic
    assert exact - 0.002 <= monitor.scrape().value("classifier_score_drift_ratio") <= exact + 1e-9


@pytest.mark.parametrize("power", [1, 3])
def test_estimates_from_scores_follow_a_shift_before_any_label(with_baseline, power):
    """With a baseline, even scores that a power has put out of calibration will do."""
    random = np.random.default_rng(0)
    score, label = calibrated(random, 20_000)
    monitor = with_baseline(score**power, label)
    score, label = calibrated(random, 20_000, 2, 2)
    score **= power
    monitor.predict(as_rows(score=score))
    found = monitor.report()["estimates"]["from_scores"]
    assert found["recall"] == pytest.approx((score[label == 1] >= 0.5).mean(), abs=0.02)
    assert found["precision"] == pytest.approx(label[score >= 0.5].mean(), abs=0.03)


def test_scores_are_never_taken_for_probabilities():
    monitor = Monitor(block_bits=16)
    monitor.predict(as_rows(score=calibrated(np.random.default_rng(0), 5000)[0]))
    assert monitor.report()["estimates"]["from_scores"] is None


def test_an_audits_weights_are_not_taken_for_traffic(with_baseline):
    score, label = calibrated(np.random.default_rng(0), 5000)
    monitor = with_baseline(score, label)
    monitor.predict(as_rows(score=score, weight=np.where(score < 0.5, 50, 1)))
    estimates = monitor.report()["estimates"]
    assert (estimates["from_scores"], estimates["score_drift"]) == (None, None)


def test_a_baseline_with_unevenly_labelled_sides_still_calibrates_each():
    random = np.random.default_rng(0)
    monitor = Monitor(block_bits=16, labels={"delay": "0s"}, baseline={"period": "1h"})
    score, label = calibrated(random, 20_000)
    audited = np.where((score >= 0.5) | (random.random(20_000) < 0.2), label, None)
    monitor.predict(as_rows("old", score=score, label=audited))
    monitor.wait(DAY + HOUR)
    monitor.predict(as_rows(score=score))
    found = monitor.report()["estimates"]["from_scores"]
    assert found["calibrated_by"] == "baseline"
    assert found["recall"] == pytest.approx((score[label == 1] >= 0.5).mean(), abs=0.02)
