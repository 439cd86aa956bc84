import os

import pytest
from confluent_kafka import KafkaError
from structlog.testing import capture_logs

from monitor.errors import ConfigError
from monitor.inputs.kafka.settings import configured
from tests.kafka.cluster import Topics
from tests.kafka.replica import counted, total
from tests.support.rows import TEXTBOOK, labelled
from tests.support.served import eventually

JAVA, LIBRDKAFKA = "murmur2_random", "consistent_random"


def test_unequal_partition_counts_are_refused_at_start(cluster, serve):
    served = serve(Topics(cluster, 3, label_partitions=4).config(), wait=False)
    assert served.process.wait(60) == 2
    assert "partition counts" in served.log_text
    assert not served.logged("ready")


def test_a_topic_that_is_made_after_the_start_is_read(cluster, replica):
    topics = Topics(cluster, 2)
    cluster.delete(topics.labels)
    running = replica(topics.config())
    scrape = running.scrape()
    assert (total(scrape, "source_up"), total(scrape, "kafka_misplaced_keys_total")) == (0, 0)
    cluster.create(topics.labels, 2)
    topics.send_apart(labelled(TEXTBOOK))
    assert counted(running.caught_up()) == TEXTBOOK


@pytest.mark.parametrize(
    ("of_predictions", "of_labels", "shared"),
    [(JAVA, LIBRDKAFKA, False), (LIBRDKAFKA, JAVA, True), (LIBRDKAFKA, LIBRDKAFKA, False)],
)
def test_different_partitioners_are_noticed(
    cluster, replica, monkeypatch, of_predictions, of_labels, shared
):
    # Or the predictions could use up the sample of the second in which the labels come.
    monkeypatch.setattr("monitor.inputs.kafka.placement._KEYS_IN_A_SECOND", 10_000)
    topics, rows = Topics(cluster, 4, shared), labelled(TEXTBOOK)
    running = replica(topics.config())
    with capture_logs() as logs:
        topics.predict(rows, partitioner=of_predictions)
        running.caught_up()
        topics.label([{"id": row["id"], "label": 1} for row in rows], partitioner=of_labels)
        scrape = running.caught_up()
    differ = of_predictions != of_labels
    assert (total(scrape, "kafka_misplaced_keys_total") > 0) == differ
    assert ("`partitioner`" in str(logs)) == differ


@pytest.mark.parametrize("has_labels", [True, False])
def test_keys_are_needed_only_for_a_join(cluster, replica, has_labels):
    topics = Topics(cluster, 2)
    topics.predict([{"score": 0.9, "label": 1}])
    scrape = replica(topics.config({} if has_labels else {"labels": None})).caught_up()
    assert total(scrape, "kafka_misplaced_keys_total") == has_labels


def test_secrets_are_read_from_files_and_the_environment(tmp_path, monkeypatch):
    (tmp_path / "password").write_text("hunter2\n")
    monkeypatch.setenv("KAFKA_USER", "me")
    given = {"a": {"file": str(tmp_path / "password")}, "b": {"env": "KAFKA_USER"}, "c": 1}
    assert configured(dict, given, "kafka") == {"a": "hunter2", "b": "me", "c": 1}


@pytest.mark.parametrize(
    ("kafka", "source", "complaint"),
    [
        ({"security.protocol": {"env": "SECRET"}}, {}, "security.protocol"),
        ({}, {"schema_registry": {"url": "ftp://user:hunter2@127.0.0.1"}}, "schema_registry"),
        ({"sasl.password": {"env": "NOT_SET"}}, {}, "NOT_SET is not set"),
        ({"sasl.password": {"file": "/nowhere"}}, {}, "cannot read /nowhere"),
        ({"partition.assignment.strategy": "roundrobin"}, {}, "needs range"),
        ({"sasl.pasword": "hunter2"}, {}, "sasl.pasword"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(
    cluster, replica, monkeypatch, kafka, source, complaint
):
    monkeypatch.setenv("SECRET", "hunter2")
    with pytest.raises(ConfigError, match=complaint) as raised:
        replica(Topics(cluster).config(source, kafka))
    assert "hunter2" not in str(raised.value)


def test_a_failed_login_shows_as_a_source_that_is_down(stoppable_cluster, serve):
    login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
    login |= {"sasl.username": "me", "sasl.password": "hunter2"}
    served = serve(Topics(stoppable_cluster).config(kafka=login))
    eventually(lambda: "SASL" in str(served.logged("Kafka reported an error")))
    assert total(served.scrape(), "source_up") == 0
    assert served.predict(labelled(TEXTBOOK))["status"] == 409
    assert "hunter2" not in served.log_text


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_partitions_go_by_the_members_names_whichever_joins_first(cluster, serve, order):
    config = Topics(cluster, 2).config(kafka={"group.instance.id": {"env": "POD_NAME"}})
    replicas = {}
    for n in order:
        named = os.environ | {"POD_NAME": f"monitor-{n}"}
        replicas[n] = serve(config, args=["--data-dir", n], env=named)
        replicas[n].await_log("partitions assigned")
    for n, each in replicas.items():
        eventually(lambda n=n, e=each: e.logged("partitions assigned")[-1]["partitions"] == [n])


def test_a_replica_stops_when_another_takes_its_name(stoppable_cluster, serve):
    config = Topics(stoppable_cluster).config(kafka={"group.instance.id": "monitor-0"})
    del config["sources"][0]["kafka"]["session.timeout.ms"]
    served = serve(config)
    served.await_log("partition ready")
    stoppable_cluster.refuse_next_heartbeat(KafkaError.FENCED_INSTANCE_ID)
    assert served.process.wait(60) == 1
    assert "group.instance.id" in served.log_text


def test_a_directory_that_holds_posted_events_is_refused(cluster, serve):
    served = serve({})
    served.predict({"id": "a1", "score": 0.9})
    served.stop()
    refused = serve(Topics(cluster).config(), wait=False)
    assert refused.process.wait(60) == 2
    assert "give the Kafka source a new data_dir" in refused.log_text
