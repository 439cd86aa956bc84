"""Two models on the cases that both scored."""

from itertools import compress

import numpy as np
import pytest
from sklearn import metrics

from monitor.domain.cells import POSITIVE
from monitor.domain.grid import score_grid
from monitor.models.snapshot.types import WindowView
from monitor.models.windows.counts import ScoreCounts
from monitor.report.comparison import compare
from tests.report.support import as_rows
from tests.support.inprocess import Monitor

SETTINGS = {"models": {"v2": {"compare_to": "v1"}}, "labels": {"delay": "0s"}}


def scores(random, size):
    """The second model is the better one, and their errors go together."""
    label, shared = (random.random(size) < 0.3).astype(int), random.normal(size=size)
    old, new = (
        1 / (1 + np.exp(-(gap * (label - 0.5) + shared + random.normal(0, 0.6, size))))
        for gap in (2, 2.6)
    )
    return label, old.round(3), new.round(3)


@pytest.mark.parametrize("low", [False, True])
def test_a_canary_on_harder_traffic_is_judged_on_the_shared_ids_alone(low, cli, tmp_path):
    label, old, new = scores(np.random.default_rng(0), 4000)
    hard = np.abs(old - 0.5) < 0.3
    rows = [
        f"{n},{name},{1 - own[n] if low else own[n]:.3f},{label[n]}"
        for name, own, ids in (("v2", new, hard.nonzero()[0]), ("v1", old, range(len(old))))
        for n in ids
    ]
    (tmp_path / "p.csv").write_text("\n".join(["id,model,score,truth", *rows]))
    (tmp_path / "l.csv").write_text(
        "id,label\n" + "".join(f"{n},{y}\n" for n, y in enumerate(label))
    )
    side = "--positive-scores low" * low
    found = cli(f"report --predictions p.csv --labels l.csv --compare v2 v1 {side} --json").models
    compared, (label, old, new) = found["v2"]["comparison"], (x[hard] for x in (label, old, new))
    assert (found["v1"]["comparison"], compared["versus"]) == (None, "v1")
    assert compared["cases"] == hard.sum()
    for name, of in (("recall", metrics.recall_score), ("precision", metrics.precision_score)):
        difference = of(label, new >= 0.5) - of(label, old >= 0.5)
        assert compared[f"{name}_difference"] == pytest.approx(difference)
    assert compared["only_this_catches"] == (label & (new >= 0.5) & (old < 0.5)).sum()
    assert compared["only_other_catches"] == (label & (new < 0.5) & (old >= 0.5)).sum()
    equal, rate = compared["at_equal_false_positive_rate"], (old >= 0.5)[label == 0].mean()
    curve = metrics.roc_curve(label, new, drop_intermediate=False)
    assert equal["false_positive_rate"] == pytest.approx(rate)
    lowest, highest = np.interp([rate - 1e-9, rate + 1e-9], *curve[:2])
    assert lowest - 1e-6 <= equal["recall"] <= highest + 1e-6
    ends = np.array(equal["between"] or [equal["threshold"]] * 2)
    fewer, more = ((new >= each - 1e-9)[label == 0].mean() for each in (1 - ends if low else ends))
    assert rate - 0.01 < fewer <= rate <= more < rate + 0.01


def test_a_copy_of_a_model_gains_nothing():
    monitor, score = Monitor(**SETTINGS), [0.9, 0.8, 0.6, 0.45, 0.4, 0.2, 0.1]
    for name in ("v1", "v2"):
        monitor.predict(as_rows(score=score, label=[1, 0, 1, 1, 1, 0, 0], model=[name] * 7))
    equal = monitor.report(model="v2")["comparison"]["at_equal_false_positive_rate"]
    assert (equal["recall"], equal["recall_difference"]) == (0.5, 0)


def test_report_compares_rows_that_carry_their_own_labels(cli, tmp_path):
    rows = "id,model,score,label\n1,v1,0.2,1\n1,v2,0.9,1\n2,v1,0.1,0\n2,v2,0.1,0\n"
    (tmp_path / "p.csv").write_text(rows)
    compared = cli("report --predictions p.csv --compare v2 v1 --json").models["v2"]["comparison"]
    assert (compared["cases"], compared["recall_difference"]) == (2, 1)


