"""Scores, labels, ids, times and names that trip monitors up."""

import json
import math

import pytest

from monitor.clock import DAY, HOUR, MINUTE, iso_time
from tests.support.inprocess import START, Monitor
from tests.support.rows import cells

GOOD = {"id": "good", "score": 0.9, "label": 1}


def only_error(monitor, bad, kind="prediction"):
    """Posts a bad row between two good ones, which must both count."""
    bad = bad if isinstance(bad, bytes) else json.dumps(bad).encode()
    good = [json.dumps(GOOD | {"id": id}).encode() for id in "ab"]
    reply = monitor.post(kind, b"\n".join([good[0], bad, good[1]]))
    assert (reply["status"], reply["accepted"], reply["rejected"]) == (400, 2, 1)
    (error,) = reply["errors"]
    assert error["line"] == 2
    return error["reason"]


@pytest.mark.parametrize("score", [0.29, 0.57, 0.58, 0.7, 0, 1])
def test_a_score_equal_to_the_threshold_is_flagged(score):
    monitor = Monitor(threshold=score)
    monitor.predict({"score": score, "label": 1})
    assert monitor.report()["confusion"] == cells(tp=1)


def test_the_nearest_float_below_the_threshold_is_not_flagged():
    monitor = Monitor(threshold=0.7)
    monitor.predict({"score": 0.6999999999999998, "label": 1})
    assert monitor.report()["confusion"] == cells(fn=1)


def test_a_threshold_keeps_all_its_digits():
    monitor = Monitor(threshold=0.6786210539946287)
    monitor.predict([{"score": s, "label": 1} for s in (0.6786210539946287, 0.6786210539946286)])
    assert monitor.scrape().cells(window="1h", threshold="0.6786210539946287") == cells(tp=1, fn=1)


def test_spellings_of_one_threshold_give_one_series():
    monitor = Monitor(thresholds=[0.30, "0.3", 0.1 + 0.2], windows=["1h"])
    monitor.predict(GOOD)
    recalls = monitor.scrape().all("classifier_recall_ratio")
    assert sorted(sample.labels["threshold"] for sample in recalls) == ["0.3", "0.5"]


@pytest.mark.parametrize("score", [2.3, -4])
def test_a_score_out_of_range_names_the_setting(score):
    assert "score_range" in only_error(Monitor(), GOOD | {"score": score})


@pytest.mark.parametrize(
    "score", [float("nan"), float("inf"), None, "", "nan", "high", [0.9, 0.9], 10**400]
)
def test_a_score_that_is_no_number_loses_only_its_row(score):
    monitor = Monitor(score_range=["-inf", "inf"], threshold=0)
    assert "score" in only_error(monitor, GOOD | {"score": score})
    assert monitor.report()["confusion"] == cells(tp=2)


def test_nan_in_an_array_loses_only_its_row():
    reply = Monitor().predict(json.dumps([GOOD, {"id": 2, "score": float("nan")}]))
    assert (reply["accepted"], reply["errors"][0]["line"]) == (1, 2)


def test_nan_in_an_ignored_field_loses_nothing():
    assert Monitor().predict(GOOD | {"feature": float("nan")})["status"] == 200


def test_a_hard_prediction_is_a_score_of_one_or_zero():
    monitor = Monitor(labels={"positive": ["spam", True], "negative": ["ham"]})
    monitor.predict([{"score": score, "label": "spam"} for score in ("Spam", True, "ham", "0.7")])
    assert monitor.report()["confusion"] == cells(tp=3, fn=1)


@pytest.mark.parametrize("label", [True, "True", " 1 ", 1.0, "1.0", "YES"])
def test_spellings_of_a_positive_label(label):
    monitor = Monitor()
    monitor.predict(GOOD | {"label": label})
    assert monitor.report()["confusion"] == cells(tp=1)


