"""What each call puts on the wire."""

import time
from datetime import UTC, datetime
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from monitor.client import Stats


@pytest.fixture
def sent(client, fake):
    def column(field, route="predictions"):
        assert client.flush(60)
        return fake.column(field, route)

    return column


def test_every_field_is_sent(client, fake):
    client.predict("a1", 0.93, label=True, weight=50, model="fraud", time=1_800_000_000, city="Å")
    client.label("a1", "spam", time="2026-03-05")
    assert client.flush(60)
    assert [post.path for post in fake.posts] == ["/v1/predictions", "/v1/labels"]
    fields = {"label": True, "weight": 50, "model": "fraud", "time": 1_800_000_000, "city": "Å"}
    assert fake.rows() == [{"id": "a1", "score": 0.93, **fields}]
    assert fake.rows("labels") == [{"id": "a1", "label": "spam", "time": "2026-03-05"}]


def test_a_row_gets_the_time_of_its_call(client, sent):
    before = time.time_ns() // 10**6
    client.predict("a", 0.5)
    client.label("a", 1)
    client.predict_many(["b", "c"], 0.5, time=pd.Series([pd.NaT, pd.NaT]))
    client.label_many(["b"], 1, time=np.array(["NaT"], "datetime64[s]"))
    after = time.time_ns() // 10**6
    times = sent("time") + sent("time", "labels")
    assert len(times) == 5 and all(before <= each <= after for each in times)


@pytest.mark.parametrize(
    ("given", "written"),
    [
        (datetime(2026, 3, 5, 12, tzinfo=UTC), "2026-03-05T12:00:00Z"),
        (pd.Timestamp("2026-03-05 12:00", tz="Europe/Stockholm"), "2026-03-05T12:00:00+01:00"),
        (np.datetime64("2026-03-05T12:00:00", "s"), "2026-03-05T12:00:00"),
        (np.datetime64("2026-03-05T12:00:00", "ns"), "2026-03-05T12:00:00.000000000"),
    ],
)
def test_a_time_keeps_its_zone_or_lack_of_one(client, sent, given, written):
    client.predict("a", 0.5, time=given)
    client.predict_many(["b"], [0.5], time=np.array([given]))
    assert sent("time") == [written, written]


def test_a_float32_keeps_its_exact_value(client, sent):
    client.predict("a", np.float32(0.7))
    client.predict_many(["b"], np.array([0.7], np.float32))
    client.predict_many(["c"], pd.Series([0.7], dtype="float32"))
    client.predict("d", np.float64(0.7))
    assert sent("score") == [0.699999988079071] * 3 + [0.7]


def test_ids_are_spelled_so_that_they_join(client, sent):
    ids = [42, np.int64(42), b"42", np.str_("42"), np.bytes_(b"42"), 2**70, UUID(int=1)]
    for id in ids:
        client.predict(id, 0.5)
    client.label_many(ids, 1)
    assert sent("id") == sent("id", "labels") == ["42"] * 5 + [str(2**70), str(UUID(int=1))]


def test_columns_and_single_values_mix(client, sent):
    frame = pd.DataFrame({"id": ["a", "b"], "p": [0.1, 0.9]}, index=[7, 3])
    client.predict_many(
        frame["id"],
        frame["p"],
        label=pd.Series([True, None], dtype="boolean"),
        weight=np.array(50),
        model=[None, "other"],
        region="eu",
        tier=pd.Categorical(["gold", "free"]),
        version=np.int8(3),
    )
    assert sent("id") == ["a", "b"]
    assert sent("score") == [0.1, 0.9]
    assert sent("label") == [True, None]
    assert sent("weight") == [50, 50]
    assert sent("model") == ["spam", "other"]
    assert sent("region") == ["eu", "eu"]
    assert sent("tier") == ["gold", "free"]
    assert sent("version") == [3, 3]


def test_the_caller_may_reuse_what_it_passed(client, sent):
    ids, score, scores = np.array([1, 2]), np.array([0.1, 0.2]), [0.3, 0.7]
    client.predict_many(ids, score)
    client.predict("c", scores=scores)
    ids[:], score[:], scores[:] = 0, 0, []
    assert sent("id") == ["1", "2", "c"]
    assert sent("score") == [0.1, 0.2, None]
    assert sent("scores") == [None, None, [0.3, 0.7]]


def test_scores_by_position(client, fake, sent):
    client.predict("a", scores=np.array([0.25, 0.75], np.float32))
    client.predict_many(["b", "c"], scores=np.array([[0.25, 0.75]] * 2))
    assert sent("scores") == [[0.25, 0.75]] * 3
    assert all("score" not in row for row in fake.rows())


def test_scores_by_class(client, sent):
    by_class = {"dog": 0.25, "cat": 0.75}
    frame = pd.DataFrame([by_class] * 2)
    client.predict("a", scores=dict(zip(np.array(["dog", "cat"]), frame.values[0], strict=True)))
    client.predict("b", scores=frame.iloc[0])
    for columns in (frame, [by_class] * 2, {name: frame[name].values for name in frame}):
        client.predict_many(["c", "d"], scores=columns)
    assert sent("scores") == [by_class] * 8


def test_each_labelled_row_without_an_id_gets_its_own(client, sent):
    client.predict_many([None, "", " ", np.nan, pd.NA], 0.9, label=1)
    client.predict_many(score=[0.1, 0.2], label=[0, 0])
    client.predict(score=0.9, label=False)
    assert len({id for id in sent("id") if id.strip()}) == 8


def test_a_row_that_can_never_be_labelled_gets_no_id(client, sent):
    client.predict(score=0.9)
    client.predict(score=0.9, label=np.nan)
    assert sent("id") == [None, None]


def test_an_unwritable_row_costs_only_itself(client, sent, caplog):
    loop = []
    loop.append(loop)
    client.predict("secret-1", object())
    client.label("secret-\ud800", 1)
    client.predict_many(["a", "secret-2", "b"], 0.5, region=["eu", loop, "us"])
    assert sent("id") == ["a", "b"]
    assert client.stats == Stats(accepted=2, dropped=3)
    assert "cannot be written as JSON" in caplog.text and "secret" not in caplog.text


def test_uneven_columns_are_dropped_whole(client, sent, caplog):
    client.predict_many(["a", "b", "c"], [0.1, 0.2])
    client.label_many(["a"], [1, 0])
    client.predict_many([], [], region="eu")
    assert sent("id") == sent("id", "labels") == []
    assert client.stats == Stats(dropped=5)
    assert "differ in length" in caplog.text


def test_a_column_that_cannot_be_read_does_not_raise(client):
    client.predict_many(["a"], (1 / n for n in [0]))
    assert client.stats == Stats(dropped=1)
