"""Each case through both `report` and /metrics."""

import json

import pytest
import yaml

from tests.support.rows import TEXTBOOK, cells, json_lines, labelled
from tests.support.served import run

GAUGES = {
    "recall": "classifier_recall_ratio",
    "precision": "classifier_precision_ratio",
    "specificity": "classifier_specificity_ratio",
    "accuracy": "classifier_accuracy_ratio",
    "prevalence": "classifier_prevalence_ratio",
    "ppv_drift": "classifier_ppv_drift_ratio",
}
HARD = [
    {"score": s, "label": y}
    for y, s in zip([1, 1, 1, 0, 1, 0, 1], [1, 0, 1, 0, 1, 0, 0], strict=True)
]


@pytest.fixture
def both_ways(tmp_path, serve):
    def numbers(rows, **config):
        config |= {"windows": ["1h"], "thresholds": []}
        (tmp_path / "rows.jsonl").write_bytes(json_lines(rows))
        (tmp_path / "report.yaml").write_text(yaml.safe_dump(config))
        printed = run(
            "report",
            "--predictions",
            "rows.jsonl",
            "--config",
            "report.yaml",
            "--json",
            cwd=tmp_path,
        )
        report = json.loads(printed.stdout)["models"]["default"]
        served = serve(config)
        served.predict(rows)
        scrape = served.scrape()
        assert {name: scrape.value(gauge) for name, gauge in GAUGES.items()} == {
            name: report[name] for name in GAUGES
        }
        parts = {s.labels["cause"]: s.value for s in scrape.all("classifier_ppv_drift_part_ratio")}
        assert parts == (report["ppv_drift_parts"] or {})
        return report

    return numbers


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            labelled(TEXTBOOK),
            {"recall": 0.95, "specificity": 0.9, "precision": 0.5135, "prevalence": 0.1},
        ),
        (HARD, {"recall": 0.6, "precision": 1}),
        (labelled(cells(tp=10, fp=990)), {"recall": 1, "precision": 0.01}),
        (labelled(cells(fn=10, tn=990)), {"recall": 0, "precision": None, "accuracy": 0.99}),
    ],
    ids=["a screening test", "hard predictions", "flag everything", "flag nothing"],
)
def test_ratios(both_ways, rows, expected):
    report = both_ways(rows)
    assert {name: report[name] for name in expected} == pytest.approx(expected, abs=5e-5)


def test_a_fall_in_prevalence_is_not_blamed_on_the_classifier(both_ways, tmp_path):
    (tmp_path / "validation.jsonl").write_bytes(json_lines(labelled(TEXTBOOK)))
    rare = labelled(cells(tp=95, fn=5, fp=990, tn=8910))
    report = both_ways(rare, baseline={"file": "validation.jsonl"})
    assert report["precision"] == pytest.approx(0.0876, abs=5e-5)
    assert report["ppv_drift_parts"] == pytest.approx(
        {"prevalence": 95 / 1085 - 95 / 185, "classifier": 0}
    )