@pytest.mark.parametrize("label", [None, "", " ", float("nan"), "NA"])
def test_an_empty_label_is_not_labelled_yet(label):
    monitor = Monitor()
    assert monitor.predict(GOOD | {"label": label})["status"] == 200
    assert monitor.label({"id": "good", "label": label})["status"] == 200
    report = monitor.report()
    assert (report["predictions"], report["labelled"], report["confusion"]) == (1, 0, cells())


def test_unknown_labels_are_named_with_the_setting():
    reply = Monitor().label(
        [{"id": n, "label": label} for n, label in enumerate(["spam", "ham", -1])]
    )
    assert reply["rejected"] == 3
    for expected in ("'spam'", "'ham'", "-1", "labels.positive"):
        assert expected in reply["errors"][0]["reason"]


def test_a_label_event_without_the_field_names_the_setting():
    assert "fields.label" in only_error(Monitor(), {"id": "x", "outcome": 1}, "label")


@pytest.mark.parametrize(("one", "other"), [(42, "42"), ("42", 42.0), (10**30, "1" + "0" * 30)])
def test_an_integer_id_joins_its_digits(one, other):
    monitor = Monitor()
    monitor.predict({"id": one, "score": 0.9})
    monitor.label({"id": other, "label": 1})
    assert monitor.report()["confusion"] == cells(tp=1)


@pytest.mark.parametrize(("one", "other"), [(9007199254740993, 9007199254740992), ("007", "7")])
def test_similar_ids_stay_apart(one, other):
    monitor = Monitor()
    monitor.predict([{"id": one, "score": 0.9}, {"id": other, "score": 0.1}])
    monitor.label([{"id": one, "label": 1}, {"id": other, "label": 0}])
    assert monitor.report()["confusion"] == cells(tp=1, tn=1)


@pytest.mark.parametrize("id", [None, "", 1.5, 1e300, True, ["a"], "\ud800"])
def test_an_unusable_id_is_rejected(id):
    assert "id" in only_error(Monitor(), {"id": id, "score": 0.5})


def test_a_row_without_an_id_counts_each_time():
    monitor = Monitor()
    for _ in range(2):
        monitor.predict([{"score": 0.9, "label": 1}] * 2)
    assert monitor.report()["confusion"] == cells(tp=4)


def test_every_spelling_of_a_time_lands_on_one_timeline():
    moment = START - HOUR + 1  # the first millisecond of the window
    times = [
        moment / 1000, moment, moment * 1000, moment * 1_000_000, str(moment), iso_time(moment),
        "2026-02-16T04:30:00.001+05:30", "2026-02-16 00:00:00.001", "2026-02-15t23:00:00.001999z",
        "16/02/2026 12:00:00.001 AM", "Feb 16, 2026 00:00:00.001",
    ]  # fmt: skip
    monitor = Monitor(timezone="Europe/Berlin")
    assert (
        monitor.predict([{"score": 0.9, "label": 1, "time": time} for time in times])["status"]
        == 200
    )
    assert monitor.report("1h")["labelled"] == len(times)
    monitor.now += 1
    assert monitor.report("1h")["labelled"] == 0


def test_a_time_far_ahead_is_rejected_and_moves_no_window():
    monitor = Monitor()
    assert "ahead of the clock" in only_error(monitor, GOOD | {"time": START + 5 * MINUTE + 1})
    assert monitor.report("1h")["labelled"] == 2


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("yesterday", "ISO 8601"),
        ("03/01/2026", "day or its month"),
        ("14:30", "lacks its day"),
        ("2026-02-15 10:00 CST", "offset"),
        (-5, "before 1970"),
        (True, "ISO 8601"),
        ({}, "ISO 8601"),
        (START - 5 * 365 * DAY, "too old"),
    ],
)
def test_a_bad_time_names_its_cause(time, cause):
    assert cause in only_error(Monitor(), GOOD | {"time": time})


@pytest.mark.parametrize("weight", [-1, 1e-9, 1e7, "heavy", "1,500"])
def test_a_bad_weight_is_rejected(weight):
    assert "weight" in only_error(Monitor(), GOOD | {"weight": weight})


