"""A column that is called `model` may name the classifier, or be one of its features."""

import json

import pandas as pd
import pytest

import monitor
from tests.support.rows import cells

CAUSE = "splits the rows into models such as 'Golf' and 'Polo', but could be a feature"


def cars(name, second_id="b", second_model="Polo"):
    return f"id,score,label,{name}\na,0.9,1,Golf\n{second_id},0.1,1,{second_model}\n"


@pytest.mark.parametrize(
    "content",
    [
        cars("Model"),
        "id,score,label,MODEL\n,0.9,1,Golf\n,0.1,1,Polo\n",
        json.dumps([{"score": 1, "label": 1, "Model": each} for each in ("Golf", "Polo")]),
    ],
)
def test_another_spelling_is_refused(cli, content):
    result = cli("report --predictions p", {"p": content})
    assert (result.status, result.out, CAUSE in result.err) == (1, "", True)


def test_the_exact_name_is_read_with_one_warning(cli):
    result = cli("report --json --predictions p q", dict.fromkeys("pq", cars("model")))
    assert (result.status, [*result.models], result.err.count(CAUSE)) == (0, ["Golf", "Polo"], 1)


@pytest.mark.parametrize("name", ["model", "Model"])
@pytest.mark.parametrize(
    ("options", "second_row", "models"),
    [
        ("--field model=", (), ["default"]),
        ("--field model=model", (), ["Golf", "Polo"]),
        ("--config c", (), ["Golf", "Polo"]),
        ("", ("a", "Polo"), ["Golf", "Polo"]),
        ("", ("b", "Golf"), ["Golf"]),
    ],
)
def test_settings_or_the_rows_can_settle_it(cli, name, options, second_row, models):
    files = {"p": cars(name, *second_row), "c": "models: {Golf: {}}"}
    result = cli(f"report --json --predictions p {options}", files)
    assert (result.status, [*result.models], "feature" in result.err) == (0, models, False)


def test_send_follows_the_same_rule(cli, serve):
    served = serve()
    command = f"send --predictions p --url {served.address}"
    assert cli(command, {"p": cars("Model")}).status == 1
    assert cli(f"{command} --field model=").status == 0
    models = served.get("/v1/report")["models"]
    assert {name: each["confusion"] for name, each in models.items()} == {
        "default": cells(tp=1, fn=1)
    }
    result = cli(command, {"p": cars("model")})
    assert (result.status, CAUSE in result.err) == (0, True)


def test_evaluate_warns_in_its_own_terms():
    table = pd.DataFrame({"score": [0.9, 0.1], "label": [1, 1], "model": [206, 308]})
    with pytest.warns(monitor.InputWarning, match="'206' and '308'.*fields={'model': ''}"):
        assert [*monitor.evaluate(table).models] == ["206", "308"]
