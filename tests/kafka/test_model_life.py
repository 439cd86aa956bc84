"""Comparisons, money, retractions and removals, over several partitions."""

import pytest

from monitor.errors import StorageError
from tests.kafka.cluster import Topics
from tests.kafka.replica import counted
from tests.support.rows import cells, labelled


def test_partitions_add_up_and_each_takes_part_in_a_removal(cluster, replica):
    topics, rows = Topics(cluster, 4), labelled(cells(tp=20, fn=10, tn=10), amount=2.5)
    topics.predict([row | {"model": "v1", "label": None} for row in rows])
    topics.predict([row | {"model": "v2", "label": None, "score": 0.9} for row in rows])
    topics.label([*rows, {"id": "fn0", "retract": True}])
    settings = {"fields": {"amount": "amount"}, "models": {"v2": {"compare_to": "v1"}}}
    running = replica(topics.config(**settings))
    running.caught_up()
    assert running.shards.erase(["fn1", "fn2"]) == {"fn1": 2, "fn2": 2}
    scrape = running.caught_up()
    assert scrape.cells("classifier_amount_confusion_matrix", model="v1") == cells(50, 0, 17.5, 25)
    paired = scrape.cells("classifier_paired_confusion_matrix", versus_flagged="false")
    assert paired == cells(tp=7, fp=10)
    running.shards.forget(["v1"])
    running.close()
    scrape = replica(topics.config(**settings)).caught_up()
    assert (counted(scrape, model="v1"), counted(scrape, model="v2")) == ({}, cells(tp=27, fp=10))


def test_a_removal_is_not_called_done_while_a_partition_that_left_is_on_disk(
    cluster, replica, tmp_path
):
    running = replica(Topics(cluster).config())
    running.caught_up()
    (tmp_path / "disk/partition-7").mkdir()
    with pytest.raises(StorageError, match="partition-7"):
        running.shards.erase(["a1"])
