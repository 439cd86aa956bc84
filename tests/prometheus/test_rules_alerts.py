"""Each alert, where it fires and where it must not. Every check is of all the alerts at once."""

import re
from dataclasses import dataclass, field
from functools import partial

import pytest
import yaml

from monitor.clock import HOUR, MINUTE
from monitor.config import parse_config
from monitor.config.load import merge
from monitor.errors import ConfigError
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import rule_file
from monitor.report.concerns import CONCERNS
from tests.support.inprocess import Monitor
from tests.support.outside import PROJECT
from tests.support.promtool import (
    FIRING,
    check_rules,
    every_rule,
    firing,
    gives,
    never_fired,
    only_while,
    scraped,
    series,
    steps,
)
from tests.support.rows import cells, labelled

HOURS, DAYS = 60, 24 * 60
SMALL = {"thresholds": [0.95], "windows": ["1h"], "labels": {"delay": "0s"}}
FLOOR = SMALL | {"alerts": {"recall_floor": 0.8}}
KAFKA = {
    "labels": {"delay": "0s"},
    "sources": [
        {"kafka": {"bootstrap.servers": "b", "group.id": "g"}, "predictions": "p", "labels": "l"}
    ],
}
BASELINE = cells(900, 100, 100, 900)
RUNNING = series(m.BUILD, 1, version="1")


@dataclass
class Case:
    inputs: list
    # Whether the alert is firing, by minute. A case with no True must never have fired.
    expected: dict
    settings: dict = field(default_factory=dict)
    step: int = 1


def steady(inputs):
    """A scrape without the warning that follows from a window so unlike the one before."""
    return [each for each in inputs if each[1].get("kind") != "scores_shift"]


def window(matrix, baseline=None, **fields):
    monitor = Monitor(**FLOOR, baseline={"period": "1h"})
    if baseline:
        monitor.predict(labelled(baseline, "baseline"))
        monitor.wait(3 * HOUR)
    monitor.predict(labelled(matrix, **fields))
    return steady(scraped(monitor))


def sampled(flagged, unflagged, weight=1):
    """Each side of the threshold is its labelled rows and its unlabelled rows."""
    monitor = Monitor(**SMALL)
    for score, (known, waiting), each in ((0.9, flagged, 1), (0.1, unflagged, weight)):
        labels = [n % 2 for n in range(known)] + [None] * waiting
        rows = [{"id": f"{score}-{n}", "label": label} for n, label in enumerate(labels)]
        monitor.predict([row | {"score": score, "weight": each} for row in rows])
    return scraped(monitor)


def recall_alarm(value, **labels):
    return finding("recall_drop", value, **labels)


def segment_alarm(level, value="sms", **labels):
    return finding("segment_recall_drop", level, segment="channel", value=value, **labels)


def precision_alarm(value, **labels):
    return finding("precision_drop", value, **labels)


def finding(kind, level, **labels):
    return series(m.FINDING, level, model="m", kind=kind, **labels)


def unarmed(value, **labels):
    return finding("alarm_not_armed", value, **labels)


def stalled(value, flagged="false", **labels):
    side = series(m.STALLED, value, model="m", flagged=flagged, **labels)
    return side + finding("label_feed_stalled", value, **labels) if value else side


def outrun(value, **labels):
    return finding("horizon_outrun", value, **labels)


def kafka(ready):
    return series(m.KAFKA_PARTITIONS, 1) + series(m.KAFKA_READY, ready, partition="0")


def rebalance(start, end):
    return kafka(steps(1, {start: 0, end: 1}))


def silence_cases(kind, minutes):
    """A silence pages once it has stood for so many minutes on every replica."""

    def silent(level, **labels):
        length = series(m.SILENCE, 7200, model="m", kind=kind, **labels)
        return finding(kind, level, **labels) + only_while(level, length)

    always, never = steps(1, {}), steps(0, {})
    return {
        "until it ends": Case(
            silent(steps(1, {70: 0})), {minutes - 1: False, minutes: True, 86: False}
        ),
        "none": Case(silent(never), {70: False}),
        "one replica is idle": Case(silent(always) + silent(never, instance="b"), {70: False}),
        "both are": Case(silent(always) + silent(always, instance="b"), {70: True}),
        "partial totals": Case(silent(steps(0, {6: 1, 19: 0})) + rebalance(5, 18), {70: False}),
    }


