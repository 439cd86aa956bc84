"""Damaged payloads give rows, rejections or InputError, and the decoder takes all that result."""

import json
import random
import tracemalloc

import pytest
from msgspec.structs import replace

from monitor.config import parse_config
from monitor.errors import InputError
from monitor.inputs.decode.decode import Decoder
from monitor.inputs.platforms import cloudevents, sagemaker
from tests.platforms import payloads as p
from tests.support.inprocess import START

ROUNDS = 1500
DEEP = "[" * 400 + "]" * 400
ODD = [
    *(None, True, 0, -1, 2, 10**9, 10**400, 0.5, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", '"', "[", "1,2\n3", "====", "é", "9" * 5000, "[" * 5000, DEEP),
    *([], [[]], [None, {}], [10**9, 0], [0, 10**9], [2**62] * 50, json.loads(DEEP)),
    *({}, {"name": []}, {"predictions": [{}]}, {"yes": [], "no": {}}),
]
CONFIGS = [
    parse_config(settings)
    for settings in (
        {},
        {"segments": ["region", "a.0"], "fields": {"id": "order_id", "model": "region"}},
        {"fields": {"score": "p.1", "label": "a.b"}},
        {"fields": {"score": "0"}, "labels": {"positive": ["a"], "negative": ["b"]}},
    )
]
KSERVE = p.kserve_headers(metadata={"Order-Id": ["o"], "Region": ["eu"]})
FEEDBACK = p.seldon_headers(event="feedback")
EVENTS = [
    (KSERVE, {"predictions": [[0.1, 0.9], {"score": 0.2, "p": [0.4, 0.6]}, 1]}),
    (KSERVE, p.v2(p.output("p", [2, 2], [0.1, 0.9, 0.6, 0.4]), id="a", model_version="1")),
    (p.seldon_headers(), p.ndarray([[0.1, 0.9]], ["a", "b"], tags={"region": "eu"})),
    (p.seldon_headers(), p.tensor([1, 2], [0.1, 0.9])),
    (FEEDBACK, {"truth": p.ndarray([[0, 1], [1, 0]]), "response": p.ndarray([], ["a", "b"])}),
]
LINES = [
    ("prediction", p.capture("0.1,0.9", sent="1\n2")),
    ("prediction", p.capture([0.1, 0.9], "BASE64", {"instances": [1]})),
    ("prediction", p.capture({"predictions": [{"score": 0.1}]}, "JSON")),
    ("label", p.ground_truth("1\n0")),
]


def mutated(value, chance):
    if chance.random() < 0.1 or not value or not isinstance(value, dict | list | str):
        return chance.choice(ODD)
    if isinstance(value, str):
        cut = chance.randrange(len(value))
        return value[:cut] + chance.choice('[]{},"\n=\0 9') + value[cut + chance.randrange(3) :]
    copy = value.copy()
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if chance.random() < 0.15:
        del copy[key]
    else:
        copy[key] = mutated(copy[key], chance)
    return copy


def fuzzed_event(chance, config):
    headers, body = chance.choice(EVENTS)
    if chance.random() < 0.3:
        name = chance.choice(list(headers))
        headers = headers | {name: str(mutated(headers[name], chance))}
    else:
        body = mutated(body, chance)
    text = json.dumps(body)
    text = str(mutated(text, chance)) if chance.random() < 0.1 else text
    try:
        events = cloudevents.convert(headers, text.encode(errors="surrogatepass"), config)
    except InputError:
        return "prediction", []
    return cloudevents.event_kind(headers) or "prediction", events


def fuzzed_line(chance, config):
    kind, line = chance.choice(LINES)
    return kind, sagemaker.convert_line(mutated(line, chance), kind, config, None)


@pytest.mark.parametrize("classes", [None, ("a", "b")])
@pytest.mark.parametrize("fuzzed", [fuzzed_event, fuzzed_line])
def test_fuzz(fuzzed, classes):
    chance, seen = random.Random(4), set()
    tracemalloc.start()
    try:
        for _ in range(ROUNDS):
            config = replace(chance.choice(CONFIGS), classes=classes)
            kind, events = fuzzed(chance, config)
            seen |= set(map(type, events))
            if events:
                decoder = Decoder(config, kind)
                raw = decoder.parsers[True].from_values(events, lambda row: row + 1)
                batch = decoder.decode(raw, START)
                assert not {row for row, _ in batch.errors()} & set(batch.rows.tolist())
                assert classes or len(batch.rows) + len(list(batch.errors())) == len(events)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
    assert seen == {dict, ValueError}
