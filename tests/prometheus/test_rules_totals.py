"""Recorded totals, from the scrapes of real monitors."""

from monitor.clock import HOUR
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import recorded as r
from tests.support.inprocess import Monitor
from tests.support.promtool import check_rules, gives, scraped, series
from tests.support.rows import cells, labelled

SETTINGS = {
    "thresholds": [0.05, 0.95],
    "windows": ["1h"],
    "segments": ["region"],
    "labels": {"delay": "0s"},
    "baseline": {"period": "1h"},
}
COUNTERPARTS = {
    r.CONFUSION: m.CONFUSION,
    r.RECALL: m.RECALL,
    r.PRECISION: m.PRECISION,
    r.SPECIFICITY: m.SPECIFICITY,
    r.RECALL_BOUND: m.RECALL_BOUND,
    r.PRECISION_BOUND: m.PRECISION_BOUND,
    r.SEGMENT_RECALL: m.SEGMENT_RECALL,
    r.SEGMENT_PRECISION: m.SEGMENT_PRECISION,
    r.PPV_DRIFT: m.PPV_DRIFT,
    r.PPV_DRIFT_PART: m.PPV_DRIFT_PART,
}
BUSY = (
    labelled(cells(900, 100, 100, 3000), "a"),
    labelled(cells(500, 300, 90, 900), "b", region="eu"),
)
QUIET = (labelled(cells(150, 90, 60, 400), "c"), labelled(cells(2, 1, 7, 30), "d", region="eu"))
ONLY_FLAGGED_LABELLED = [*labelled(cells(tp=30, fp=5)), {"id": "waiting", "score": 0.1}]


def monitor(baseline, window, **settings):
    made = Monitor(**SETTINGS | settings)
    for rows, wait in ((baseline, 3 * HOUR), (window, 1000)):
        if rows:
            assert made.predict(rows)["rejected"] == 0
        made.wait(wait)
    return made


def same_as(whole):
    """Checks that job j's recorded series are just what job `whole` exports."""
    for recorded, exported in COUNTERPARTS.items():
        count = len(whole.scrape().all(exported.name))
        expected = [({}, count)] if count else []
        gap = f'{recorded}{{job="j"}} - ignoring (job, instance) {exported}{{job="whole"}}'
        yield gives(f'count({recorded}{{job="j"}})', expected)
        yield gives(f"count(abs({gap}) < 1e-9)", expected)


def test_unequal_replicas_give_the_numbers_of_one_monitor_with_all_the_rows(tmp_path):
    whole = monitor(BUSY[0] + QUIET[0], BUSY[1] + QUIET[1])
    assert all(whole.scrape().all(metric.name) for metric in COUNTERPARTS.values())
    inputs = scraped(monitor(*BUSY)) + scraped(monitor(*QUIET), instance="b", pod="b")
    baseline = [
        gives(f'sum({name}{{job="j", threshold="0.5"}})', [({}, value)])
        for name, value in ((r.BASELINE_RECALL, 1050 / 1210), (r.BASELINE_PRECISION, 1050 / 1240))
    ]
    check_rules(tmp_path, inputs + scraped(whole, job="whole"), [*same_as(whole), *baseline])


