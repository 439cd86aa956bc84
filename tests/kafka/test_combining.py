"""How partitions add up to one baseline, one settled time and one false-alarm rate."""

import pytest

from monitor.clock import DAY, HOUR, SECOND, wall_clock
from tests.kafka.cluster import Topics
from tests.kafka.replica import counted
from tests.support.rows import cells, labelled


def test_the_baseline_needs_its_minimum_in_all_and_a_reset_follows_the_partition(cluster, replica):
    def baseline(scrape):
        return scrape.cells("classifier_baseline_confusion_matrix", threshold="0.5")

    topics, first_days = Topics(cluster, 4), cells(tp=270, fn=30, fp=30, tn=270)
    topics.predict(labelled(first_days, at=wall_clock() - 8 * DAY))
    topics.predict(labelled(cells(tp=10, fp=10), "later"))
    first = replica(topics.config())
    scrape = first.caught_up()
    assert baseline(scrape) == first_days
    assert scrape.value("classifier_ppv_drift_ratio", threshold="0.5") == pytest.approx(-0.4)
    first.shards.reset_baseline(None)
    first.caught_up()
    first.close()
    scrape = replica(topics.config(), "empty-disk").caught_up()
    assert (baseline(scrape), counted(scrape)) == ({}, cells(tp=10, fp=10))


def test_the_settled_time_is_the_earliest_partitions(cluster, replica):
    topics, made = Topics(cluster, 4), wall_clock() - HOUR
    topics.predict([{"id": "waits", "score": 0.1, "at": made}, *labelled(cells(tp=400))])
    scrape = replica(topics.config(labels={"delay": "1d"})).caught_up()
    assert scrape.value("classifier_settled_timestamp_seconds") == (made - 1) / SECOND


def test_four_partitions_share_one_budget_of_false_alarms(cluster, replica):
    topics = Topics(cluster, 4)
    topics.predict(labelled(cells(tp=400)))
    running = replica(topics.config())
    running.caught_up()
    engines = [each.engine for each in running.shards.partitions.values()]
    found = [each.alarms.false_alarm_every for one in engines for each in one.models.configured()]
    assert found == [4 * 365 * DAY] * 4