def test_report_refuses_to_compare_a_model_that_the_files_lack(cli, tmp_path):
    (tmp_path / "p.csv").write_text("id,model,score,label\n1,v1,0.2,1\n1,v2,0.9,1\n")
    result = cli("report --predictions p.csv --compare v2 V1")
    assert (result.status, "'V1'" in result.err, "v1, v2" in result.err) == (1, True, True)


@pytest.mark.parametrize(("size", "audit"), [(300, 1), (3000, 1), (10_000, 10)])
def test_the_paired_bounds_cover_the_true_differences(size, audit):
    """Cases that neither model flags may be audited at one in ten, and weighted to match."""
    random, like = np.random.default_rng(1), ScoreCounts(score_grid((0, 1), (0.5,)), 0.5)
    label, old, new = scores(random, 1_000_000)
    shares = np.bincount((new >= 0.5) * 6 + (old >= 0.5) * 3 + label, minlength=12) / len(label)
    weight = np.where(np.arange(12) < 3, audit, 1)

    def compared(rows):
        weights = np.zeros((len(like.bins), 2, 2, 3), np.int64)
        weights[0] = (rows * weight).reshape(2, 2, 3) * 1_000_000
        tallies = {
            "paired_weights": weights,
            "paired_rows": rows.reshape(2, 2, 3),
            "paired_squares": (rows * weight**2).reshape(2, 2, 3) * 1e6,
        }
        return compare(None, WindowView(like, {}, [], 0, tallies=tallies, covers=(0, 0)), "v1")

    truth = shares.reshape(2, 2, 3)
    hits = np.array([truth[1, :, POSITIVE].sum(), truth[:, 1, POSITIVE].sum()])
    true = [
        -np.diff(hits / truth[..., POSITIVE].sum())[0],
        -np.diff(hits / [truth[1].sum(), truth[:, 1].sum()])[0],
    ]
    covered = []
    for _ in range(1500):
        found = compared(random.binomial(random.multinomial(size, shares), 1 / weight))
        both = zip(
            (found.recall_difference_bounds, found.precision_difference_bounds), true, strict=True
        )
        covered.append([bounds.lower <= value <= bounds.upper for bounds, value in both])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


@pytest.mark.parametrize("share_reviewed", [0, 0.2])
def test_a_shadow_model_whose_own_flags_are_seldom_reviewed_gets_no_verdict(share_reviewed):
    random, monitor = np.random.default_rng(2), Monitor(**SETTINGS)
    label, old, new = scores(random, 2000)
    for name, score in (("v1", old), ("v2", new)):
        monitor.predict(as_rows(score=score, model=[name] * len(score)))
    seen = (old >= 0.5) | (random.random(len(old)) < share_reviewed)
    monitor.label([row for row, shown in zip(as_rows(label=label), seen, strict=True) if shown])
    compared = monitor.report(model="v2")["comparison"]
    assert (compared["recall_difference"], compared["precision_difference"]) == (None, None)
    assert "review both alike" in compared["absent"]
    assert not monitor.scrape().all("classifier_recall_difference_ratio")


def test_each_class_is_compared_and_each_model_at_its_own_threshold():
    models = {"v1": {"threshold": 0.8}, "v2": {"compare_to": "v1"}}
    monitor = Monitor(classes=["cat", "dog"], models=models)
    for name in ("v2", "v1"):
        monitor.predict({"id": 1, "scores": [0.7, 0.3], "model": name})
    monitor.label({"id": 1, "label": "cat"})
    classes = monitor.report(model="v2")["classes"]
    assert [each["comparison"]["only_this_catches"] for each in classes.values()] == [1, 0]


@pytest.mark.parametrize("mishap", ["extra flags never reviewed", "old model logs only its flags"])
def test_no_verdict_where_one_side_cannot_be_seen(mishap):
    monitor, (label, old, new) = Monitor(**SETTINGS), scores(np.random.default_rng(3), 2000)
    logged = labelled = np.ones(len(old), bool)
    if mishap.startswith("extra"):
        new = np.minimum(old + 0.2, 1)
        labelled = (old >= 0.5) | (new < 0.5)
    else:
        logged = old >= 0.5
    monitor.predict(list(compress(as_rows(score=old, model=["v1"] * len(old)), logged)))
    monitor.predict(as_rows(score=new, model=["v2"] * len(new)))
    monitor.label(list(compress(as_rows(label=label), labelled)))
    compared = monitor.report(model="v2")["comparison"]
    assert compared["absent"]
    assert (compared["recall_difference"], compared["other_model"]["recall"]) == (None, None)
