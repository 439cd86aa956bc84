import json

import numpy as np
import pytest

from monitor.clock import DAY, HOUR, MINUTE, wall_clock
from monitor.errors import StorageError
from monitor.storage.directory import DataDirectory
from tests.kafka.cluster import Topics
from tests.kafka.replica import counted, total
from tests.support.rows import TEXTBOOK, cells, labelled
from tests.support.served import eventually

LOST = "kafka_lost_messages_total"


def elsewhere(config):
    """The same under a new group, which spares the test cluster's slow rebalance."""
    config["sources"][0]["kafka"]["group.id"] += "-next"
    return config


@pytest.mark.parametrize("ahead", ["predictions", "labels"])
def test_a_rebuild_of_long_history_counts_what_a_live_run_would(
    cluster, replica, monkeypatch, ahead
):
    monkeypatch.setattr("monitor.inputs.kafka.source._MOST_WAITING", 200)
    monkeypatch.setattr("monitor.inputs.kafka.group._MOST_MESSAGES", 400)
    monkeypatch.setattr("monitor.inputs.kafka.partition._STEPS_IN_A_HORIZON", 30)
    topics, now, random = Topics(cluster), wall_clock(), np.random.default_rng(0)
    # Every ten minutes for ten days. The horizon is a day, so the slowest labels are too late.
    made = (now - 10 * DAY + 300_000 + 600_000 * np.arange(1440)).tolist()
    known = (made + random.choice([HOUR, 23 * HOUR, 25 * HOUR], len(made))).tolist()
    predictions = [{"id": str(n), "score": 0.9, "at": at} for n, at in enumerate(made)]
    labels = [{"id": str(n), "label": 1, "at": known[n]} for n in np.argsort(known)]
    # One producer's clock is a year fast.
    predictions.insert(50, {"id": "odd", "score": 0.1, "time": made[50], "at": now + 365 * DAY})
    # The test cluster serves one batch a fetch, so a topic in small batches falls behind.
    small = {"batch.num.messages": 40}
    topics.predict(predictions, **({} if ahead == "predictions" else small))
    topics.label([e for e in labels if e["at"] < now], **({} if ahead == "labels" else small))
    settings = {"windows": ["5d"], "labels": {"delay": "0s", "horizon": "1d"}}
    running = replica(topics.config(**settings, limits={"tracked_ids": 300}))
    scrape = running.caught_up()
    joined = [a for a, b in zip(made, known, strict=True) if b < min(a + DAY, now)]
    assert counted(scrape, "5d") == cells(tp=sum(at > now - 5 * DAY for at in joined))
    assert scrape.events("prediction", "accepted") == len(predictions)


def test_rows_without_ids_count_once_when_a_shared_topic_fails_between_its_commits(
    cluster, replica, monkeypatch
):
    topics = Topics(cluster, shared=True)
    topics.predict([{"score": 0.9, "label": 1}, {"id": "a", "score": 0.1}, {"id": "a", "label": 1}])
    commit = DataDirectory.commit

    def fail_on_labels(store, delta):
        if "label" in delta.positions.bookmarks:
            raise StorageError("the disk is full")
        commit(store, delta)

    config = topics.config()
    with monkeypatch.context() as patch:
        patch.setattr(DataDirectory, "commit", fail_on_labels)
        first = replica(config)
        first.until(lambda scrape: total(scrape, "source_up") == 0)
        assert total(first.scrape(), "tracked_ids") == 2
        # As in a crash, only the journal is left.
        patch.setattr(DataDirectory, "save", lambda *_: None)
        first.close()
    scrape = replica(elsewhere(config)).caught_up()
    assert counted(scrape) == cells(tp=1, fn=1)
    assert scrape.events("prediction", "duplicate") == 0


def test_a_full_ledger_pauses_until_a_reload_raises_the_limit(cluster, serve):
    topics = Topics(cluster, 2)
    topics.predict([{"score": row["score"], "label": row["label"]} for row in labelled(TEXTBOOK)])
    served = serve(topics.config(limits={"tracked_ids": 300}))
    assert "limits.tracked_ids" in served.await_log("paused")["error"]
    eventually(lambda: total(served.scrape(), "kafka_lag_messages") == 700)
    served.reload(topics.config())
    eventually(lambda: counted(served.scrape()) == TEXTBOOK)


