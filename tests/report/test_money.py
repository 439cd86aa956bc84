"""Amounts beside counts."""

import numpy as np
import pytest

from monitor.config import parse_config
from monitor.config.checks import SettingError
from tests.report.support import calibrated, report_on
from tests.support.inprocess import Monitor
from tests.support.rows import cells, labelled

MONEY = {"fields": {"amount": "amount"}}


@pytest.mark.parametrize("low", [False, True])
def test_ratios_and_the_cheapest_threshold_go_by_amount_times_weight(low):
    random = np.random.default_rng(0)
    score, label = calibrated(random, 3000)
    score, weight = score.round(3), random.choice([1, 20], len(label))
    amount = random.lognormal(4, 2, len(label)).round(2)
    settings = MONEY | {"advice": {"miss_cost": "amount", "false_positive_cost": 80}}
    settings |= {"positive_scores": "low"} if low else {}
    sent = (1 - score).round(3) if low else score
    report = report_on(settings, score=sent, label=label, weight=weight, amount=amount)
    money, flagged = amount * weight, score >= 0.5
    hits = (money * label)[flagged].sum()
    assert report["amount"]["recall"] == pytest.approx(hits / (money * label).sum())
    assert report["amount"]["precision"] == pytest.approx(hits / money[flagged].sum())

    def cost(at):
        return (money * label)[score < at].sum() + 80 * (weight * (1 - label))[score >= at].sum()

    assert report["advice"]["current_cost"] == pytest.approx(cost(0.5))
    assert report["advice"]["lowest_cost"]["cost"] == pytest.approx(min(map(cost, score)))


def test_billions_come_and_go_without_leaving_a_cent_behind():
    monitor = Monitor(**MONEY)
    monitor.predict(labelled(cells(tp=1), "small", amount=0.07))
    monitor.report()
    monitor.predict(large := labelled(cells(tp=2000), amount=987_654_321_098.13, weight=33.3))
    assert monitor.report()["amount"]["confusion"]["tp"] == pytest.approx(
        987_654_321_098.13 * 66_600
    )
    monitor.label([{"id": row["id"], "retract": True} for row in large])
    assert monitor.scrape().cells("classifier_amount_confusion_matrix", window="1h") == cells(0.07)


def test_misses_without_amounts_cannot_flatter_it():
    monitor = Monitor(**MONEY, advice={"miss_cost": "amount"})
    monitor.predict(labelled(cells(tp=90, fp=5, tn=100), amount=10) + labelled(cells(fn=10)))
    report = monitor.report()
    assert (report["recall"], report["amount"]["recall"]) == (0.9, None)
    assert (report["amount"]["cases_without_amount"], report["advice"]["lowest_cost"]) == (10, None)


def test_nor_can_a_few_audited_ones():
    monitor = Monitor(**MONEY)
    monitor.predict(labelled(cells(tp=400, fn=100, tn=9), amount=10))
    monitor.predict(labelled(cells(fn=5), "audited", weight=100))
    assert monitor.report()["amount"]["recall"] is None


def test_it_is_withheld_where_recall_by_count_is():
    monitor = Monitor(**MONEY)
    monitor.predict(
        [*labelled(cells(tp=9, fp=1), amount=5), {"id": "x", "score": 0.1, "amount": 9}]
    )
    money = monitor.report()["amount"]
    assert (money["recall"], money["precision"]) == (None, 0.9)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("$1,234.50", 1234.5),
        ("1.234,50 €", 1234.5),
        ("1 234 567", 1234567),
        ("1,234,567", 1234567),
        ("12,5", 12.5),
        ("0", 0),
        ("$1,089", 1089),
        ("2.639 €", 2639),
        ("2.639", 2.639),
        *((each, "could be for decimals or thousands") for each in ("1,234", "$1.089", "2,639 €")),
        (-3, "give a refund as its size"),
        ("lots", "must be a number"),
    ],
)
def test_amounts_as_people_write_them(written, meant):
    monitor = Monitor(**MONEY)
    reply = monitor.predict({"id": "a", "score": 0.9, "amount": written})
    if isinstance(meant, str):
        assert meant in reply["errors"][0]["reason"]
    else:
        assert monitor.find("a")[0]["amount"] == meant


def test_a_field_called_amount_is_ignored_until_it_is_named():
    monitor = Monitor()
    assert monitor.predict(labelled(cells(tp=1), amount=-1))["accepted"] == 1
    assert (monitor.report()["amount"], "amount" in monitor.engine.ledger.rows) == (None, False)
    with pytest.raises(SettingError) as refused:
        parse_config({"advice": {"miss_cost": "amount"}})
    assert "fields.amount" in refused.value.problem
