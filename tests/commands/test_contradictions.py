"""`report` tells of labels that contradict each other, unless their times settle it."""

import pytest

import monitor
from tests.support.rows import cells

SCORES = "id,score,time\nz,0.1,2026-01-01\na,0.9,2026-01-01\nb,0.9,2026-01-01\n"
COMMAND = "report --json --predictions p --labels l m"


def labels(*rows):
    return "id,label,time\nz,0,\n" + "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "truth"),
    [
        ("a,1,", "a,0,", "negative"),
        ("a,0,", "a,1,", "positive"),
        ("a,1,2026-01-02", "a,0,2026-01-02", "negative"),
        ("a,0,", "a,1,2025-12-31", "negative"),
    ],
)
def test_the_count_an_id_and_the_winner_are_told(cli, first, second, truth, apart):
    one, other = (labels(first), labels(second)) if apart else (labels(first, second), labels())
    result = cli(COMMAND, {"p": SCORES, "l": one, "m": other})
    assert "no time to say which is right: 1." in result.err
    assert f"Id 'a' counts as {truth}." in result.err
    cell = "tp" if truth == "positive" else "fp"
    assert (result.status, result.models["default"]["confusion"]) == (0, cells(tn=1, **{cell: 1}))


@pytest.mark.parametrize(
    "rows",
    [
        ("a,1,", "a,1,"),
        ("a,1,2026-01-02", "a,0,2026-01-03"),
        ("a,1,2026-01-03", "a,0,2026-01-02"),
        ("unknown,1,", "unknown,0,"),
    ],
)
def test_a_repeat_a_timed_correction_and_an_unmatched_label_are_not(cli, rows):
    result = cli(COMMAND, {"p": SCORES, "l": labels(*rows), "m": labels()})
    assert (result.status, "contradict" in result.err) == (0, False)


def test_a_label_counts_once_for_all_its_models_and_classes(cli):
    files = {"p": "id,model,score\na,old,x\na,new,y\n", "l": "id,label\na,x\na,z\n"}
    result = cli("report --predictions p --labels l --classes x y z", files)
    assert "is right: 1." in result.err
    assert "Id 'a' counts as 'z'." in result.err


def test_evaluate_warns(tmp_path):
    (tmp_path / "p").write_text(SCORES)
    (tmp_path / "l").write_text(labels("a,1,", "b,1,", "b,0,", "a,0,"))
    with pytest.warns(monitor.InputWarning, match="is right: 2.*counts as negative"):
        assert monitor.evaluate(tmp_path / "p", tmp_path / "l").origin.contradictory_labels == 2