def test_the_lower_bound_on_recall_allows_for_every_replicas_misses_to_come(tmp_path):
    def late(rows, name):
        waiting = [{"id": f"{name}{n}", "score": 0.1} for n in range(len(rows) // 5)]
        return rows + waiting

    def settled(rows):
        made = Monitor(**SETTINGS | {"labels": {"delay": "10m"}})
        made.predict(rows)
        made.wait(HOUR // 2)
        # Windows move on only as labels come.
        made.predict([*labelled(cells(tp=1), "later"), {"id": "latest", "score": 0.1}])
        return made

    busy, quiet = late(BUSY[1], "x"), late(QUIET[1] + labelled(cells(tn=90), "z"), "y")
    whole = settled(busy + quiet)
    report = whole.report()
    assert report["misses_to_come"] > 0
    inputs = scraped(settled(busy)) + scraped(settled(quiet), instance="b")
    lower = f'sum({r.RECALL_BOUND}{{job="j", bound="lower"}})'
    as_reported = gives(f"abs({lower} - {report['recall_bounds']['lower']}) < bool 1e-9", [({}, 1)])
    check_rules(tmp_path, inputs + scraped(whole, job="whole"), [as_reported, *same_as(whole)])


def test_rules_record_no_number_that_a_lone_monitor_leaves_out(tmp_path):
    one_miss_so_far = [*labelled(cells(200, 10, 1, 200)), {"id": "waiting", "score": 0.1}]
    cold_start = monitor([], one_miss_so_far, labels={"delay": "auto"})
    assert cold_start.report()["confusion"]["tp"] == 200
    assert cold_start.report()["recall"] is None
    for lone in (
        cold_start,
        monitor(BUSY[0], ONLY_FLAGGED_LABELLED),
        monitor(BUSY[0], [*labelled(cells(tp=9, fn=3)), {"id": "waiting", "score": 0.9}]),
        monitor(BUSY[0], labelled(cells(tn=5))),
        monitor(BUSY[0], labelled(cells(9, 3, 2, 5), weight=20)),
    ):
        check_rules(tmp_path, scraped(lone) + scraped(lone, job="whole"), list(same_as(lone)))


def test_one_replica_that_withholds_recall_withholds_the_total(tmp_path):
    inputs = scraped(monitor(*BUSY)) + scraped(monitor([], ONLY_FLAGGED_LABELLED), instance="b")
    absent = (r.RECALL, r.RECALL_BOUND, r.PPV_DRIFT, r.PPV_DRIFT_PART)
    checks = [gives(f'{name}{{threshold="0.5"}}', []) for name in absent]
    precision = gives(f'sum({r.PRECISION}{{threshold="0.5"}})', [({}, 530 / 835)])
    check_rules(tmp_path, inputs, [*checks, precision])


def test_a_replica_without_positives_withholds_nothing(tmp_path):
    inputs = scraped(monitor(*BUSY)) + scraped(monitor([], labelled(cells(tn=5))), instance="b")
    check_rules(tmp_path, inputs, [gives(f'sum({r.RECALL}{{threshold="0.5"}})', [({}, 500 / 590)])])


def test_monitors_in_other_jobs_namespaces_and_clusters_stay_apart(tmp_path):
    others = [{"job": "other"}, {"job": "j", "namespace": "n"}, {"job": "j", "cluster": "c"}]
    inputs, quiet = scraped(monitor(*BUSY)), monitor(*QUIET)
    inputs += [each for target in others for each in scraped(quiet, **target)]
    query = f'sum by (cluster, namespace, job) ({r.RECALL}{{threshold="0.5"}})'
    expected = [({"job": "j"}, 500 / 590), *((target, 2 / 9) for target in others)]
    check_rules(tmp_path, inputs, [gives(query, expected)])


def test_replicas_give_their_highest_alarm_and_earliest_settled_time(tmp_path):
    inputs = [
        each
        for instance, alarm, settled in (("a", 0, 50), ("b", 1, 70))
        for metric, value in ((m.ALARM, alarm), (m.SETTLED, settled))
        for each in series(metric, value, model="m", instance=instance)
    ]
    checks = [gives(f"sum({r.ALARM})", [({}, 1)]), gives(f"sum({r.SETTLED})", [({}, 50)])]
    check_rules(tmp_path, inputs, checks)


def test_totals_are_partial_unless_each_partition_is_ready_on_exactly_one_replica(tmp_path):
    groups = {
        "complete": ({"a0": 1, "b1": 1}, 0),
        "handed over": ({"a0": 1, "a1": 0, "b1": 1}, 0),
        "rebuilding": ({"a0": 1, "b1": 0}, 1),
        "unowned": ({"a0": 1}, 1),
        "doubled": ({"a0": 1, "b0": 1, "b1": 1}, 1),
        "doubled and unowned": ({"a0": 1, "b0": 1}, 1),
        "joining": ({}, 1),
    }
    inputs = series(m.BUILD, 1, job="no kafka")
    for job, (owned, _) in groups.items():
        for instance in "ab":
            inputs += series(m.BUILD, 1, job=job, instance=instance)
            inputs += series(m.KAFKA_PARTITIONS, 2, job=job, instance=instance)
        for (instance, partition), ready in owned.items():
            inputs += series(m.KAFKA_READY, ready, job=job, instance=instance, partition=partition)
    expected = [({"job": job}, partial) for job, (_, partial) in groups.items()]
    check = gives(f"sum by (job) ({r.PARTIAL})", [*expected, ({"job": "no kafka"}, 0)])
    check_rules(tmp_path, inputs, [check])


def test_replicas_add_up_comparisons_and_amounts(tmp_path):
    def both_models(rows):
        changed = [row | {"score": 1 - row["score"]} for row in rows[::3]]
        kept = [row for n, row in enumerate(rows) if n % 3]
        return [row | {"model": "v1"} for row in rows] + [
            row | {"model": "v2", "amount": len(row["id"]) ** 3} for row in changed + kept
        ]

    settings = {"compare_to": "v1", "fields": {"amount": "amount"}}
    parts = both_models(BUSY[1]), both_models(QUIET[0])
    busy, quiet, whole = (monitor([], rows, **settings) for rows in (*parts, parts[0] + parts[1]))
    checks = []
    for name in ("RECALL_DIFFERENCE", "PRECISION_DIFFERENCE", "AMOUNT_RECALL", "AMOUNT_PRECISION"):
        expected = whole.scrape().value(getattr(m, name).name, model="v2")
        gap = f'abs({getattr(r, name)}{{model="v2"}} - {expected})'
        checks.append(gives(f"count({gap} < 1e-9)", [({}, 1)]))
    check_rules(tmp_path, scraped(busy) + scraped(quiet, instance="b"), checks)
