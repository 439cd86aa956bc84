import pytest

from monitor.config import parse_config
from monitor.inputs.platforms.events import MOST_ROWS
from monitor.inputs.platforms.sagemaker import convert_line, is_sagemaker
from tests.platforms.payloads import capture, column, ground_truth, problem


def convert(line, kind="prediction", **settings):
    return convert_line(line, kind, parse_config(settings), None)


def with_base64(data):
    return capture("") | {"captureData": {"endpointOutput": {"data": data, "encoding": "BASE64"}}}


def test_recognition():
    assert is_sagemaker(capture("0.9"))
    assert is_sagemaker(ground_truth("1"))
    assert not any(map(is_sagemaker, [{"id": "a", "score": 1}, {"eventMetadata": {}}, [], None]))


def test_whole_events():
    assert convert(capture("0.9")) == [{"id": "r1", "score": "0.9", "time": "2026-02-15T23:59:00Z"}]
    assert convert(ground_truth("1"), "label") == [{"id": "r1", "label": "1"}]


@pytest.mark.parametrize(
    ("sent", "scores"),
    [
        ("1,2,3\n", [0.8]),
        ('"two\nlines",3', [0.8]),
        ("1,2,3\n4,5,6", [0.2, 0.8]),
        ({"instances": [[1, 2]]}, [0.8]),
        ({"instances": ["a", "b"]}, [0.2, 0.8]),
        ([[1], [2]], [0.2, 0.8]),
    ],
)
def test_the_input_says_whether_a_flat_output_is_one_row(sent, scores):
    assert column(convert(capture([0.2, 0.8], "JSON", sent)), "score") == scores


def test_a_label_with_its_probability_needs_the_column_named():
    line = capture("1,0.9", sent="4,2")
    assert "fields.score" in problem(convert(line))
    assert column(convert(line, fields={"score": "1"}), "score") == ["0.9"]


def test_a_blank_line_does_not_shift_later_ids():
    first, blank, last = convert(ground_truth("1\n\n0"), "label")
    assert isinstance(blank, ValueError)
    assert column([first, last], "id") == ["r1-item-0", "r1-item-2"]


def test_a_leading_blank_line_does_not_shift_them_either():
    assert convert(ground_truth("\n1\n0"), "label")[1] == {"id": "r1-item-1", "label": "1"}


@pytest.mark.parametrize(
    ("line", "kind", "message"),
    [
        (capture("0.2,0.8"), "prediction", "capture the Input"),
        (capture("0.2,0.8", sent="1\n2\n3"), "prediction", "one row or several"),
        (capture("0.2,0.8", sent=[1, 2]), "prediction", "one row or several"),
        (capture(""), "prediction", "empty"),
        (capture('{"score": '), "prediction", "not valid JSON"),
        (capture("x" * 2_000_000), "prediction", "not valid CSV"),
        (capture("0\n" * (MOST_ROWS + 1)), "prediction", "smaller batches"),
        (capture("0.9", eventId=None), "prediction", "no usable id"),
        (capture("0.9", inferenceTime="2" * 100), "prediction", "time is too long"),
        (with_base64("MC45!"), "prediction", "base64"),
        (with_base64("k05VTVBZ"), "prediction", "base64"),
        (ground_truth("1"), "prediction", "as labels"),
        (capture("0.9"), "label", "as predictions"),
        (ground_truth("0,1"), "label", "a line of its own"),
        (ValueError("cut short"), "label", "cut short"),
    ],
)
def test_unusable_lines(line, kind, message):
    assert message in problem(convert(line, kind))