def events(kind, **a_minute):
    return [
        each
        for fate, rate in a_minute.items()
        for each in series(m.EVENTS, lambda minute, rate=rate: rate * minute, kind=kind, fate=fate)
    ]


def target(up):
    return series("up", up) + only_while(up, RUNNING)


LOW_RECALL = window(cells(700, 50, 300, 900))
LOW_PRECISION = window(cells(900, 400, 100, 600), BASELINE)
# The baseline's error rates with a tenth of its positives, so that precision falls to 0.47.
QUIET_WEEKEND = window(cells(900, 1000, 100, 9000), BASELINE)
PARTITION = {"topic": "t", "partition": "0"}


def alarm_cases(alarm):
    """What each kind of alarm must do, among replicas that come and go."""
    return {
        "follows any replica's alarm at once": Case(
            alarm(0) + alarm(steps(0, {5: 1, 9: 0}), instance="b"), {4: False, 5: True, 9: False}
        ),
        "no alarm": Case(alarm(0), {10: False}),
        "an alarm during a rebuild": Case(
            alarm(steps(0, {6: 1, 11: 0})) + rebalance(5, 10), {30: False}
        ),
        "an alarm on a replica that leaves in a rebalance": Case(
            alarm(0) + alarm(steps(0, {6: 1, 10: None}), instance="b") + rebalance(5, 10),
            {30: False},
        ),
        "holds over a rebalance": Case(
            alarm(steps(1, {5: 0, 11: 1, 25: 0})) + rebalance(5, 10),
            dict.fromkeys(range(25), True) | {25: False},
        ),
        "holds over a restart": Case(
            alarm(steps(1, {5: None, 20: 1})), dict.fromkeys(range(25), True)
        ),
        "holds while one of two replicas restarts": Case(
            alarm(0) + alarm(steps(1, {5: None, 8: 1}), instance="b"), dict.fromkeys(range(9), True)
        ),
        "another monitor's rebalance hides nothing": Case(
            alarm(1, job="other") + rebalance(0, 10), {5: True}
        ),
    }


