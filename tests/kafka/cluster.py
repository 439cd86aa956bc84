"""Brokers for tests: librdkafka's own cluster over TCP, or the real ones in KAFKA_TEST_BROKERS."""

import ctypes
import json
from ctypes import c_char_p, c_int, c_int64, c_void_p
from pathlib import Path
from uuid import uuid4

import confluent_kafka
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.served import eventually


class MockCluster:
    """Python has no binding for its controls, so they are called in the wheel's own library."""

    # A rebalance takes nearly the whole session here, so that is short.
    session_ms = 3000

    def __init__(self):
        package = Path(confluent_kafka.__file__).parent
        (path,) = [*package.parent.glob("confluent_kafka.libs/librdkafka*")] or [
            *package.glob(".dylibs/librdkafka*")
        ]
        self._library = ctypes.CDLL(str(path))
        config = c_void_p(self._call("conf_new", c_void_p))
        self._call("conf_set", c_int, config, b"log_level", b"0", None, 0)
        self._client = c_void_p(self._call("new", c_void_p, 0, config, None, 0))
        self._cluster = c_void_p(self._call("mock_cluster_new", c_void_p, self._client, 1))
        self.address = self._call("mock_cluster_bootstraps", c_char_p, self._cluster).decode()
        self._call("mock_group_initial_rebalance_delay_ms", None, self._cluster, 0)
        self._call("mock_set_controller_id", None, self._cluster, 1)

    def create(self, topic, partitions):
        self._control("topic_create", topic.encode(), partitions, 1)

    def delete(self, topic):
        self._control("topic_delete", topic.encode())

    def delete_before(self, topic, partition, offset):
        self._control("partition_delete_records", topic.encode(), partition, c_int64(offset))

    def refuse_next_heartbeat(self, code):
        self._call("mock_push_request_errors_array", None, self._cluster, 12, 1, (c_int * 1)(code))

    def go_down(self):
        self._control("broker_set_down", 1)

    def come_up(self):
        self._control("broker_set_up", 1)

    def close(self):
        self._call("mock_cluster_destroy", None, self._cluster)
        self._call("destroy", None, self._client)

    def _control(self, name, *arguments):
        assert self._call(f"mock_{name}", c_int, self._cluster, *arguments) == 0

    def _call(self, name, returns, *arguments):
        function = getattr(self._library, f"rd_kafka_{name}")
        function.restype = returns
        return function(*arguments)


class RealCluster:
    # The least that a broker allows by default.
    session_ms = 6000

    def __init__(self, address):
        self.address, self._made = address, set()
        self._admin = AdminClient({"bootstrap.servers": address})

    def create(self, topic, partitions):
        kept = {"retention.ms": "-1"}
        self._admin.create_topics([NewTopic(topic, partitions, config=kept)])[topic].result()
        self._made.add(topic)
        eventually(lambda: topic in self._admin.list_topics(timeout=10).topics)

    def delete(self, topic):
        self._admin.delete_topics([topic])[topic].result()
        self._made.remove(topic)
        eventually(lambda: topic not in self._admin.list_topics(timeout=10).topics)

    def delete_before(self, topic, partition, offset):
        (done,) = self._admin.delete_records([TopicPartition(topic, partition, offset)]).values()
        done.result()

    def close(self):
        for topic in list(self._made):
            self.delete(topic)


class Topics:
    """A topic for predictions and one for labels, or one for both, with a group of their own."""

    def __init__(self, cluster, partitions=1, shared=False, label_partitions=None):
        self.cluster, self.partitions, self.group = cluster, partitions, f"test-{uuid4().hex}"
        self.predictions = f"{self.group}-scores"
        self.labels = self.predictions if shared else f"{self.group}-outcomes"
        cluster.create(self.predictions, partitions)
        if not shared:
            cluster.create(self.labels, label_partitions or partitions)

    def config(self, source=(), kafka=(), **settings):
        client = {
            "bootstrap.servers": self.cluster.address,
            "group.id": self.group,
            "session.timeout.ms": self.cluster.session_ms,
            "heartbeat.interval.ms": 200,
            "fetch.wait.max.ms": 20,
            "reconnect.backoff.max.ms": 200,
        }
        topics = {"predictions": self.predictions, "labels": self.labels}
        entry = {"kafka": client | dict(kafka), **topics, **dict(source)}
        return {"sources": [entry], "labels": {"delay": "0s"}, "windows": ["1h"]} | settings

    def producer(self, **settings):
        usual = {"partitioner": "murmur2_random", "log_level": 0, "linger.ms": 100}
        return Producer({"bootstrap.servers": self.cluster.address} | usual | settings)

    def send(self, topic, rows, **settings):
        """A row is sent as JSON, and its `at` is the record's timestamp. Others go as they are."""
        producer = self.producer(**settings)
        for row in rows:
            if isinstance(row, dict):
                value = json.dumps({key: each for key, each in row.items() if key != "at"})
                producer.produce(topic, value, row.get("id"), timestamp=row.get("at", 0))
            else:
                producer.produce(topic, row, "key")
        assert producer.flush(30) == 0

    def predict(self, rows, **settings):
        self.send(self.predictions, rows, **settings)

    def label(self, rows, **settings):
        self.send(self.labels, rows, **settings)

    def send_apart(self, rows):
        """Labelled rows, as predictions and then labels."""
        self.predict([{k: v for k, v in row.items() if k != "label"} for row in rows])
        self.label([{k: v for k, v in row.items() if k != "score"} for row in rows])