def test_a_full_ledger_goes_on_once_its_ids_are_past_the_horizon(cluster, replica):
    topics, now = Topics(cluster), wall_clock()
    for n, at in enumerate((now - 50 * MINUTE, now - 10 * MINUTE)):
        topics.predict(labelled(cells(fn=10), n, at=at, label=None))
    topics.label([{"id": f"{n}fn{m}", "label": 1, "at": now} for n in "01" for m in range(10)])
    settings = {"labels": {"delay": "0s", "horizon": "1h"}, "limits": {"tracked_ids": 10}}
    running = replica(topics.config(**settings))
    running.until(lambda scrape: total(scrape, "kafka_lag_messages") == 30)
    running.shards.main.clock = lambda: wall_clock() + 15 * MINUTE
    # The labels of the first ten came in time, and have only had to wait.
    assert counted(running.caught_up()) == cells(fn=20)


def test_a_rebuild_holds_each_message_to_the_horizon_exactly(cluster, replica):
    topics, made = Topics(cluster), wall_clock() - 2 * DAY
    ends = made + DAY
    ids = ["in time", "late", "corrected late", "used again"]
    topics.predict([{"id": id, "score": 0.9, "at": made} for id in ids])
    topics.predict(
        [
            {"id": "its label was early", "score": 0.1, "at": ends + 1},
            {"id": "used again", "score": 0.1, "label": 0, "at": ends + 1},
            {"id": "old", "score": 0.1, "label": 1, "time": made, "at": ends + 1},
        ]
    )
    topics.label(
        {"id": id, "label": label, "at": at}
        for id, label, at in [
            ("its label was early", 1, made),
            ("in time", 1, ends - 1),
            ("corrected late", 1, ends - 1),
            ("late", 1, ends + 1),
            ("corrected late", 0, ends + 1),
        ]
    )
    config = topics.config(windows=["5d"], labels={"delay": "0s", "horizon": "1d"})
    assert counted(replica(config).caught_up(), "5d") == cells(tp=2, tn=1)


def test_a_last_transactions_marker_is_no_lost_message(cluster, replica):
    topics = Topics(cluster)
    config, producer = topics.config(), topics.producer(**{"transactional.id": topics.group})
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(topics.predictions, json.dumps({"score": 0.9, "label": 1}))
    producer.commit_transaction(30)
    first = replica(config)
    first.caught_up()
    first.close()
    cluster.delete_before(topics.predictions, 0, 2)
    scrape = replica(elsewhere(config)).caught_up()
    assert (counted(scrape), total(scrape, LOST)) == (cells(tp=1), 0)


def test_a_gap_since_the_last_run_is_counted(cluster, replica):
    topics = Topics(cluster)
    config = topics.config()
    topics.predict(labelled(cells(tp=5)))
    first = replica(config)
    first.caught_up()
    first.close()
    topics.predict(labelled(cells(fp=7)))
    topics.predict(labelled(cells(tn=2)))
    cluster.delete_before(topics.predictions, 0, 12)
    scrape = replica(elsewhere(config)).caught_up()
    assert (counted(scrape), total(scrape, LOST)) == (cells(tp=5, tn=2), 7)


def test_a_gap_that_opens_under_a_running_replica_is_counted(cluster, replica):
    topics = Topics(cluster)
    topics.predict(labelled(cells(tp=5)))
    # Unpolled, its queue fills with one message, and it fetches no more.
    running = replica(topics.config(kafka={"queued.min.messages": 1}))
    running.caught_up()
    topics.predict(labelled(cells(fp=7)), **{"batch.num.messages": 1})
    for prefix in "abc":
        topics.predict(labelled(cells(fn=1), prefix))
    topics.predict(labelled(cells(tn=2)))
    cluster.delete_before(topics.predictions, 0, 15)
    scrape = running.caught_up()
    assert counted(scrape)["tn"] == 2
    assert total(scrape, LOST) == 17 - sum(counted(scrape).values()) > 0


