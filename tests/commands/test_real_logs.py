"""Logs that were rebuilt from public reports, each with its right result."""

import json

import pytest

from monitor.cli import main
from tests.support.outside import OUTSIDE_DATA, SHARED

LOGS = SHARED / "logs"
CASES = json.loads((LOGS / "cases.json").read_text()) if LOGS.exists() else {"absent": None}
# How the monitor words each cause.
CAUSES = {
    "the weight column is not in the predictions": "no column is named 'sample_weight'",
    "zip": "is a zip archive",
    "no score is under the threshold": "none is on the other side of the threshold",
    "Arrow or Feather": "Arrow or Feather",
    "the predictions' own label column": "their own column 'label'",
    "no label column and no --labels": "there is no --labels",
    "no column is named timestmp": "no column is named 'timestmp'",
    "the ranking is worse than chance": "the ranking is worse than chance",
    "the time column holds no date": "lacks its day, month or year",
    "the table is not a list of rows": "not a list of rows",
    "the Weight column": "the column 'Weight'",
}


@pytest.mark.parametrize("name", CASES)
def test_a_log_gives_its_counts_or_an_allowed_refusal(name, monkeypatch, capsys):
    case = CASES[name] or pytest.skip(f"{OUTSIDE_DATA} of prediction logs is absent")
    monkeypatch.chdir(LOGS / name)
    status = main(["report", "--json", *case["args"]])
    out, err = capsys.readouterr()
    if status:
        assert "refusal_names" in case, err
        assert CAUSES[case["refusal_names"]] in err
        return
    models = json.loads(out)["models"]
    reports = models["default"]["classes"] if "classes" in case else models
    expected = case.get("classes") or case["models"]
    assert {key: each["confusion"] for key, each in reports.items()} == expected
    assert '"start": "1970' not in out