CASES = {
    "ClassifierRecallDrop": alarm_cases(recall_alarm),
    "ClassifierSegmentRecallDrop": alarm_cases(segment_alarm)
    | {
        "one value among quiet ones": Case(segment_alarm(0, "email") + segment_alarm(1), {1: True}),
        "a value that leaves the scrape": Case(
            segment_alarm(steps(1, {5: None})), {60: True, 70: False}
        ),
    },
    "ClassifierPrecisionDrop": alarm_cases(precision_alarm),
    "ClassifierFlagsDrop": alarm_cases(partial(finding, "flags_drop")),
    "ClassifierScoresShift": {
        "lasting": Case(finding("scores_shift", 1), {14: False, 15: True}),
        "for a moment": Case(finding("scores_shift", steps(1, {10: 0})), {30: False}),
    },
    "ClassifierAlarmNotArmed": {
        "for a day, and then armed": Case(
            unarmed(steps(1, {26 * HOURS: 0})),
            {DAYS - 5: False, DAYS: True, 26 * HOURS: False},
            step=5,
        ),
        "armed within its first day": Case(
            unarmed(steps(1, {23 * HOURS: 0})), {26 * HOURS: False}, step=5
        ),
        "one of two replicas": Case(unarmed(0) + unarmed(1, instance="b"), {DAYS: True}, step=5),
        "a restart does not begin the day again": Case(
            unarmed(steps(1, {600: None, 610: 1})), {DAYS: True}, step=5
        ),
        "nor does a new pod": Case(
            unarmed(steps(1, {600: None})) + unarmed(steps(None, {610: 1}), instance="b"),
            {DAYS: True},
            step=5,
        ),
        "a replica that has left": Case(
            unarmed(0) + unarmed(steps(1, {600: None}), instance="b"), {26 * HOURS: False}, step=5
        ),
        "a rebuild": Case(
            unarmed(steps(0, {60: 1, 70: 0})) + rebalance(60, 70), {26 * HOURS: False}, step=5
        ),
    },
    "ClassifierRecallBelowFloor": {
        "surely under": Case(LOW_RECALL, {4: False, 5: True}, FLOOR),
        "under by chance": Case(window(cells(7, 1, 3, 9)), {40: False}, FLOOR),
        "surely under, in weighted rows": Case(
            window(cells(700, 50, 300, 900), weight=2), {4: False, 40: True}, FLOOR
        ),
        "no floor": Case(LOW_RECALL, {40: False}, SMALL),
        "the model's own lower floor": Case(
            LOW_RECALL,
            {10: False},
            FLOOR | {"models": {"default": {"alerts": {"recall_floor": 0.6}}}},
        ),
        "the model has opted out": Case(
            LOW_RECALL,
            {10: False},
            FLOOR | {"models": {"default": {"alerts": {"recall_floor": None}}}},
        ),
        "only this model has one": Case(LOW_RECALL, {10: True}, {"models": {"default": FLOOR}}),
        "partial totals": Case(LOW_RECALL + kafka(0), {19: False}, FLOOR),
        "holds over a rebalance": Case(
            LOW_RECALL + rebalance(10, 15), dict.fromkeys(range(5, 35), True), FLOOR
        ),
    },
    "ClassifierWeightedRecallBelowFloor": {
        "under by what may be chance, which is no page": Case(
            window(cells(7, 1, 3, 9), weight=100), {30: True}, FLOOR
        ),
        "over": Case(window(cells(9, 1, 1, 9), weight=100), {40: False}, FLOOR),
    },
    "ClassifierRankingReversed": {
        "reversed": Case(window(cells(10, 90, 90, 10)), {29: False, 30: True}, SMALL),
        "no better than chance": Case(window(cells(48, 52, 52, 48)), {40: False}, SMALL),
    },
    "ClassifierPPVDrift": {
        "a clear fall": Case(LOW_PRECISION, {29: False, 30: True}, SMALL),
        "a fall in weighted rows": Case(
            window(cells(90, 40, 10, 60), BASELINE, weight=2), {30: True}, SMALL
        ),
        "a fall that may be chance": Case(window(cells(6, 2, 1, 9), BASELINE), {40: False}, SMALL),
        "a small fall": Case(window(cells(9000, 1350, 1000, 8650), BASELINE), {40: False}, SMALL),
        "a quiet weekend": Case(QUIET_WEEKEND, {40: False}, SMALL),
        "a quiet weekend in weighted rows": Case(
            window(cells(90, 100, 10, 900), BASELINE, weight=2), {40: False}, SMALL
        ),
        "a fall that more positives hide": Case(
            window(cells(3600, 400, 400, 600), cells(450, 50, 50, 950)), {30: True}, SMALL
        ),
        "a rise": Case(window(cells(900, 1, 100, 900), BASELINE), {40: False}, SMALL),
        "outside the main window": Case(LOW_PRECISION, {40: False}),
        "partial totals": Case(LOW_PRECISION + rebalance(20, 32), {45: False}, SMALL),
    },
    "ClassifierLabelsStopped": silence_cases("labels_stopped", 60),
    "ClassifierPredictionsStopped": silence_cases("predictions_stopped", 5),
    "ClassifierLabelFeedStalled": {
        "misses stop and come back": Case(
            stalled(steps(0, {5: 1, 10: 0})) + stalled(0, "true"), {4: False, 5: True, 26: False}
        ),
        "flagged cases, on one of two replicas": Case(
            stalled(0, "true") + stalled(1, "true", instance="b"), {1: True}
        ),
        "both sides are coming": Case(stalled(0) + stalled(0, "true"), {20: False}),
        "during a rebuild": Case(stalled(steps(0, {6: 1, 11: 0})) + rebalance(5, 10), {30: False}),
        "holds over a rebalance": Case(
            stalled(steps(1, {5: None, 10: 1})) + rebalance(5, 10), dict.fromkeys(range(30), True)
        ),
    },
    "ClassifierHorizonOutrun": {
        "until it is lengthened": Case(outrun(steps(1, {70: 0})), {59: False, 60: True, 86: False}),
        "one of two replicas": Case(outrun(0) + outrun(1, instance="b"), {60: True}),
        "long enough": Case(outrun(0), {70: False}),
        "for a moment": Case(outrun(steps(1, {30: 0})), {70: False}),
        "partial totals": Case(outrun(1) + rebalance(50, 62), {90: False}),
        "holds over a rebalance": Case(
            outrun(1) + rebalance(65, 70), dict.fromkeys(range(60, 90), True)
        ),
    },
    "ClassifierLabelCoverageSkewed": {
        "an audit without weights": Case(
            sampled((200, 0), (40, 1960)), {59: False, 60: True}, SMALL
        ),
        "no miss is labelled yet": Case(sampled((200, 0), (0, 500)), {70: False}, SMALL),
        "mostly unflagged rows are labelled": Case(sampled((20, 180), (500, 0)), {60: True}, SMALL),
        "an audit with weights": Case(sampled((200, 0), (40, 1960), weight=50), {70: False}, SMALL),
        "a thin but even sample": Case(sampled((40, 360), (100, 900)), {70: False}, SMALL),
        "too few rows to tell": Case(sampled((0, 3), (200, 1800)), {70: False}, SMALL),
    },
    "ThresholdMonitorDown": {
        "down, and back": Case(target(steps(1, {5: 0, 30: 1})), {10: True, 29: True, 30: False}),
        "a target with a label `version`": Case(
            series("up", steps(1, {5: 0}), version="blue")
            + series(m.BUILD, steps(1, {5: None}), version="blue", exported_version="1"),
            {10: True},
        ),
        "a restart": Case(target(steps(1, {5: 0, 8: 1})), {20: False}),
        "another target of the job": Case(
            target(steps(1, {})) + series("up", 0, instance="b"), {20: False}
        ),
    },
    "ThresholdMonitorAbsent": {
        "the target is gone": Case(target(steps(1, {5: None})), {14: False, 15: True}),
        "a new pod takes over": Case(
            target(steps(1, {5: None})) + series(m.BUILD, steps(None, {8: 1}), instance="b"),
            {30: False},
        ),
    },
    "ThresholdMonitorReloadFailed": {
        "failed": Case(series(m.RELOAD_OK, 0), {5: True}),
        "mended at once": Case(series(m.RELOAD_OK, steps(0, {2: 1})), {10: False}),
    },
    "ThresholdMonitorLedgerNearlyFull": {
        "nearly full": Case(series(m.TRACKED, 95) + series(m.CAPACITY, 100), {15: True}),
        "room left": Case(series(m.TRACKED, 85) + series(m.CAPACITY, 100), {20: False}),
    },
    "ThresholdMonitorEventsRejected": {
        "all of the few labels": Case(
            events("prediction", accepted=9000, rejected=0)
            + events("label", accepted=0, rejected=1),
            {20: True},
        ),
        "a stray row": Case(events("prediction", accepted=1000, rejected=1), {20: False}),
        "no traffic": Case(events("prediction", accepted=0, rejected=0), {20: False}),
    },
    "ThresholdMonitorLabelsUnmatched": {
        "many": Case(events("label", accepted=100, unmatched=20), {20: True}),
        "most of the latest": Case(series(m.UNMATCHED, 0.9), {14: False, 15: True}),
        "a few": Case(events("label", accepted=100, unmatched=1), {40: False}),
    },
    "ThresholdMonitorSourceDown": {
        "unreadable": Case(series(m.SOURCE_UP, 0, source="s"), {10: True}),
        "a blip": Case(series(m.SOURCE_UP, steps(0, {5: 1}), source="s"), {20: False}),
    },
    "ThresholdMonitorSourceLagging": {
        "an hour behind": Case(series(m.SOURCE_LAG, 3600, source="s"), {15: True}),
        "catches up": Case(series(m.SOURCE_LAG, steps(3600, {10: 0}), source="s"), {30: False}),
    },
    "ThresholdMonitorTotalsPartial": {
        "lasting": Case(kafka(0), {19: False, 20: True}),
        "one rebalance after another": Case(kafka(lambda minute: minute % 3 > 0), {20: True}),
        "one rebalance": Case(rebalance(5, 15), {40: False}),
    },
    "ThresholdMonitorKafkaLagGrowing": {
        "growing": Case(series(m.KAFKA_LAG, lambda n: 1e4 * n, **PARTITION), {45: True}),
        "shrinking": Case(series(m.KAFKA_LAG, lambda n: 1e6 - n, **PARTITION), {60: False}),
        "small": Case(series(m.KAFKA_LAG, lambda n: n, **PARTITION), {60: False}),
    },
    "ThresholdMonitorKafkaMessagesLost": {
        "a gap": Case(series(m.KAFKA_LOST, steps(0, {5: 9}), **PARTITION), {5: True, 70: False}),
        "a gap before the first scrape": Case(
            series(m.KAFKA_LOST, 9, **PARTITION), {1: True, 70: False}
        ),
        "none": Case(series(m.KAFKA_LOST, 0, **PARTITION), {10: False}),
    },
    "ThresholdMonitorKafkaKeysMisplaced": {
        "some": Case(series(m.KAFKA_MISPLACED, lambda minute: minute), {5: True, 90: True}),
        "none": Case(series(m.KAFKA_MISPLACED, 0), {10: False}),
    },
}


