"""True class by highest score."""

import random
from collections import Counter

from monitor.clock import MINUTE
from tests.support.inprocess import Monitor
from tests.support.outside import public_file

CLASSES = ["a", "b", "c", "d"]


def test_it_equals_the_published_one(cli):
    file = public_file("yardstick_hpc_cv.csv.gz")
    model = cli(f"report --predictions {file} --classes VF F M L --json").models["default"]
    assert model["class_matrix"]["M"] == {"VF": 64, "F": 219, "M": 79, "L": 50}


def test_it_equals_a_recount_through_corrections_restarts_and_reloads(tmp_path):
    pick, cases = random.Random(0), {}
    monitor = Monitor(tmp_path, 5, classes=CLASSES, windows=["1h"], labels={"delay": "0s"})
    for step in range(120):
        for id in (f"{step}-{n}" for n in range(5)):
            row = {"id": id, "scores": [pick.randrange(5) / 4 for _ in CLASSES], "weight": step % 3}
            cases[id] = row | {"time": monitor.now, "label": None}
            monitor.predict(row)
        monitor.wait(2 * MINUTE)
        for id in pick.sample(list(cases)[-200:], 5):
            cases[id]["label"] = label = pick.choice([*CLASSES, None])
            monitor.label({"id": id, "label": label, "retract": not label})
        if step % 9 == 0:
            monitor.shards.erase([id])
            del cases[id]
        if step % 40 == 10:
            monitor.crash_and_restart()
        if step % 40 == 30:
            monitor.reload(threshold=pick.random())
        expected = Counter()
        for row in cases.values():
            if row["label"] and row["time"] > monitor.now - 60 * MINUTE:
                top = CLASSES[row["scores"].index(max(row["scores"]))]
                expected[row["label"], top] += row["weight"]
        if step % 3 == 0:
            assert monitor.report()["class_matrix"] == {
                true: {top: expected[true, top] for top in CLASSES} for true in CLASSES
            }
    exported = monitor.scrape().all("classifier_class_matrix")
    assert {(s.labels["class"], s.labels["predicted"]): s.value for s in exported} == +expected


def test_a_case_sent_again_with_a_class_more_moves_to_its_new_top_class():
    monitor = Monitor(classes=["a", "b"])
    monitor.predict(row := {"id": 1, "scores": [0.2, 0.1], "label": "a", "time": monitor.now})
    monitor.reload(classes=["a", "b", "c"])
    assert monitor.report()["class_matrix"]["a"] == {"a": 1, "b": 0, "c": 0}
    monitor.predict(row | {"scores": [0.2, 0.1, 0.7]})
    assert monitor.report()["class_matrix"]["a"] == {"a": 0, "b": 0, "c": 1}
