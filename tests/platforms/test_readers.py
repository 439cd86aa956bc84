"""Which value of a row is the score, and which class a one-hot truth names."""

import pytest

from tests.platforms.payloads import column, convert, ndarray, problem, seldon_headers

SPAM = {"labels": {"positive": ["spam"], "negative": ["ham"]}}
ZERO_IS_POSITIVE = {"labels": {"positive": [0], "negative": [1]}}


def score_at(path):
    return {"fields": {"score": path}}


def predict(row, names=(), **settings):
    return convert(seldon_headers(), ndarray([row], names), **settings)


def label(row, names=(), response=None, **settings):
    body = {"truth": ndarray([row], names), "response": response}
    return convert(seldon_headers(event="feedback"), body, **settings)


ANIMALS = {"classes": ["cat", "dog", "fox"]}


@pytest.mark.parametrize(
    ("row", "names", "settings", "score"),
    [
        ("spam", [], SPAM, "spam"),
        ([0.7, 0.3], ["Spam", "Ham"], SPAM, 0.7),
        ([0.7, 0.3], ["other", "ham"], SPAM, 0.7),
        ([0.7, 0.3], ["a", "b"], {}, 0.3),
        ([0.7, 0.3], ["t:0", "t:1"], ZERO_IS_POSITIVE, 0.7),
        ([0.33, 0.66], [], {}, 0.66),
        ([1.0, 1e-30], [], {}, 1e-30),
        ([0.7, 0.3], [], score_at("0"), 0.7),
        ([5, 0.3, 9], ["a", "risk", "b"], score_at("risk"), 0.3),
        ({"out": {"p": [0.7, 0.3]}}, [], score_at("out.p"), 0.3),
        ({"out": {"p": [0.7, 0.3]}}, [], score_at("out.p.0"), 0.7),
        ({"p": {"spam": 0.7, "ham": 0.3}}, [], SPAM | score_at("p"), 0.7),
        ({"label": "ham", "score": 0.99}, [], SPAM | score_at("label"), "ham"),
    ],
)
def test_scores(row, names, settings, score):
    (event,) = predict(row, names, **settings)
    assert event["score"] == score
    assert "label" not in event


@pytest.mark.parametrize(
    ("row", "names", "settings", "message"),
    [
        ([-2.777, 0.777], [], {}, "add up to 1"),
        ([0, 0.99777], [], {}, "add up to 1"),
        ({"label": "ham", "score": 0.777}, [], SPAM, "confidence"),
        ({"a": 0.777, "b": 0.223}, [], {}, "fields.score"),
        ([{"score": 0.777}, {"score": 0.223}], [], {}, "nested"),
        ([], [], {}, "empty"),
        ([0.777, 0.223], ["yes", "no", "maybe"], {}, "2 values for 3 names"),
        ([0.777, 0.223], [], score_at("2"), "no column 2"),
    ],
)
def test_unclear_rows_are_rejected_without_their_values(row, names, settings, message):
    found = problem(predict(row, names, **settings))
    assert message in found
    assert "777" not in found


def test_a_bad_row_keeps_its_place():
    first, second = convert(seldon_headers(), ndarray([[], [0.2, 0.8]]))
    assert isinstance(first, ValueError)
    assert (second["id"], second["score"]) == ("r1-item-1", 0.8)


def test_a_flat_list_with_a_name_for_each_value_is_one_row():
    assert column(convert(seldon_headers(), ndarray([0.2, 0.8], ["a", "b"])), "score") == [0.8]


@pytest.mark.parametrize(
    ("row", "names", "settings", "expected"),
    [
        ([1, 0], ["spam", "ham"], SPAM, "spam"),
        ([1, 0], [], SPAM | {"response": ndarray([], ["spam", "ham"])}, "spam"),
        ([1, 0], [], SPAM | score_at("0"), "spam"),
        ([1, 0], ["risk", "b"], score_at("risk"), 1),
        ([1, 0], [], ZERO_IS_POSITIVE, 0),
        ([0, 0, 1], ["a", "b", "c"], {}, "c"),
        ({"outcome": 1}, [], {"fields": {"label": "outcome"}}, 1),
    ],
)
def test_labels(row, names, settings, expected):
    assert column(label(row, names, **settings), "label") == [expected]


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ([1, 0], SPAM, "which column"),
        ([1, 0], score_at("risk"), "which column"),
        ([1, 1], {}, "not one-hot"),
        ([0.4, 0.6], {}, "not one-hot"),
        ([0, 0, 1], {}, "classes"),
        ({"outcome": 1}, {}, "fields.label"),
    ],
)
def test_unclear_truths(row, settings, message):
    assert message in problem(label(row, **settings))


def test_more_than_two_columns_are_scores_by_class():
    assert column(predict([0.1, 0.2, 0.7]), "scores") == [[0.1, 0.2, 0.7]]


@pytest.mark.parametrize(
    ("row", "names"),
    [
        ([0, 0, 1], ["t:0", "t:1", "t:2"]),
        ([1, 0, 0], ["fox", "cat", "dog"]),
        ("fox", []),
    ],
)
def test_multiclass_rows_follow_the_order_of_classes(row, names):
    assert column(predict(row, names, **ANIMALS), "scores") == [[0, 0, 1]]
    assert column(label(row, names, **ANIMALS), "label") == ["fox"]


def test_multiclass_scores_by_name():
    assert column(predict({"fox": 0.7, "cat": 0.1, "dog": 0.2}, **ANIMALS), "scores") == [
        [0.1, 0.2, 0.7]
    ]


@pytest.mark.parametrize(("row", "names"), [([0, 1], []), ([0, 0, 1], ["a", "b", "c"]), (0.7, [])])
def test_multiclass_rows_must_fit_the_classes(row, names):
    assert "`classes`" in problem(predict(row, names, **ANIMALS))
