"""`evaluate` gives for a table what `report` gives for the same table saved as a file."""

import json
import pickle
import re
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import confusion_matrix

from monitor import Evaluation, InputWarning, evaluate
from monitor.errors import ConfigError, InputError
from tests.support.rows import cells

SIZE = 700
FORMS = {
    "pandas": lambda frame: frame,
    "pandas of objects": lambda frame: frame.astype(object),
    "pandas of nullable types": lambda frame: frame.convert_dtypes(),
    "pandas of Arrow types": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas of categories": lambda frame: frame.astype("category"),
    "pandas with an index": lambda frame: frame.set_index("id"),
    "polars": pl.from_pandas,
    "polars of categories": lambda frame: pl.from_pandas(frame).cast({pl.String: pl.Categorical}),
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "Arrow": pa.table,
    "an Arrow stream": lambda frame: pa.table(frame).to_reader(max_chunksize=64),
    "DuckDB": lambda frame: duckdb.connect().from_df(frame),
    "a list of parts": lambda frame: [frame[:100], pl.from_pandas(frame[100:])],
}


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr("monitor.inputs.files.arrow.ROWS_AT_A_TIME", 300)


@pytest.fixture(scope="module")
def tables():
    random = np.random.default_rng(0)
    label = random.random(SIZE) < 0.3
    seconds = np.sort(random.integers(0, 5 * 86400, SIZE))
    time = pd.Timestamp("2026-03-27") + pd.to_timedelta(seconds * 1001, "ms")
    ids = [f"r{n}" for n in range(SIZE)]
    predictions = {
        "id": ids,
        "score": np.clip(random.normal(0.3 + 0.4 * label, 0.2), 0, 1).round(2),
        "time": time,
        "region": random.choice(["eu", "us", None], SIZE),
    }
    labels = {"id": ids, "label": label.astype(int), "time": time + pd.Timedelta("2h")}
    return pd.DataFrame(predictions), pd.DataFrame(labels)


def confusion(*tables, **settings):
    return evaluate(*tables, **settings).to_dict()["models"]["default"]["confusion"]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_kind_of_table_gives_what_report_does(cli, tables, form):
    files = {name: each.to_csv(index=False) for name, each in zip("pl", tables, strict=True)}
    files["c"] = "timezone: Europe/Berlin"
    printed = cli("report --predictions p --labels l --segment region --config c --json", files)
    found = evaluate(*map(form, tables), segments=["region"], timezone="Europe/Berlin")
    assert found.to_dict() == json.loads(printed.out)


def test_paths_give_the_same_report_and_page_as_the_command(cli, tables, monkeypatch):
    monkeypatch.setattr("monitor.outputs.page.origin.wall_clock", lambda: 0)
    tables[0].assign(score=[2, *tables[0]["score"][1:]]).to_parquet("p.parquet")
    tables[1].to_csv("l.csv")
    options = "--threshold 0.6 --miss-cost 5 --label-delay 3h --recall-floor 0.99 --json --html out"
    printed = cli(f"report --predictions p.parquet --labels l.csv {options}")
    settings = {"threshold": 0.6, "miss_cost": 5, "label_delay": "3h", "recall_floor": 0.99}
    with pytest.warns(InputWarning) as caught:
        found = evaluate(Path("p.parquet"), ["l.csv"], **settings)
    assert found.to_dict() == json.loads(printed.out)
    assert found.to_html() == Path("out").read_text()
    assert str(caught[1].message) == "Labels whose id matches no prediction: 1"
    assert (found.rejected, found.origin.unmatched_labels) == (1, 1)
    assert found.origin.problems[0] in printed.err
    assert [bool(re.search(r'"r\d+"', found.to_html(ids))) for ids in (0, 1)] == [False, True]


def test_the_counts_are_scikit_learns(tables):
    predictions, labels = tables
    threshold = np.float64(0.4)
    found = evaluate(predictions.assign(label=labels["label"]), threshold=threshold)
    model = found.models["default"]
    (tn, fp), (fn, tp) = confusion_matrix(labels["label"], predictions["score"] >= threshold)
    assert (model.confusion.tp, model.confusion.fp, model.confusion.tn) == (tp, fp, tn)
    assert model.recall == pytest.approx(tp / (tp + fn))
    assert repr(found).startswith(f"<Evaluation of 'default': recall {model.recall:.3f}")


