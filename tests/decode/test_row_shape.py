"""What a parser has learned from earlier rows never changes what it reads in later ones."""

import json
import random

import pytest

from monitor.inputs.decode.json_rows import JsonParser
from monitor.inputs.decode.raw import ABSENT
from tests.support.rows import json_lines

KEYS = ("id", "region", "model", "label", "meta.zone")
ODD_VALUES = (None, "", "é", 'a"b', "x" * 300, 0, 1, True, 1.5, [], {"zone": "a"})
WAYS = (
    lambda parser, rows: parser.parse(json_lines(rows)),
    lambda parser, rows: parser.parse(json.dumps(rows).encode()),
    lambda parser, rows: parser.parse_each(json_lines(rows).splitlines()),
)


def expected_columns(rows):
    def value(row, key):
        nested = row.get("meta") if key == "meta.zone" else None
        return row.get(key, nested.get("zone", ABSENT) if isinstance(nested, dict) else ABSENT)

    columns = {key: [value(row, key) for row in rows] for key in KEYS}
    return {key: own for key, own in columns.items() if any(each is not ABSENT for each in own)}


def random_row(chance, oddness):
    row = {"id": "a", "region": chance.choice(["eu", "us"])}
    for key in (*KEYS, "meta", "ignored"):
        if chance.random() < oddness:
            row[key] = chance.choice([*ODD_VALUES, f"name {chance.randrange(1000)}"])
    return row


def test_columns_are_right_whatever_came_before():
    for seed in range(40):
        chance = random.Random(seed)
        parser = JsonParser([(key, key) for key in KEYS], {"region", "model", "label"})
        for _ in range(30):
            rows = [random_row(chance, 0.02) for _ in range(chance.randrange(1, 6))]
            raw = chance.choice(WAYS)(parser, rows)
            # By repr, so that true is not taken for 1.
            assert repr(raw.columns) == repr(expected_columns(rows))


def test_a_field_may_have_any_number_of_names():
    parser = JsonParser([("region", "region")], {"region"})
    for first in range(0, 600, 30):
        names = [f"name {n}" for n in range(first, first + 30)]
        raw = parser.parse(json_lines({"region": name} for name in names))
        assert raw.columns == {"region": names}


@pytest.mark.parametrize("key", ['13" screen', "a\\b", "a\tb"])
def test_a_key_may_hold_any_text(key):
    parser = JsonParser([("id", "id"), (key, key)], {key})
    raw = parser.parse(json_lines([{"id": "a", key: "x"}, {"id": "b"}]))
    assert raw.columns == {"id": ["a", "b"], key: ["x", ABSENT]}
