"""What `evaluate` tells someone who is trying it out."""

import subprocess
import sys

import pandas as pd
import pytest

from monitor import InputWarning, evaluate
from monitor.errors import ConfigError, InputError

ROWS = pd.DataFrame({"id": range(40), "score": [0.9, 0.1] * 20, "label": [1, 0] * 20})


def test_the_errors_come_with_the_package():
    subprocess.run([sys.executable, "-c", "import monitor; monitor.errors.InputError"], check=True)


@pytest.mark.parametrize(
    "settings", [{"compare_to": "V1"}, {"models": {"V1": {"compare_to": "v1"}}}]
)
def test_a_comparison_with_a_model_that_is_not_there_is_refused(settings):
    with pytest.raises(InputError, match="no prediction is for a model 'V1'; the models are: v1"):
        evaluate(ROWS.assign(model="v1"), **settings)


def test_a_hint_is_python_and_lists_only_the_frames_columns():
    with pytest.raises(InputError) as raised:
        evaluate(pd.DataFrame({"score_a": [0.2], "score_it's": [0.8], "label": ["a"]}))
    assert """pass classes=['a', "it's"]""" in str(raised.value)
    assert "Unnamed" not in str(raised.value)


def test_a_table_is_no_setting():
    with pytest.raises(ConfigError, match=r"baseline\.file: a setting cannot be a table"):
        evaluate(ROWS, baseline={"file": ROWS})


def test_a_model_prints_briefly():
    two, many = evaluate(ROWS), evaluate(ROWS.assign(score=ROWS.label), classes=[0, 1, 2])
    assert "recall=1.0" in repr(two.models)
    assert max(len(repr(each.models)) for each in (two, many)) < 300


def test_a_sample_is_said():
    with pytest.warns(InputWarning, match="about 50% of the ids"):
        report = evaluate(ROWS, sample=0.5)
    assert report.to_dict()["sample"] == 0.5
    assert "50% of the ids" in repr(report)
