"""Real scores, against the figures that their sources publish."""

import json

import pytest
import yaml
from sklearn.metrics import average_precision_score

from tests.support.outside import public_file, public_rows
from tests.support.rows import cells
from tests.support.served import run


def report_on(name, *options):
    printed = run("report", "--predictions", public_file(name), "--json", *options)
    assert printed.returncode == 0, printed.stderr
    return json.loads(printed.stdout)["models"]["default"]


def assert_ranking(report, name, column, roc_auc):
    rows = public_rows(name)
    truth, scores = [int(row["label"]) for row in rows], [float(row[column]) for row in rows]
    assert report["roc_auc"] == pytest.approx(roc_auc, abs=0.001)
    assert report["average_precision"] == pytest.approx(
        average_precision_score(truth, scores), abs=0.005
    )


@pytest.mark.parametrize(
    ("name", "matrix", "roc_auc"),
    [
        ("yardstick_two_class.csv", cells(tn=192, fp=50, fn=31, tp=227), 0.939314),
        ("sms_spam_nb.csv", cells(tn=3529, fp=13, fn=67, tp=465), 0.9695),
        ("elec2_logreg.csv.gz", cells(tn=19991, fp=1100, fn=8628, tp=6953), 0.7740),
        ("mammography_logreg.csv", cells(tn=7969, fp=20, fn=115, tp=79), 0.9168),
    ],
)
def test_probabilities(name, matrix, roc_auc):
    report = report_on(name)
    assert report["confusion"] == matrix
    assert_ranking(report, name, "score", roc_auc)


def test_yardsticks_ratios():
    published = {"accuracy": 0.838, "recall": 0.880, "specificity": 0.793, "precision": 0.819}
    published |= {"npv": 0.861, "mcc": 0.677, "f1": 0.849, "average_precision": 0.947}
    report = report_on("yardstick_two_class.csv")
    assert {name: report[name] for name in published} == pytest.approx(published, abs=0.0006)


@pytest.mark.parametrize("score_range", [("-inf", "inf"), ("0", "inf"), ("0", "1000")])
@pytest.mark.parametrize(
    ("column", "threshold", "roc_auc"),
    [("s100b", 1, 0.731369), ("wfns", 3, 0.823679), ("ndka", 12, 0.611958)],
)
def test_clinical_measurements(column, threshold, roc_auc, score_range):
    options = ["--field", f"score={column}", "--threshold", threshold]
    options += ["--score-range", *score_range]
    assert_ranking(report_on("asah.csv", *options), "asah.csv", column, roc_auc)


def test_procs_matrices_at_51_thresholds(tmp_path):
    expected = public_rows("asah_s100b_expected_counts.csv")
    thresholds = [float(row.pop("threshold")) for row in expected]
    config = {"score_range": ["-inf", "inf"], "threshold": thresholds[1], "thresholds": thresholds}
    (tmp_path / "asah.yaml").write_text(yaml.safe_dump(config))
    report = report_on("asah.csv", "--field", "score=s100b", "--config", tmp_path / "asah.yaml")
    assert [point["confusion"] for point in report["thresholds"]] == [
        {cell: int(count) for cell, count in row.items()} for row in expected
    ]


def test_propublicas_matrices_by_race():
    fields = (
        "--field",
        "score=decile_score",
        "--field",
        "time=screening_date",
        "--segment",
        "race",
    )
    report = report_on("compas_two_year.csv", *fields, "--score-range", 1, 10, "--threshold", 5)
    assert report["confusion"] == cells(tn=2681, fp=1282, fn=1216, tp=2035)
    by_race = {race: each["confusion"] for race, each in report["segments"]["race"].items()}
    assert by_race["African-American"] == cells(tn=990, fp=805, fn=532, tp=1369)
    assert by_race["Caucasian"] == cells(tn=1139, fp=349, fn=461, tp=505)
    assert sum(day["confusion"]["tp"] for day in report["periods"]) == 2035
    assert_ranking(report, "compas_two_year.csv", "decile_score", 0.7022)
