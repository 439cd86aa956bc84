import numpy as np
import pytest
from scipy.stats import binomtest

from monitor.domain.grid import score_grid
from tests.report.support import PUBLIC, calibrated, held_out_recalls, public_columns, report_on
from tests.support.outside import public_file

ADVICE = {"miss_cost": 7, "false_positive_cost": 2, "beta": 2, "min_recall": 0.7}


def brute_force(score, label, weight, thresholds):
    """Cost, F2, recall and precision at each threshold."""
    tp, fp = (
        np.array([weight[(score >= each) & (label == side)].sum() for each in thresholds])
        for side in (1, 0)
    )
    fn = weight[label == 1].sum() - tp
    return 7 * fn + 2 * fp, 5 * tp / (5 * tp + 4 * fn + fp), tp / (tp + fn), tp / (tp + fp)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - {"elec2_logreg.csv.gz"}))
def test_advice_is_the_best_threshold_to_within_the_grid(name, weighted):
    (score, label), settings = public_columns(name), PUBLIC[name][1]
    weight = np.random.default_rng(0).integers(1, 1 + 4**weighted, len(score))
    report = report_on(settings | {"advice": ADVICE}, score=score, label=label, weight=weight)
    advice = report["advice"]
    edges = score_grid(tuple(settings.get("score_range", (0, 1))), ()).edges
    raw = np.unique(score)
    on_grid = np.unique(edges[edges.searchsorted(raw, "right") - 1])
    cost, f2, recall, precision = brute_force(score, label, weight, on_grid)
    assert advice["lowest_cost"]["cost"] == cost.min()
    assert advice["best_f_score"]["f_score"] == pytest.approx(f2.max())
    assert (
        advice["best_f_score"]["f_score"] > brute_force(score, label, weight, raw)[1].max() - 0.005
    )
    for point in (advice["lowest_cost"], advice["best_f_score"], advice["min_recall"]):
        figures = [point[key] for key in ("cost", "f_score", "recall", "precision")]
        expected = brute_force(score, label, weight, [point["threshold"]])
        assert figures == pytest.approx(np.ravel(expected))
    assert advice["current_cost"] == brute_force(score, label, weight, [report["threshold"]])[0]
    if not weighted:
        n = label.sum()
        sure = {
            each: binomtest(round(each * n), n).proportion_ci(method="wilson").low >= 0.7
            for each in set(recall)
        }
        best = precision[[sure[each] for each in recall]].max()
        assert advice["min_recall"]["precision"] == pytest.approx(best)


@pytest.mark.parametrize("audit", [1, 5])
def test_the_required_recall_holds_on_unseen_rows(audit):
    unseen, whole = np.array(list(held_out_recalls("sms_spam_nb.csv", 0.8, 40, audit))).T
    assert (whole >= 0.8).mean() >= 0.95
    assert (unseen >= 0.8).mean() >= 0.85


def test_a_few_heavy_rows_among_light_ones_widen_the_bound():
    """The lowest scores are audited 1 in 100, the rest in full."""
    met = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        score = random.random(4000)
        label = (random.random(4000) < 0.25).astype(int)
        weight = np.where(score < 0.2, 100, 1)
        kept = random.random(4000) < 1 / weight
        columns = {"score": score[kept], "label": label[kept], "weight": weight[kept]}
        found = report_on({"advice": {"min_recall": 0.8}}, **columns)["advice"]["min_recall"]
        met.append(not found or found["threshold"] <= 0.21)
    assert np.mean(met) >= 0.9


def test_too_few_positives_cannot_promise_a_recall():
    report = report_on({"advice": {"min_recall": 0.9}}, score=[0.9, 0.1] * 20, label=[1, 0] * 20)
    assert report["advice"]["min_recall"] is None
    assert report["advice"]["lowest_cost"]["threshold"] == 0.5


