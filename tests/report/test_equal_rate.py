"""A threshold is named beside a recall only if it gives that recall."""

import numpy as np
import pytest

from tests.report.support import as_rows
from tests.support.inprocess import Monitor


def at_equal_rate(label, old, new, **own):
    monitor = Monitor(block_bits=16, models={"v2": {"compare_to": "v1", **own}})
    for name, score in (("v1", old), ("v2", new)):
        monitor.predict(as_rows(score=score, label=label, model=[name] * len(label)))
    return monitor.report(model="v2")["comparison"]["at_equal_false_positive_rate"]


@pytest.mark.parametrize("side", ["high", "low"])
def test_what_is_named_gives_the_point_or_lies_on_both_sides_of_it(side):
    random, sign, named = np.random.default_rng(0), 1 if side == "high" else -1, []
    for top in [1, 2, 9, 550] * 5:
        label = (random.random(400) < 0.3).astype(int)
        old, new = random.normal(0.35 + 0.3 * label, 0.2, (2, 400)).clip(0, 1)
        new = sign * (300 + (new * top).round())
        span = sorted([sign * 300, sign * (300 + top)])
        own = {"score_range": span, "threshold": sign * (301 + top // 2), "positive_scores": side}
        equal = at_equal_rate(label, old, new, **own)
        rate, recall = equal["false_positive_rate"], equal["recall"]
        ends = equal["between"] or [equal["threshold"]]
        flags = [sign * new >= (np.inf if each is None else sign * each) for each in ends]
        rates, recalls = ([each[label == y].mean() for each in flags] for y in (0, 1))
        assert all(each is None or each == round(each) for each in ends)
        named.append(equal["threshold"] is not None)
        if named[-1]:
            assert equal["between"] is None
            assert rates + recalls == pytest.approx([rate, recall], rel=0.001)
        else:
            assert rates[0] < rate < rates[1]
            assert recall == pytest.approx(np.interp(rate, rates, recalls))
    assert set(named) == {True, False}


def test_a_threshold_that_is_one_case_in_thousands_away_is_named():
    label, new = [0] * 4000 + [1] * 10, [0.9] * 2001 + [0.1] * 1999 + [0.95] * 10
    equal = at_equal_rate(label, [0.9] * 2000 + [0.1] * 2000 + [0.9] * 10, new)
    assert (equal["threshold"], equal["between"], equal["recall"]) == (0.5, None, 1)


def test_flagging_nothing_is_not_given_a_threshold_that_flags_something():
    equal = at_equal_rate([1, 1, 0, 0], [0.9, 0.1, 0.1, 0.1], [1, 1, 1, 0])
    assert (equal["recall"], equal["threshold"], equal["between"]) == (0, None, (None, 0.5))


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ([0.9, 0.9, 0.9, 0.9, 0.1], "-0.5000, interpolated between threshold 1 and threshold 0.5."),
        ([1, 1, 1, 1, 0], "-0.5000, interpolated between flagging nothing and threshold 0.5."),
        ([0.9, 0.1, 0.8, 0.1, 0.1], "-0.5000, at threshold 0.5."),
    ],
)
def test_the_terminal_says_where_the_point_lies(cli, tmp_path, new, words):
    rows = [
        f"{n},{name},{score},{int(n < 2)}\n"
        for name, scores in (("v1", [0.9, 0.9, 0.9, 0.1, 0.1]), ("v2", new))
        for n, score in enumerate(scores)
    ]
    (tmp_path / "p.csv").write_text("id,model,score,label\n" + "".join(rows))
    assert words in " ".join(cli("report --predictions p.csv --compare v2 v1").out.split())
