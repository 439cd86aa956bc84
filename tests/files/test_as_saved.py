"""Each way of saving a table gives the clean file's result, or a message that names the cause."""

import bz2
import gzip
import io
import json
import os
import subprocess
import zipfile
from types import SimpleNamespace

import pytest

from tests.files.saved import CONFUSION, HEADER, SAVED, decimal_comma, parquet, table, xlsx
from tests.support.inprocess import Monitor
from tests.support.rows import cells, json_lines
from tests.support.served import COMMAND

REPORT = "report --predictions p --threshold 0.7 --segment region --field weight=weight --json"
each_way = pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
LABELS = [{"id": id, "label": 1} for id in range(1001, 1005)]
WEIGHED = {"weight": "weight"}
ALL_POSITIVE = cells(tp=2, fn=1202.5)


@each_way
def test_report(cli, content):
    clean, saved = cli(REPORT, {"p": table()}), cli(REPORT, {"p": content})
    assert (saved.status, saved.models) == (0, clean.models)
    assert saved.models["default"]["confusion"] == CONFUSION


@each_way
def test_labels_join_by_id(cli, content):
    predictions = json_lines({"id": id, "score": 0.9} for id in range(1001, 1005))
    result = cli("report --predictions p --labels l --json", {"p": predictions, "l": content})
    assert result.models["default"]["confusion"] == cells(tp=2, fp=2)


@each_way
def test_a_followed_file(follow, content):
    files = follow(threshold=0.7, fields=WEIGHED, windows=["7d"])
    files.write("app.log", content)
    # Long enough for a last number without its line break.
    assert files.confusion(seconds=600) == CONFUSION
    files.monitor.label(LABELS)
    assert files.confusion() == ALL_POSITIVE


@each_way
def test_a_baseline_file(tmp_path, content):
    (tmp_path / "b").write_bytes(content)
    monitor = Monitor(threshold=0.7, fields=WEIGHED, baseline={"file": str(tmp_path / "b")})
    monitor.predict({"score": 1, "label": 1})
    baseline = monitor.scrape().cells("classifier_baseline_confusion_matrix", threshold="0.7")
    assert baseline == CONFUSION


@pytest.mark.parametrize("name", ["gzip", "Parquet"])
def test_standard_input_in_an_ascii_locale(name):
    command = [*COMMAND, *REPORT.replace(" p ", " - ").split()]
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    out = subprocess.run(command, input=SAVED[name], capture_output=True, env=locale).stdout
    report = json.loads(out)["models"]["default"]
    assert (report["confusion"], "Zürich" in report["segments"]["region"]) == (CONFUSION, True)


def test_dotted_fields_reach_into_parquet(cli):
    nested = (
        "{'id': id} AS request, {'p': [1 - score, score]::FLOAT[]} AS out, label, weight, region"
    )
    result = cli(f"{REPORT} --field id=request.id --field score=out.p.1", {"p": parquet(nested)})
    assert (result.status, result.models["default"]["confusion"]) == (0, CONFUSION)


def test_ids_that_only_look_respelled_stay_as_they_are(cli):
    ids = ["1.0", "1.1", "1", "007", "7", "1e10", "a+b"]
    files = {
        "p": "id,score\n" + "".join(f"{id},1\n" for id in ids),
        "l": json_lines({"id": id, "label": 1} for id in ids),
    }
    result = cli("report --predictions p --labels l --json", files)
    assert (result.status, result.models["default"]["confusion"]) == (0, cells(tp=7))


def test_quoted_rows_that_straddle_blocks_keep_their_lines(cli):
    text = "note,score,label\n" + '"é\né",0.9,1\n' * 100_000 + "x,7,1\n"
    result = cli("report --predictions p --json", {"p": text})
    assert result.models["default"]["confusion"] == cells(tp=100_000)
    assert "line 200002: score 7" in result.err


def _zipped(text):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("p.csv", text)
    return saved.getvalue()


