"""Seeded streams of awkward events, checked against the oracle and scikit-learn."""

import random
from dataclasses import replace

import pytest
from sklearn import metrics

from monitor.clock import HOUR, MINUTE, SECOND, iso_time
from tests.oracle import Oracle
from tests.support.inprocess import Monitor

MODELS = ("a", "b")
WINDOWS = {"20m": 20 * MINUTE, "90m": 90 * MINUTE, "3h": 3 * HOUR}
HORIZON = 4 * HOUR


class Stream:
    """Repeats, corrections, early labels, late predictions and ids that return after expiry."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.weighted = seed % 3 == 0
        self.newest = 0
        self.sent = []

    def _id(self):
        self.newest += self.random.random() < 0.35
        number = self.newest - int(self.random.expovariate(1 / 25)) + 3
        return self.random.choice([number, str(number)])

    def _event(self, kind, now):
        pick = self.random
        event = {"id": self._id()}
        if pick.random() < 0.8:
            event["time"] = now - pick.choice(
                [0, 0, 1, SECOND, MINUTE, HOUR, HORIZON]
            ) * pick.randrange(3)
        if kind == "label" or pick.random() < 0.15:
            event["label"] = pick.randrange(2)
        if kind == "label" and pick.random() < 0.1:
            event = {"id": event["id"], "time": event.get("time", now), "retract": True}
        if kind == "label" and pick.random() < 0.3:
            event["model"] = pick.choice(MODELS)
        if kind == "prediction":
            score = pick.choice([pick.random(), pick.randrange(21) / 20, pick.random() ** 40])
            # So that a repeat often has the same score.
            score = int(event["id"]) * 7 % 21 / 20 if pick.random() < 0.5 else score
            event |= {"score": score, "model": pick.choice(MODELS), "region": pick.choice("xyz")}
            event["amount"] = pick.choice([None, 0, 0.07, 19.99, 4_000_000_000.25])
            if self.weighted:
                event["weight"] = pick.choice([0, 0.1, 1, 1, 50])
        return event

    def batch(self, now):
        if self.sent and self.random.random() < 0.1:
            return self.random.choice(self.sent[-20:])
        kind = self.random.choice(["prediction", "label"])
        events = [self._event(kind, now) for _ in range(self.random.choice([1, 3, 20, 60]))]
        self.sent.append((kind, events))
        return kind, events


def assert_amounts_agree(report, oracle, rows, now):
    if all(row.amount is None for row in rows):
        assert report["amount"] is None
    else:
        expected = oracle.confusion(rows, report["threshold"], now, by_amount=True)
        assert report["amount"]["confusion"] == pytest.approx(expected, abs=1e-3, rel=0)


def assert_comparisons_agree(report, oracle, rows, now):
    compared, threshold = report["comparison"], report["threshold"]
    pairs = list(oracle.pairs(rows, "a"))
    own = [row for row, _ in pairs]
    as_other_scored = [replace(row, score=other.score) for row, other in pairs]
    missed_by_other = [row for row, other in pairs if other.score < threshold]
    assert compared["cases"] == sum(oracle.truth(row, now) is not None for row in own)
    assert compared["this_model"]["confusion"] == oracle.confusion(own, threshold, now)
    assert compared["other_model"]["confusion"] == oracle.confusion(as_other_scored, threshold, now)
    assert compared["only_this_catches"] == oracle.confusion(missed_by_other, threshold, now)["tp"]


def assert_agree(monitor, oracle):
    now = monitor.now
    for window in monitor.settings["windows"]:
        for name, report in monitor.models(window).items():
            # A delay that is set gives way to the waits that are seen.
            oracle.delay = round(report["label_delay"]["seconds"] * SECOND)
            rows = oracle.window(name, WINDOWS.get(window, window), now)
            assert_amounts_agree(report, oracle, rows, now)
            if name == "b":
                assert_comparisons_agree(report, oracle, rows, now)
            assert report["settled"] == iso_time(oracle.settled(name, now))
            assert report["predictions"] == len(rows)
            for point in report["thresholds"]:
                assert point["confusion"] == oracle.confusion(rows, point["threshold"], now)
            assert {
                value: each["confusion"] for value, each in report["segments"]["region"].items()
            } == {
                region: oracle.confusion(
                    [r for r in rows if r.region == region], report["threshold"], now
                )
                for region in {row.region for row in rows}
            }
    scrape = monitor.scrape()
    for (kind, fate), count in oracle.fates.items():
        assert scrape.events(kind, fate) == count, (kind, fate)
    assert oracle.ended(now) == (
        scrape.events("prediction", "expired"),
        scrape.events("label", "unmatched"),
        scrape.value("threshold_monitor_tracked_ids"),
    )


@pytest.mark.parametrize("seed", range(12))
def test_counts_equal_the_oracles_through_restarts_and_reloads(seed, tmp_path):
    delay, assume = [(0, None), (30, None), (30, 100), (240, None)][seed % 4]
    labels = {
        "horizon": "4h",
        "delay": f"{delay}m",
        "assume_negative_after": assume and f"{assume}m",
    }
    monitor = Monitor(
        tmp_path,
        5,
        windows=["20m", "3h", "12 labels"],
        fields={"amount": "amount"},
        models={"b": {"compare_to": "a"}},
        thresholds=[0, 0.3, 1],
        segments=["region"],
        labels=labels,
    )
    oracle = Oracle(HORIZON, delay * MINUTE, assume and assume * MINUTE)
    stream = Stream(seed)
    pick = stream.random
    for _ in range(200):
        kind, events = stream.batch(monitor.now)
        for event in events:
            (oracle.predict if kind == "prediction" else oracle.label)(event, monitor.now)
        cut = pick.randrange(len(events) + 1)
        for part in (events[:cut], events[cut:]):
            monitor.post(kind, part)

        chance = pick.random()
        if chance < 0.05:
            monitor.crash_and_restart()
        elif chance < 0.08:
            monitor.reload(
                threshold=pick.choice([0.5, 0.35, 0.6789]),
                thresholds=[pick.random(), 0.05],
                windows=[pick.choice(["20m", "90m"]), "3h", pick.choice(["12 labels", "1 label"])],
            )
        elif chance < 0.09 and seed % 2:
            oracle.sample = pick.choice([0.4, 0.8, 1])
            monitor.reload(sample=oracle.sample)
        elif chance > 0.99:
            monitor.shards.forget([model := pick.choice(MODELS)])
            oracle.forget(model, monitor.now)
        elif chance > 0.9:
            monitor.shards.erase([str(id := pick.choice(events)["id"])])
            oracle.erase(id, monitor.now)
        elif chance < 0.2:
            monitor.wait(pick.choice([1, 30, 90]) * MINUTE)
        elif chance < 0.7:
            monitor.now += pick.choice([1, 20, 300]) * SECOND
        if pick.random() < 0.2:
            assert_agree(monitor, oracle)
    assert_agree(monitor, oracle)


@pytest.mark.parametrize("seed", range(6))
def test_ratios_equal_scikit_learns_however_events_are_ordered_and_batched(seed):
    pick = random.Random(seed)
    truth = [int(pick.random() < 0.3) for _ in range(1500)]
    scores = [pick.betavariate(*((1.5, 0.4) if label else (0.3, 1.5))) for label in truth]
    weights = [pick.choice([1, 1, 0.25, 7]) if seed % 2 else 1 for _ in truth]
    monitor = Monitor()
    events = []
    for id, (label, score, weight) in enumerate(zip(truth, scores, weights, strict=True)):
        events += [("prediction", {"id": id, "score": score, "weight": weight})] * pick.choice(
            [1, 2]
        )
        events.append(("label", {"id": id, "label": label, "time": monitor.now}))
        if pick.random() < 0.2:
            events.append(("label", {"id": id, "label": 1 - label, "time": monitor.now - 1}))
    pick.shuffle(events)
    while events:
        size = pick.choice([1, 50, 900])
        for kind in pick.sample(["prediction", "label"], 2):
            monitor.post(kind, [event for each, event in events[:size] if each == kind])
        del events[:size]

    report, weighted = monitor.report(), {"sample_weight": weights}
    for point in report["thresholds"]:
        flagged = [score >= point["threshold"] for score in scores]
        tn, fp, fn, tp = metrics.confusion_matrix(truth, flagged, **weighted).ravel()
        assert point["confusion"] == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    decided = (truth, [int(score >= 0.5) for score in scores])
    expected = {
        "recall": metrics.recall_score(*decided, **weighted),
        "precision": metrics.precision_score(*decided, **weighted),
        "specificity": metrics.recall_score(*decided, pos_label=0, **weighted),
        "npv": metrics.precision_score(*decided, pos_label=0, **weighted),
        "accuracy": metrics.accuracy_score(*decided, **weighted),
        "mcc": metrics.matthews_corrcoef(*decided, **weighted),
        "f1": metrics.f1_score(*decided, **weighted),
        "f2": metrics.fbeta_score(*decided, beta=2, **weighted),
        "f0_5": metrics.fbeta_score(*decided, beta=0.5, **weighted),
    }
    assert {name: report[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    assert report["roc_auc"] == pytest.approx(
        metrics.roc_auc_score(truth, scores, **weighted), abs=1e-3
    )
    assert report["average_precision"] == pytest.approx(
        metrics.average_precision_score(truth, scores, **weighted), abs=1e-3
    )