def test_settings_are_laid_over_a_file_or_a_mapping(tmp_path):
    rows = pd.DataFrame({"p": [0.9, 0.7, 0.1], "label": ["spam", "spam", "ham"]})
    settings = {"threshold": 0.1, "labels": {"negative": ["ham"]}, "fields": {"score": "p"}}
    (tmp_path / "c.yaml").write_text(json.dumps(settings))
    for config in (settings, tmp_path / "c.yaml"):
        found = confusion(rows, config=config, threshold=0.8, positive="spam")
        assert found == cells(tp=1, fn=1, tn=1)
    with pytest.raises(ConfigError, match="did you mean threshold"):
        evaluate(rows, treshold=0.8)


IDS = [uuid.UUID(int=n) for n in (10, 11)]
DAYS = pd.to_datetime(["2026-03-05", "2026-03-06"])


@pytest.mark.parametrize(
    ("ids", "as_text"),
    [
        ([2**60, 2**60 + 1], [str(2**60), str(2**60 + 1)]),
        (np.array([2**63, 2**63 + 1], np.uint64), [str(2**63), str(2**63 + 1)]),
        ([1.0, 2.0], ["1", "2"]),
        ([1, "b"], ["1", "b"]),
        ([b"a", b"b"], ["a", "b"]),
        (IDS, list(map(str, IDS))),
        (DAYS, ["2026-03-05 00:00:00", "2026-03-06 00:00:00"]),
    ],
)
def test_ids_of_any_type_join_their_text(ids, as_text):
    predictions = pd.DataFrame({"id": ids, "score": [0.9, 0.1]})
    labels = pl.DataFrame({"id": as_text, "label": [True, False]})
    assert confusion(predictions, labels) == cells(tp=1, tn=1)


@pytest.mark.parametrize(
    "scores",
    [
        np.array([0.7, 0.1], np.float32),
        [Decimal("0.7"), Decimal("0.1")],
        ["70%", "0,1"],
        [True, False],
        [np.array([0.3, 0.7]), np.array([0.9, 0.1])],
    ],
)
def test_scores_of_any_type(scores):
    rows = pd.DataFrame({"score": scores, "label": [1, 1]})
    assert confusion(rows, threshold=0.7) == cells(tp=1, fn=1)
    assert confusion(pa.table(rows), threshold=0.7) == cells(tp=1, fn=1)


@pytest.mark.parametrize("form", [lambda frame: frame, pl.from_pandas, pa.table])
def test_zones_missing_values_and_nested_values(form):
    rows = pd.DataFrame(
        {
            "out": [{"p": [0.1, 0.9]}, {"p": [0.8, 0.2]}, {"p": [0.8, 0.2]}],
            "label": [1, 1, None],
            "time": pd.to_datetime(["2026-03-05 23:30", None, None]).tz_localize("America/Lima"),
        }
    )
    model = evaluate(form(rows), fields={"score": "out.p.1"}).to_dict()["models"]["default"]
    assert (model["confusion"], model["predictions"]) == (cells(tp=1, fn=1), 3)
    assert [each["start"] for each in model["periods"]] == ["2026-03-06T00:00:00Z"]


@pytest.mark.parametrize(
    ("table", "column", "values"),
    [
        (pl.DataFrame, pl.Series([None, None]), ["(none)"]),
        (pl.DataFrame, pl.Series([1, 2], dtype=pl.Int128), ["1", "2"]),
        (pl.DataFrame, pl.Series(IDS, dtype=pl.Object), list(map(str, IDS))),
        (pa.table, pa.array([each.bytes for each in IDS], pa.uuid()), list(map(str, IDS))),
        (pa.table, pa.RunEndEncodedArray.from_arrays([2], ["a"]), ["a"]),
        (pa.table, pa.array(DAYS.date), ["2026-03-05", "2026-03-06"]),
        (pd.DataFrame, DAYS.to_period("M"), ["2026-03"]),
        (pd.DataFrame, pd.array([True, None], "boolean"), ["(none)", "true"]),
        (pd.DataFrame, np.ones(2, np.longdouble), ["1"]),
    ],
)
def test_a_segment_of_any_type(table, column, values):
    rows = table({"score": [0.9, 0.1], "label": [1, 0], "x": column})
    assert list(evaluate(rows, segments=pd.Index(["x"])).models["default"].segments["x"]) == values


def test_a_parquet_file_that_is_damaged_after_its_first_rows_is_refused(tmp_path):
    rows = pd.DataFrame({"score": np.linspace(0, 1, 300_000), "label": 1})
    rows.to_parquet(path := tmp_path / "p", row_group_size=50_000)
    whole = path.read_bytes()
    path.write_bytes(whole[:-500_000] + b"\xff" * 400_000 + whole[-100_000:])
    with pytest.raises(InputError, match="p: is not a whole Parquet file"):
        evaluate(path)