def alert_names(settings):
    return [r["alert"] for r in every_rule(rule_file(parse_config(settings))) if "alert" in r]


@pytest.mark.parametrize(("name", "story"), [(n, story) for n in CASES for story in CASES[n]])
def test_alert(tmp_path, name, story):
    case = CASES[name][story]
    checks = [firing(minute, *[name] * fires) for minute, fires in case.expected.items()]
    if not any(case.expected.values()):
        checks.append(never_fired(max(case.expected)))
    check_rules(tmp_path, case.inputs, checks, merge(KAFKA, case.settings), case.step)


def test_every_alert_has_a_case_that_fires_and_one_that_does_not():
    assert sorted(alert_names(FLOOR | KAFKA)) == sorted(CASES)
    for cases in CASES.values():
        assert {any(case.expected.values()) for case in cases.values()} == {True, False}


def test_every_alert_has_a_runbook_entry():
    runbook = (PROJECT / "docs/alerts.md").read_text()
    assert sorted(re.findall(r"^### (\w+)$", runbook, re.MULTILINE)) == sorted(CASES)


def test_no_group_has_more_rules_than_mimir_takes_by_default():
    groups = yaml.safe_load(rule_file(parse_config(FLOOR | KAFKA)))["groups"]
    assert max(len(group["rules"]) for group in groups) <= 20