@pytest.mark.parametrize("name", ['say "hi"', "two\nlines", "</script>", "back\\slash", "naïve ☃"])
def test_awkward_names_survive_a_scrape(name):
    monitor = Monitor(segments=["region"])
    monitor.predict(GOOD | {"model": name, "region": name})
    found = monitor.scrape().value(
        "classifier_segment_recall_ratio", model=name, value=name, window="1h"
    )
    assert found == 1


@pytest.mark.parametrize("field", ["model", "region"])
@pytest.mark.parametrize("name", ["\udc80", "x" * 201, ["eu"]])
def test_an_unusable_name_is_rejected(field, name):
    monitor = Monitor(segments=["region"])
    assert field in only_error(monitor, GOOD | {field: name})
    assert monitor.scrape().value("classifier_recall_ratio", window="1h", threshold="0.5") == 1


def test_segment_values_are_text_whatever_their_type():
    monitor = Monitor(segments=["tier"])
    monitor.predict(
        [{"score": 1, "label": 1, "tier": tier} for tier in (1, True, "1", 1.0, None, "")]
    )
    tiers = monitor.report()["segments"]["tier"]
    assert {tier: each["confusion"]["tp"] for tier, each in tiers.items()} == {
        "1": 3,
        "true": 1,
        "(none)": 2,
    }


def test_dotted_fields_reach_into_nested_values():
    fields = {"id": "request.id", "score": "output.probabilities.1"}
    monitor = Monitor(fields=fields, segments=["request.country"])
    monitor.predict(
        {"request": {"id": 7, "country": "se"}, "output": {"probabilities": [0.2, 0.8]}}
    )
    monitor.label({"request.id": 7, "label": 1})
    assert monitor.report()["segments"]["request.country"]["se"]["confusion"] == cells(tp=1)


@pytest.mark.parametrize(
    "line", [b'{"id": "x", "score": ', b"id,score", b"42", b"[" * 100_000, b"\xff\xfe"]
)
def test_a_line_that_is_not_an_object_loses_only_itself(line):
    reason = only_error(Monitor(), line)
    assert "JSON" in reason or "nested" in reason


def test_lines_are_numbered_as_sent():
    body = b'\n{"id": 1, "score": 0.1}\r\n\n{"id": 2, "score": 7}\n'
    assert Monitor().predict(body)["errors"][0]["line"] == 4


@pytest.mark.parametrize(
    "body", [json.dumps(GOOD, indent=2), json.dumps([GOOD], indent=2), "\ufeff" + json.dumps(GOOD)]
)
def test_an_object_or_an_array_may_span_lines(body):
    assert Monitor().predict(body) == {"status": 200, "accepted": 1, "rejected": 0}


def test_true_is_not_taken_for_1_when_only_one_of_them_is_listed():
    monitor = Monitor(labels={"positive": [True], "negative": [False]})
    assert (
        monitor.predict([{"score": 0.9, "label": label} for label in (True, False)])["accepted"]
        == 2
    )
    assert monitor.predict({"score": 0.9, "label": 1})["rejected"] == 1


ODD_VALUES = [None, "", " ", math.nan, "nan", math.inf, 0, False, True, "0.5", "0,5", "x", [], 1.0]


@pytest.mark.parametrize("field", ["score", "weight", "time", "label", "id"])
def test_what_becomes_of_a_value_does_not_depend_on_its_neighbours(field):
    usual = {"score": 0.9, "label": 1, "weight": 2.0, "time": iso_time(START - MINUTE)}
    rows = [usual | {"id": f"r{n}"} for n in range(150 * len(ODD_VALUES))]
    for row, value in zip(rows[::150], ODD_VALUES, strict=True):
        row[field] = value
    together, apart = Monitor(), Monitor()
    rejected = together.predict(rows)["rejected"]
    assert rejected == sum(apart.predict(row)["rejected"] for row in rows[::150])
    apart.predict([row for n, row in enumerate(rows) if n % 150])
    assert together.report()["confusion"] == apart.report()["confusion"]