@pytest.mark.parametrize("share", [0, 0.1])
def test_no_advice_while_flagged_rows_are_labelled_far_more_often(share):
    random = np.random.default_rng(0)
    score, label = calibrated(random, 5000)
    label = np.where((score >= 0.5) | (random.random(5000) < share), label, None)
    settings = {"labels": {"delay": "0s"}, "advice": ADVICE}
    advice = report_on(settings, score=score, label=label)["advice"]
    assert [advice[goal] for goal in ("lowest_cost", "best_f_score", "min_recall")] == [None] * 3


def test_a_weighted_audit_gets_advice():
    random = np.random.default_rng(0)
    score, label = calibrated(random, 50_000)
    label = np.where((score >= 0.5) | (random.random(50_000) < 0.1), label, None)
    settings = {"labels": {"delay": "0s"}, "advice": {"miss_cost": 3}}
    report = report_on(settings, score=score, label=label, weight=np.where(score < 0.5, 10, 1))
    assert report["advice"]["lowest_cost"]["threshold"] == pytest.approx(0.25, abs=0.07)


def test_published_predictive_values_and_brier_score(cli):
    command = f"report --predictions {public_file('yardstick_two_class.csv')} --prevalence 0.7"
    model = cli(f"{command} --json").models["default"]
    expected = {"prevalence": 0.7, "ppv": 0.909, "npv": 0.739}
    assert model["at_prevalence"] == pytest.approx(expected, abs=5e-4)
    assert model["brier_score"] == pytest.approx(0.105619, abs=5e-7)
    table = cli(f"{command} --min-recall 0.9").out
    assert "At prevalence 0.7: PPV 0.90" in table
    assert "Recall's lower bound over 0.9" in table


@pytest.mark.parametrize("side", ["high", "low"])
def test_the_cheapest_threshold_at_any_costs_is_among_the_candidates(side):
    random = np.random.default_rng(0)
    score, label = calibrated(random, 3000)
    columns = {"score": score if side == "high" else 1 - score, "label": label}
    report = report_on({"positive_scores": side}, **columns)
    assert set(report["cost_candidates"]) - {None} <= set(report["curve"]["threshold"])
    for cost in 10 ** random.uniform(-2, 3, 12):
        settings = {"positive_scores": side, "advice": {"miss_cost": float(cost)}}
        advised = report_on(settings, **columns)["advice"]["lowest_cost"]["threshold"]
        assert advised in report["cost_candidates"]


def test_whole_number_scores_get_a_whole_threshold_or_none():
    columns = {"score": [1, 5, 6, 10, 10] * 10, "label": [0, 0, 1, 1, 0] * 10}
    settings = {"score_range": [1, 10], "threshold": 3}
    assert report_on(settings, **columns)["advice"]["lowest_cost"]["threshold"] == 6
    nothing = report_on(settings | {"advice": {"false_positive_cost": 9}}, **columns)["advice"]
    assert (nothing["lowest_cost"]["threshold"], nothing["lowest_cost"]["cost"]) == (None, 20)


@pytest.mark.parametrize("side", ["high", "low"])
@pytest.mark.parametrize("span", [(300, 850), (0, 999), (-499, 500), (1, 99_999)])
def test_whole_number_scores_get_whole_thresholds_in_any_range(span, side):
    random, (low, high), sign = np.random.default_rng(0), span, 1 if side == "high" else -1
    label = (random.random(3000) < 0.3).astype(int)
    score = (low + (high - low) * random.normal(0.5 + sign * 0.2 * label, 0.12).clip(0, 1)).round()
    settings = {"score_range": span, "threshold": (low + high) // 2, "positive_scores": side}
    report = report_on(settings | {"advice": ADVICE}, score=score, label=label)
    best, weight = report["advice"]["lowest_cost"], np.ones(3000)
    advised = [best["threshold"], *filter(None, report["cost_candidates"])]
    assert advised == [round(each) for each in advised]
    assert best["cost"] == brute_force(sign * score, label, weight, [sign * best["threshold"]])[0]
    if high - low <= 1000:
        every = np.unique(sign * score)
        assert best["cost"] == brute_force(sign * score, label, weight, every)[0].min()