def test_without_a_floor_there_is_no_floor_alert():
    assert not [name for name in alert_names({}) if "Floor" in name]


def test_kafkas_alerts_are_printed_only_for_kafka():
    only = set(alert_names(KAFKA)) - set(alert_names({}))
    assert only == {name for name in CASES if "Kafka" in name or "Partial" in name}


def test_each_kind_of_finding_has_an_alert():
    alerts = {name for name in CASES if name.startswith("Classifier")}
    assert {each.alert for each in CONCERNS.values()} == alerts


def test_a_target_label_named_model_does_not_merge_models(tmp_path):
    def as_scraped(inputs, model):
        own = {"model": "the pod's", "exported_model": model}
        return [(n, labels | own, v) for n, labels, v in inputs if "model" in labels]

    inputs = as_scraped(LOW_RECALL, "low\n") + as_scraped(window(cells(9900, 9, 9, 900)), "high")
    inputs += as_scraped(recall_alarm(1), "dropped")
    expected = [
        ({"alertname": "ClassifierRecallBelowFloor", "model": "low\n"}, 1),
        ({"alertname": "ClassifierRecallDrop", "model": "dropped"}, 1),
    ]
    checks = [gives(f"group by (alertname, model) ({FIRING})", expected, 5)]
    check_rules(tmp_path, inputs, checks, {"models": {"low\n": FLOOR, "high": FLOOR}})


