import json
from contextlib import closing
from datetime import UTC, datetime

import pytest
from structlog.testing import capture_logs

from monitor.clock import HOUR, wall_clock
from tests.kafka.cluster import Topics
from tests.kafka.registry import GUID, SCHEMAS, Registry, avro, framed
from tests.kafka.replica import counted, total
from tests.support.rows import TEXTBOOK, cells, labelled


@pytest.fixture
def registry():
    with closing(Registry()) as running:
        yield running


def skipped(logs):
    lines = [each for each in logs if each["event"] == "skipped bad messages"]
    return sorted(offset for each in lines for offset in each["offsets"])


@pytest.mark.parametrize("shared", [False, True])
def test_json_is_joined_from_two_topics_or_one(cluster, replica, shared):
    topics = Topics(cluster, 3, shared)
    topics.send_apart(labelled(TEXTBOOK))
    scrape = replica(topics.config()).caught_up()
    assert counted(scrape) == TEXTBOOK
    for name in ("kafka_lost_messages_total", "kafka_misplaced_keys_total", "kafka_lag_messages"):
        assert total(scrape, name) == 0


def test_bad_messages_are_counted_logged_and_skipped_and_tombstones_ignored(cluster, replica):
    topics = Topics(cluster)
    bad = [b"{", b"\xff\xfe", framed(1, b""), {"id": "x", "score": "high"}]
    several = json.dumps(labelled(cells(fn=2))).encode()
    topics.predict([None, *bad, b"", several, *labelled(cells(tp=1))])
    with capture_logs() as logs:
        scrape = replica(topics.config()).caught_up()
    assert counted(scrape) == cells(tp=1, fn=2)
    assert scrape.events("prediction", "rejected") == 4
    assert skipped(logs) == [1, 2, 3, 4]


def test_a_flood_of_bad_messages_is_counted_in_full_and_logged_in_part(
    cluster, replica, monkeypatch
):
    monkeypatch.setattr("monitor.inputs.kafka.partition._MOST_IN_A_BATCH", 1)
    topics = Topics(cluster)
    topics.predict([b"{"] * 200)
    with capture_logs() as logs:
        assert replica(topics.config()).caught_up().events("prediction", "rejected") == 200
    assert 60 <= len(skipped(logs)) <= 120


def test_a_row_without_a_time_takes_its_records_timestamp(cluster, replica):
    topics, earlier = Topics(cluster), wall_clock() - 2 * HOUR
    topics.predict(labelled(cells(tp=1), at=earlier) + labelled(cells(fn=1), time=earlier))
    topics.predict(labelled(cells(tn=1)))
    scrape = replica(topics.config(windows=["1h", "3h"])).caught_up()
    assert (counted(scrape), counted(scrape, "3h")) == (cells(tn=1), cells(tp=1, fn=1, tn=1))


def test_a_source_names_its_model_and_fields(cluster, replica):
    topics = Topics(cluster)
    topics.predict([{"ref": "a", "p": 0.9, "model": "other"}])
    topics.label([{"ref": "a", "label": 1}])
    config = topics.config({"model": "spam", "fields": {"id": "ref", "score": "p"}})
    assert counted(replica(config).caught_up(), model="spam") == cells(tp=1)


def test_a_multiclass_batch_is_split_to_fit_and_an_oversized_message_skipped(
    cluster, replica, monkeypatch
):
    monkeypatch.setattr("monitor.inputs.decode.decode._MOST_EVENTS", 40)
    topics = Topics(cluster, shared=True)
    rows = [{"id": str(n), "scores": [0.8, 0.1, 0.1]} for n in range(50)]
    topics.predict([*rows, json.dumps(rows).encode()])
    topics.label([{"id": str(n), "label": "ab"[n % 2]} for n in range(50)])
    scrape = replica(topics.config(classes=["a", "b", "c"])).caught_up()
    assert counted(scrape, **{"class": "a"}) == cells(tp=25, fp=25)
    assert total(scrape, "rejected_events_total") == 1


def test_a_transactions_marker_does_not_leave_a_partition_lagging(cluster, replica):
    topics = Topics(cluster)
    producer = topics.producer(**{"transactional.id": topics.group})
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(topics.predictions, json.dumps({"score": 0.9, "label": 1}))
    producer.commit_transaction(30)
    scrape = replica(topics.config()).caught_up()
    assert (counted(scrape), total(scrape, "kafka_lag_messages")) == (cells(tp=1), 0)