def test_classes_come_from_a_classifiers_own_array():
    rows = pd.DataFrame([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.6, 0.1, 0.3]]).assign(label=[0, 1, 2])
    classes = evaluate(rows, classes=np.arange(3)).models["default"].classes
    assert {name: each.recall for name, each in classes.items()} == {"0": 1, "1": 1, "2": 0}


def test_bad_rows_are_left_out_with_a_warning_that_gives_their_positions():
    rows = pd.DataFrame({"score": [0.9] * 500 + [1.5, np.nan], "label": 1})
    with pytest.warns(InputWarning) as caught:
        found = evaluate(rows)
    first, second, total = str(caught[0].message).splitlines()
    assert first.startswith("predictions, row 500: score 1.5 is outside score_range")
    assert second.startswith("predictions, row 501: score nan is not a finite number")
    assert (total, found.rejected, caught[0].filename) == ("Rejected 2 rows.", 2, __file__)


SCORED = {"id": ["a", "b"], "score": [0.9, 0.1]}
LABELS = {"id": ["a", "b"], "label": [1, 0]}


@pytest.mark.parametrize(
    ("predictions", "labels", "said"),
    [
        (SCORED | {"weight": [70, 80]}, LABELS, "pass fields={'weight': ''} or set"),
        (SCORED | {"label": [1, 0]}, LABELS, "pass fields={'predicted': 'label'};"),
        (SCORED, {"id": ["x"], "label": [1]}, "and label_fields={'id': 'COLUMN'}"),
        (SCORED, None, "there is no `labels`. Name the column that holds the truth with fields="),
        ({"the score": [0.9], "label": [1]}, None, "with fields={'score': 'the score'},"),
        ({"id": [2.0**60], "score": [0.9]}, LABELS, "row 0: id 1.152921504606847e+18 was saved as"),
        ({"score": [], "label": []}, None, "predictions: there are no predictions in it"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_in_pythons_words(predictions, labels, said):
    with pytest.raises(InputError) as caught:
        evaluate(pd.DataFrame(predictions), labels and pd.DataFrame(labels))
    assert said in str(caught.value)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    "column",
    [[0.9], np.array([0.9]), pd.Series([0.9]), pl.Series([0.9]), pa.chunked_array([[0.9]])],
)
def test_a_bare_column_is_refused(column):
    with pytest.raises(TypeError, match="put columns in a table"):
        evaluate(column, column)


def test_threads_get_their_own_results_and_leave_the_tables_alone(tables):
    before = [each.copy(deep=True) for each in tables]

    def at(threshold):
        return evaluate(*tables, threshold=threshold).to_dict()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(at, [0.2, 0.4, 0.6, 0.8])) == list(map(at, [0.2, 0.4, 0.6, 0.8]))
    assert all(map(pd.DataFrame.equals, tables, before))


def test_a_result_can_be_pickled(tables):
    found = evaluate(*tables)
    copy = pickle.loads(pickle.dumps(found))
    assert (type(copy), copy.to_html()) == (Evaluation, found.to_html())


def python(script, folder):
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_neither_forks_nor_prints_nor_tunes_the_process(tmp_path):
    (tmp_path / "p.csv").write_text("score,label,note\n" + f"0.9,1,{'x' * 200_000}\n" * 50)
    script = """
import csv, gc, os, signal, sys, threading
def state():
    return (gc.get_threshold(), gc.get_freeze_count(), csv.field_size_limit(), dict(os.environ),
            list(map(signal.getsignal, signal.valid_signals())), threading.active_count())
before, events = state(), set()
sys.addaudithook(lambda event, _: events.add(event))
import monitor
assert monitor.evaluate("p.csv").models["default"].labelled == 50
assert state() == before
assert events.isdisjoint({"os.fork", "subprocess.Popen", "socket.connect"})
"""
    assert python(script, tmp_path) == ""


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_pyarrow_is_not_needed(tmp_path, library):
    script = f"""
import sys
sys.modules["pyarrow"] = None
import monitor, {library}
rows = {library}.DataFrame(dict(id=["a", "b"], score=[0.9, 0.1], label=["yes", "yes"]))
print(monitor.evaluate(rows).models["default"].recall)
"""
    assert python(script, tmp_path) == "0.5\n"


def test_the_client_is_still_light(tmp_path):
    script = "import sys, monitor.client; print({'numpy', 'monitor.api'} & set(sys.modules))"
    assert python(script, tmp_path) == "set()\n"