def test_a_real_monitor_whose_labels_stop_raises_that_alert_and_no_other(tmp_path):
    settings = FLOOR | {"labels": {"delay": "1h"}, "baseline": {"period": "1h"}}
    monitor, step, end, history = Monitor(**settings), 15, 40 * HOURS, {}
    for minute in range(0, end + step, step):
        rows = labelled(cells(90, 10, 10, 90), f"{minute}-")
        monitor.predict([row | {"label": None} for row in rows])
        if minute < 6 * HOURS:
            monitor.label(rows)
        for name, labels, value in scraped(monitor):
            history.setdefault((name, *labels.items()), {})[minute] = value
        monitor.wait(step * MINUTE)
    inputs = [(name, dict(labels), values.get) for (name, *labels), values in history.items()]
    ever = gives(
        f"group by (alertname) (last_over_time({FIRING}[{end}m]))",
        [({"alertname": "ClassifierLabelsStopped"}, 1)],
        end,
    )
    check_rules(tmp_path, inputs, [ever], settings, step)


@pytest.mark.parametrize(
    "name", ['a"b\\', "a\nb", "d.*|(", "{{ .Value }}", "`$x'", "ö🙂", "} classifier_alarm_armed"]
)
def test_a_models_name_stays_text(tmp_path, name):
    def renamed(model):
        return [
            (n, labels | {"model": model}, v) for n, labels, v in LOW_RECALL if "model" in labels
        ]

    query = f"group by (model) ({FIRING})"
    checks = [gives(query, [({"model": name}, 1)], 5)]
    check_rules(tmp_path, renamed(name) + renamed("default"), checks, {"models": {name: FLOOR}})


def test_a_name_that_would_break_every_models_rules_is_refused():
    with pytest.raises(ConfigError, match="U\\+FFFD"):
        alert_names({"models": {"caf\ufffd": FLOOR}})


def test_a_page_quotes_the_models_name_and_does_not_expand_it(tmp_path):
    labels = {"job": "j", "model": '{{ 1 }}\n"', "severity": "critical"}
    annotations = {
        "summary": r'Recall of model "{{ 1 }}\n\"" has dropped.',
        "description": "Recall fell.",
        "runbook": "See ClassifierRecallDrop in threshold-monitor's manual, under Alerts.",
    }
    page = {
        "alertname": "ClassifierRecallDrop",
        "eval_time": "1m",
        "exp_alerts": [{"exp_labels": labels, "exp_annotations": annotations}],
    }
    inputs = series(m.FINDING, 1, model=labels["model"], kind="recall_drop")
    check_rules(tmp_path, inputs, [firing(1, "ClassifierRecallDrop")], alert_checks=[page])


def test_each_segment_value_has_its_own_page_and_stays_text(tmp_path):
    def page(value, quoted):
        labels = {"job": "j", "model": "m", "segment": "channel", "value": value}
        annotations = {
            "summary": f'Recall of model "m" has dropped where "channel" is {quoted}.',
            "description": "Recall there fell.",
            "runbook": f"See {name} in threshold-monitor's manual, under Alerts.",
        }
        return {"exp_labels": labels | {"severity": "critical"}, "exp_annotations": annotations}

    name, odd = "ClassifierSegmentRecallDrop", '{{ 1 }}\n"'
    pages = [page("sms", '"sms"'), page(odd, r'"{{ 1 }}\n\""')]
    inputs = segment_alarm(1) + segment_alarm(1, instance="b")
    inputs += segment_alarm(1, odd) + segment_alarm(0, "email")
    expected = {"alertname": name, "eval_time": "1m", "exp_alerts": pages}
    check_rules(tmp_path, inputs, [firing(1, name)], alert_checks=[expected])