_GROUPED = table(";", score=decimal_comma, weight=lambda weight: "1.200" if weight > 9 else "1")
UNCLEAR = {
    "line 2: id '1.23457E+15' was saved as a rounded": table().replace("1001", "1.23457E+15"),
    "line 2: id '9007199254740992' was saved": table(id=lambda _: "9007199254740992.0"),
    "line 2: id 1234567890123450.0 was saved": xlsx([HEADER, [1234567890123450, 1], ["a", 1]]),
    "time '46066.4375' looks like a spreadsheet's date": table(time=lambda _: "46066.4375"),
    "line 5: weight '1.200' has a point that could mark thousands": _GROUPED,
    "line 5: weight '1,200' has a comma": table().replace("1200", '"1,200"'),
    "line 6: 'Average' looks like a totals row": table() + "Average,0.45,,,,\n",
    "line 2: has 7 cells": table(score=decimal_comma),
    "line 2: region 'Z\\udcfcrich' must be one value, in UTF-8": table().encode("cp1252"),
    "line 3: not valid CSV": table().replace("1002", '"1002'),
    "the quotes do not pair up": table() + 'x","\n' * 20_000,
    "the header names 'score' 2 times": "score,score\n1,1\n",
    "gzip data is damaged or cut short": SAVED["gzip"][:-12],
    "not a whole Parquet file": SAVED["Parquet"][:-12],
    "not a whole spreadsheet": SAVED["xlsx"][:-40],
    "is a zip archive": _zipped(table()),
    "to read at once; write JSON Lines": b"[" + b"{}," * 1_000_000 + b"{}]",
    "bzip2": bz2.compress(table().encode()),
    "append mode": bytes(500) + SAVED["JSON Lines"],
    "not valid utf-16": SAVED["UTF-16"][:-1],
}


@pytest.mark.parametrize("cause", UNCLEAR)
def test_what_cannot_be_read_for_certain_names_its_cause(cli, cause):
    result = cli(REPORT, {"p": UNCLEAR[cause]})
    assert (result.status, cause in result.err) == (1, True), result.err


def test_a_percent_sign_is_not_guessed_at_on_a_wider_scale(cli):
    result = cli("report --predictions p --score-range 0 100 --threshold 50", {"p": "score\n70%\n"})
    assert (result.status, "score '70%'" in result.err) == (1, True)


def test_seconds_since_a_start_are_refused_until_the_column_is_left_out(cli):
    text = "Time,score,label\n" + "".join(f"{n * 10},1,1\n" for n in range(99))
    refused = cli("report --predictions p", {"p": text})
    assert (refused.status, "--field time=" in refused.err) == (1, True)
    assert cli("report --predictions p --field time=").status == 0


def test_a_sheet_with_a_stray_cell_far_away_is_refused(cli):
    result = cli(REPORT, {"p": xlsx([HEADER, *[[]] * 5000, {"XFD": 1}])})
    assert (result.status, "reaches cell XFD5002" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("first", "row"), [("score,label", "0.9,1"), ("", '{"score": 0.9, "label": 1}')]
)
def test_a_line_past_the_limit_loses_only_itself(cli, first, row):
    text = f"{first}\n{row}\n{'x' * (17 << 20)}\n{row}\n"
    result = cli("report --predictions p --json", {"p": gzip.compress(text.encode(), 1)})
    assert result.models["default"]["confusion"] == cells(tp=2)
    assert "line 3: is longer than 16 MiB" in result.err


def test_gzip_may_not_fill_the_disk(cli, monkeypatch):
    plain = b"score,label\n" + b"0.9,1\n" * 1000
    for free, status in ((2 * len(plain), 0), (2 * len(plain) - 2, 1)):
        monkeypatch.setattr("shutil.disk_usage", lambda _, free=free: SimpleNamespace(free=free))
        result = cli("report --predictions p --json", {"p": gzip.compress(plain)})
        assert result.status == status
    assert "p: a plain copy of it would take over half the free space" in result.err
