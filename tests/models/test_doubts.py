"""Cells that would give a made-up ratio, whatever the labels' timing."""

import json

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from tests.support.inprocess import START, Monitor
from tests.support.rows import TEXTBOOK, cells, labelled
from tests.support.served import run

ASSUMING = {"assume_negative_after": "1d", "delay": "1d"}


def unlabelled(matrix, prefix, **fields):
    return labelled(matrix, prefix, **fields | {"label": None})


def test_with_only_misses_labelled_there_is_no_recall_or_precision():
    monitor = Monitor(labels=ASSUMING)
    monitor.predict(labelled(cells(fn=20)) + unlabelled(cells(tp=180, tn=800), "u"))
    monitor.wait(2 * DAY)
    report = monitor.report("7d")
    assert (report["recall"], report["precision"]) == (None, None)
    assert report["absent"]["precision"].startswith("no flagged prediction has ever had a label")
    assert monitor.scrape().all("classifier_recall_ratio") == []


@pytest.mark.parametrize(("let_through", "recall"), [(0, None), (5, 0.9)])
def test_blocked_rows_need_weighted_ones_to_stand_for_them(let_through, recall):
    monitor = Monitor()
    blocked = unlabelled(cells(tp=100 - let_through), "b", weight=0, score=0.97)
    monitor.predict(blocked + labelled(cells(tp=let_through), "w", weight=20, score=0.97))
    monitor.predict(labelled(cells(tp=80, fn=20, fp=10, tn=500)))
    report = monitor.report()
    assert report["recall"] == recall
    assert (report["thresholds"][-1]["recall"] is None) == (recall is None)


def test_rows_of_weight_0_on_both_sides_alike_do_no_harm():
    monitor = Monitor()
    monitor.predict(labelled(TEXTBOOK) + labelled(TEXTBOOK, "test", weight=0))
    assert monitor.report()["recall"] == 0.95


def test_a_window_that_is_longer_than_the_rows_held_waits_until_it_is_full():
    monitor, recalls = Monitor(windows=["2d"], labels={"horizon": "2d"}), []
    for day in range(20):
        if day == 10:
            monitor.reload(windows=["8d"])
        monitor.predict(labelled(TEXTBOOK, f"{day}-"))
        recalls.append(monitor.report()["recall"])
        assert day != 11 or "past the rows that are held" in monitor.report()["absent"]["precision"]
        monitor.wait(DAY)
    assert recalls == [0.95] * 10 + [None] * 4 + [0.95] * 6


def test_a_class_that_is_taken_out_is_still_a_negative_for_the_others():
    monitor = Monitor(classes=["a", "b", "c"])

    def precision_after(prefix, scores):
        truths = {f"{prefix}{n}": "ac"[n % 2] for n in range(20)}
        monitor.predict([{"id": id, "scores": scores} for id in truths])
        assert (
            monitor.label([{"id": id, "label": each} for id, each in truths.items()])["status"]
            == 200
        )
        return monitor.report()["classes"]["a"]["precision"]

    assert precision_after("x", [0.8, 0.1, 0.1]) == 0.5
    monitor.reload(classes=["a", "b"])
    assert precision_after("y", [0.8, 0.1]) == 0.5


@pytest.mark.parametrize("label_times", [True, False])
def test_a_report_on_positives_only_takes_its_ratios_from_settled_rows(tmp_path, label_times):
    random = np.random.default_rng(0)
    time = np.sort(random.integers(0, 60 * DAY, 60_000)) + START
    positive = random.random(len(time)) < 0.2
    flagged = random.random(len(time)) < np.where(positive, 0.8, 0.16)
    known = time + random.integers(HOUR, 10 * DAY, len(time))
    scores = [f"{n},{0.9 if flagged[n] else 0.1},{time[n]}\n" for n in range(len(time))]
    labels = [
        f"{n},1,{known[n] if label_times else ''}\n"
        for n in np.flatnonzero(positive & (known <= time[-1]))
    ]
    (tmp_path / "p.csv").write_text("id,score,time\n" + "".join(scores))
    (tmp_path / "l.csv").write_text("id,label,time\n" + "".join(labels))
    (tmp_path / "c.yaml").write_text("labels: {assume_negative_after: 10d}")
    files = ["--predictions", "p.csv", "--labels", "l.csv", "--config", "c.yaml"]
    printed = run("report", *files, "--json", cwd=tmp_path)
    report = json.loads(printed.stdout)["models"]["default"]
    assert report["precision"] == pytest.approx(positive[flagged].mean(), abs=0.01)
    assert report["ppv_drift"] == pytest.approx(0, abs=0.03)
    assert (report["predictions"], report["precision"]) == (
        60_000,
        report["settled_only"]["precision"],
    )


@pytest.mark.parametrize(("labelled_there", "recall"), [(False, None), (True, 0.8)])
def test_a_segment_value_whose_misses_are_never_labelled_withholds_recall(labelled_there, recall):
    monitor = Monitor(segments=["region"], labels={"delay": "0s"})
    monitor.predict(labelled(cells(tp=160, fn=40, tn=500), "eu", region="eu"))
    monitor.predict(labelled(cells(tp=160), "us", region="us"))
    unflagged = labelled if labelled_there else unlabelled
    monitor.predict(unflagged(cells(fn=40, tn=500), "us", region="us"))
    report = monitor.report()
    assert report["recall"] == recall
    assert ("one segment value" in report["absent"].get("recall", "")) == (recall is None)


def test_full_labelling_that_gives_way_to_a_weighted_audit_has_lost_nothing():
    monitor = Monitor(labels={"delay": "1h"})
    for day in range(14):
        monitor.predict(labelled(cells(tp=80, fp=20), f"{day}f"))
        if day < 9:
            monitor.predict(labelled(cells(fn=20, tn=400), f"{day}u"))
        else:
            monitor.predict(labelled(cells(fn=10, tn=200), f"{day}u", weight=2))
            monitor.predict(unlabelled(cells(tn=210), f"{day}n", weight=2))
        monitor.wait(DAY)
    report = monitor.report("7d")
    assert (report["recall"], report["label_warnings"]) == (0.8, [])
