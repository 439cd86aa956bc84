"""Labels of which one side is not listed give a remedy, and no numbers from the other side."""

import pandas as pd
import pytest

import monitor
from monitor.errors import InputError
from tests.support.rows import cells

HARD = "id,score,label\na,-1,-1\nb,1,1\nc,1,-1\nd,-1,1\ne,1,1\n"


@pytest.mark.parametrize("apart", ["", "--labels p --field label="])
@pytest.mark.parametrize(
    ("given", "remedy", "matrix"),
    [
        ("--positive -1", "--negative 1", cells(tp=1, fp=1, fn=1, tn=2)),
        ("", "--negative -1", cells(tp=2, fp=1, fn=1, tn=1)),
    ],
)
def test_hard_predictions_lead_with_the_remedy_that_works(cli, given, remedy, matrix, apart):
    command = f"report --json --predictions p {given} {apart}"
    result = cli(command, {"p": HARD})
    first, *_, last = result.err.splitlines()
    assert (result.status, result.out) == (1, "")
    assert f"]; if the scores are hard predictions, pass {remedy} " in first
    assert f"pass {remedy} " in last
    assert cli(f"{command} {remedy}").models["default"]["confusion"] == matrix


def test_each_unlisted_word_is_in_the_remedy():
    table = pd.DataFrame({"score": 0.9, "label": ["fraud", "ok", "ok", "it's fine"]})
    with pytest.raises(InputError, match=r"""pass negative=\['ok', "it's fine"\] or set"""):
        monitor.evaluate(table, positive="fraud")


def test_a_slip_among_labels_of_one_side_costs_only_its_row(cli):
    result = cli("report --json --predictions p", {"p": "score,label\n1,ys\n" + "1,yes\n" * 200})
    assert (result.status, result.models["default"]["confusion"]) == (1, cells(tp=200))


def test_graded_scores_out_of_range_are_not_taken_for_hard_predictions(cli):
    result = cli("report --predictions p", {"p": "score,label\n-1,0\n1,1\n0.5,0\n"})
    assert "[0, 1]; set score_range" in result.err