@pytest.mark.parametrize(("held", "lost"), [(HOUR, 3), (2 * DAY, 0)])
def test_a_rebuild_reports_retention_under_the_horizon_plus_the_longest_window(
    cluster, replica, held, lost
):
    topics, now = Topics(cluster), wall_clock()
    topics.predict(labelled(cells(tp=3), at=now - 3 * DAY))
    topics.predict(labelled(cells(tn=2), at=now - held))
    cluster.delete_before(topics.predictions, 0, 3)
    config = topics.config(labels={"delay": "0s", "horizon": "1d"})
    assert total(replica(config).caught_up(), LOST) == lost


def test_a_rebuild_leaves_out_predictions_whose_quick_labels_are_deleted(cluster, replica):
    topics, now = Topics(cluster), wall_clock()
    topics.predict([{"id": id, "score": s, "at": now - 9000} for id, s in (("a", 1), ("b", 0))])
    topics.predict(labelled(cells(tn=1), at=now - 1000))
    topics.label([{"id": "a", "label": 1, "at": now - 8000}])
    topics.label([{"id": "b", "label": 1, "at": now - 2000}])
    cluster.delete_before(topics.labels, 0, 1)
    scrape = replica(topics.config()).caught_up()
    assert (counted(scrape), total(scrape, LOST)) == (cells(tn=1), 1)


@pytest.mark.parametrize("is_running", [True, False])
def test_a_recreated_topic_is_rebuilt_even_if_it_has_outgrown_the_old(cluster, replica, is_running):
    topics = Topics(cluster)
    config = topics.config()
    topics.predict(labelled(cells(tp=5)))
    running = replica(config)
    running.caught_up()
    if not is_running:
        running.close()
    cluster.delete(topics.predictions)
    cluster.create(topics.predictions, 1)
    topics.predict(labelled(cells(tn=9)))
    running = running if is_running else replica(elsewhere(config))
    assert counted(running.caught_up()) == cells(tn=9)


def test_the_clock_stands_still_through_an_outage(stoppable_cluster, replica):
    topics = Topics(stoppable_cluster)
    topics.predict([{"id": "a", "score": 0.9}])
    settings = topics.config(kafka={"session.timeout.ms": 30_000})
    running = replica(settings)
    running.caught_up()
    stoppable_cluster.go_down()
    running.until(lambda scrape: total(scrape, "source_up") == 0)
    (shard,) = running.shards.partitions.values()
    stood_at = shard.engine.clock()
    running.until(lambda scrape: total(scrape, "source_lag_seconds") > 0)
    assert shard.engine.clock() == stood_at
    stoppable_cluster.come_up()
    topics.label([{"id": "a", "label": 1}])
    assert counted(running.caught_up()) == cells(tp=1)


def test_a_stop_does_not_wait_for_dead_brokers(stoppable_cluster, serve):
    # Longer than `stop` waits.
    served = serve(Topics(stoppable_cluster).config(kafka={"session.timeout.ms": 120_000}))
    served.await_log("partition ready")
    stoppable_cluster.go_down()
    assert served.stop() == 0


def test_a_damaged_folder_keeps_the_replica_unready_until_it_is_removed(cluster, replica, tmp_path):
    topics, database = Topics(cluster), tmp_path / "disk" / "partition-0" / "monitor.db"
    database.parent.mkdir(parents=True)
    database.write_bytes(b"rubbish" * 1000)
    topics.predict(labelled(TEXTBOOK))
    running = replica(topics.config())
    assert not total(running.until(lambda s: total(s, "source_up") == 0), "kafka_partition_ready")
    database.unlink()
    assert counted(running.caught_up()) == TEXTBOOK


def test_the_folder_of_a_partition_that_is_elsewhere_is_removed(
    cluster, replica, tmp_path, monkeypatch
):
    monkeypatch.setattr("monitor.inputs.kafka.folders._KEPT_SECONDS", 0)
    (tmp_path / "disk" / "partition-5").mkdir(parents=True)
    replica(Topics(cluster).config()).caught_up()
    assert [path.name for path in (tmp_path / "disk").iterdir()] == ["partition-0"]