def test_avro_is_read_by_its_schemas_id_or_guid(cluster, replica, registry):
    topics = Topics(cluster)
    row = {"score": 0.9, "time": datetime.now(UTC), "user": {"region": "eu"}}
    good = [avro(1, row | {"id": id}) for id in "abcd"]
    bad = [good[0][:9], framed(99, b"x"), b"\0\0", framed(1, b"\xff" * 30)]
    topics.predict([*bad, None, *good])
    as_json = json.dumps({"id": "b", "label": 0}).encode()
    topics.label([avro(2, {"id": "a", "label": 1}), framed(3, as_json), {"id": "c", "label": 1}])
    producer, header = topics.producer(), {"__value_schema_id": b"\1" + GUID.bytes}
    producer.produce(topics.labels, avro(2, {"id": "d", "label": 1})[5:], headers=header)
    producer.flush()
    config = topics.config({"schema_registry": {"url": registry.url}}, segments=["user.region"])
    with capture_logs() as logs:
        scrape = replica(config).caught_up()
    assert scrape.cells("classifier_segment_confusion_matrix", value="eu") == cells(tp=3, fp=1)
    assert skipped(logs) == [0, 1, 2, 3]


@pytest.mark.parametrize("failure", [0, 404, 503])
def test_messages_wait_while_the_registry_fails(cluster, replica, registry, failure):
    topics, registry.failure = Topics(cluster), failure
    topics.predict([{"id": "a", "score": 0.1}])
    topics.label([avro(2, {"id": "a", "label": 1})])
    url = registry.url.replace("//", "//user:hunter2@")
    running = replica(topics.config({"schema_registry": {"url": url}}))
    with capture_logs() as logs:
        stalled = running.until(lambda scrape: total(scrape, "source_up") == 0)
    assert total(stalled, "kafka_partition_ready") == 0
    assert "Schema Registry" in str(logs)
    (health,) = running.source.health().sources
    assert "Schema Registry" in health.error
    assert "hunter2" not in str(logs) + health.error
    registry.failure = None
    scrape = running.caught_up()
    assert (counted(scrape), total(scrape, "source_up")) == (cells(fn=1), 1)


@pytest.mark.parametrize(
    ("stray", "reason"),
    [
        (b"\0\x80" + bytes(20), "does not have"),
        (b"\1" + bytes(20), "does not have"),
        (framed(5, b"\0\x0a\x01a"), "is Protobuf"),
    ],
    ids=["id", "guid", "protobuf"],
)
def test_a_value_that_no_schema_can_read_is_skipped(cluster, replica, registry, stray, reason):
    topics, registry.has_guids = Topics(cluster), False
    topics.predict([stray, *labelled(cells(tp=1))])
    running = replica(topics.config({"schema_registry": {"url": registry.url}}))
    with capture_logs() as logs:
        scrape = running.until(lambda s: counted(s) or total(s, "source_up") == 0)
    assert (counted(scrape), scrape.events("prediction", "rejected")) == (cells(tp=1), 1)
    assert reason in str(logs)


def test_a_guid_waits_while_the_url_is_no_registrys(cluster, replica, registry):
    topics, registry.failure = Topics(cluster), 404
    topics.predict([{"id": "a", "score": 0.1}])
    topics.label([b"\1" + GUID.bytes + avro(2, {"id": "a", "label": 1})[5:]])
    running = replica(topics.config({"schema_registry": {"url": registry.url}}))
    running.until(lambda scrape: total(scrape, "source_up") == 0)
    registry.failure = None
    assert counted(running.caught_up()) == cells(fn=1)


def test_a_schema_in_a_context_is_found_by_its_topics_subject(cluster, replica, registry):
    topics = Topics(cluster)
    # Each context numbers its own schemas, so one id can name two.
    registry.in_context["/schemas/ids/3", f"{topics.labels}-value"] = {
        "schema": json.dumps(SCHEMAS[2])
    }
    topics.predict([framed(3, b'{"id": "a", "score": 0.1}')])
    topics.label([framed(3, avro(2, {"id": "a", "label": 1})[5:])])
    config = topics.config({"schema_registry": {"url": registry.url}})
    assert counted(replica(config).caught_up()) == cells(fn=1)
