"""Logs as other tools write them give one result in every input, or a refusal with its remedy."""

import json
import pickle
import tarfile
import unicodedata
from io import BytesIO

import numpy as np
import pytest

from tests.support.inprocess import Monitor
from tests.support.rows import cells, json_lines

ROWS = [(0.9, 1), (0.8, 1), (0.7, 1), (0.6, 0), (0.3, 1), (0.2, 0), (0.1, 0)]
MATRIX = cells(tp=3, fp=1, fn=1, tn=2)
WORDS = {"labels": {"positive": ["spam"], "negative": ["ham"]}}
UUID = "0a7eb444-bfc5-5f85-9f34-eb09aaaad1{:02}"


def word(is_spam):
    return "spam" if is_spam else "ham"


def other(score):
    return round(1 - score, 2)


def as_csv(rows):
    quoted = [list(rows[0]), *(row.values() for row in rows)]
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in quoted)


def numbered(positive, negative):
    def row(score, label):
        return {"score": [negative, positive][score >= 0.5], "label": [negative, positive][label]}

    return {"labels": {"positive": [positive], "negative": [negative]}}, row


# Settings, and a row from its score for the positive class and its label.
FORMS = {
    "confidence": (
        {"fields": {"predicted": "class"}},
        lambda s, y: {"class": int(s >= 0.5), "score": max(s, other(s)), "label": y},
    ),
    "predicted alone": (
        {"fields": {"predicted": "class"}},
        lambda s, y: {"class": int(s >= 0.5), "label": y},
    ),
    "a pair beside predicted": (
        {"fields": {"predicted": "class"}},
        lambda s, y: {"class": int(s >= 0.5), "score": [other(s), s], "label": y},
    ),
    "low": ({"positive_scores": "low"}, lambda s, y: {"score": other(s), "label": y}),
    "low, in words": (
        {"positive_scores": "low", **WORDS},
        lambda s, y: {"score": word(s >= 0.5), "label": word(y)},
    ),
    "low, as served": (
        {"positive_scores": "low", "threshold": "served"},
        lambda s, y: (
            {"score": other(s), "label": y}
            | ({"flagged": s >= 0.5, "threshold": ""} if y else {"flagged": "", "threshold": 0.4})
        ),
    ),
    "positive 0": numbered(0, 1),
    "positive -1": numbered(-1, 1),
    "positive -1, within its range": (
        numbered(-1, 1)[0] | {"score_range": [-1, 1], "threshold": 0},
        numbered(-1, 1)[1],
    ),
    "positive 2": numbered(2, 1),
    "positive 0, graded": (
        numbered(0, 1)[0],
        lambda s, y: {"score": {0.9: 1, 0.1: 0}.get(s, s), "label": 1 - y},
    ),
    "[p]": ({}, lambda s, y: {"score": [s], "label": y}),
    "numpy's print": ({}, lambda s, y: {"score": str(np.array([other(s), s])), "label": y}),
    "labels and scores": (
        WORDS,
        lambda s, y: {
            "score": [{"label": "spam", "score": s}, {"label": "ham", "score": other(s)}],
            "label": word(y),
        },
    ),
    "the top label in a list": (
        WORDS,
        lambda s, y: {
            "score": [{"label": word(s >= 0.5), "score": max(s, other(s))}],
            "label": word(y),
        },
    ),
    "a sparse Spark vector": (
        {},
        lambda s, y: {
            "score": {"type": 0, "size": 2, "indices": [int(s >= 0.5)], "values": [1.0]},
            "label": y,
        },
    ),
    "a printed Spark vector": (
        {},
        lambda s, y: {"score": f"(2,[0,1],[{other(s)},{s}])", "label": y},
    ),
    "class columns": (WORDS, lambda s, y: {"ham": other(s), "spam": s, "label": word(y)}),
    "initials": ({}, lambda s, y: {"score": s, "label": ("fN", "tY")[y][s > 0.25], "time": "\\N"}),
    "32 bits": (
        {"threshold": 0.7},
        lambda s, y: {"score": float(np.float32({0.6: 0.7}.get(s, s))), "label": y},
    ),
}


def rows_of(form):
    return [{"id": n} | FORMS[form][1](*row) for n, row in enumerate(ROWS)]


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_one_result_in_files_and_posts(cli, form):
    settings, rows = FORMS[form][0], rows_of(form)
    for content in (as_csv(rows), json_lines(rows)):
        files = {"p": content, "c": json.dumps(settings)}
        result = cli("report --predictions p --config c --json", files)
        assert (result.status, result.models["default"]["confusion"]) == (0, MATRIX), result.err
    monitor = Monitor(**settings)
    assert monitor.predict(rows)["rejected"] == 0
    assert monitor.report()["confusion"] == MATRIX


@pytest.mark.parametrize("form", ["confidence", "low, as served", "class columns", "positive -1"])
def test_send_gives_that_result_too(cli, serve, form):
    served = serve(FORMS[form][0])
    result = cli(f"send --predictions p --url {served.address}", {"p": as_csv(rows_of(form))})
    assert result.status == 0, result.err
    assert served.get("/v1/report")["models"]["default"]["confusion"] == MATRIX


def test_low_scores_mirror_high_ones_on_their_own_scale(cli):
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 600)
    scores = (random.normal(40 + 20 * labels, 15).clip(0, 100) // 1).tolist()
    options = "report --predictions p --score-range 0 100 --json --threshold"
    high, low = (
        cli(
            f"{options} {more}",
            {
                "p": as_csv(
                    [{"score": f(s), "label": y} for s, y in zip(scores, labels, strict=True)]
                )
            },
        ).models["default"]
        for more, f in (("60", float), ("40 --positive-scores low", lambda s: 100 - s))
    )
    for key in ("confusion", "roc_auc", "average_precision"):
        assert low[key] == pytest.approx(high[key])
    assert [(100 - each["threshold"], each["confusion"]) for each in low["thresholds"]] == [
        (each["threshold"], each["confusion"]) for each in reversed(high["thresholds"])
    ]
    advised = low["advice"]["lowest_cost"]
    assert advised["cost"] == high["advice"]["lowest_cost"]["cost"]
    hits = sum(y and 100 - s <= advised["threshold"] for s, y in zip(scores, labels, strict=True))
    assert advised["confusion"]["tp"] == hits


def test_low_scores_in_a_baseline_file_and_in_an_ids_fate(tmp_path):
    (tmp_path / "b").write_text(as_csv(rows_of("low")))
    monitor = Monitor(positive_scores="low", threshold=0.4, baseline={"file": str(tmp_path / "b")})
    monitor.predict([{"id": "a", "score": 0.4, "label": 1}, {"id": "b", "score": 0.41, "label": 1}])
    assert monitor.report()["baseline"]["confusion"] == MATRIX
    assert [(each["score"], each["fate"]) for each in monitor.find("a")] == [(0.4, "tp")]
    assert [each["id"] for each in monitor.misses()] == ["b"]


def test_a_model_that_never_has_an_unflagged_score_has_no_recall(cli):
    rows = [{"score": 0.5 + n / 200, "label": n % 2} for n in range(100)]
    result = cli("report --predictions p --json", {"p": as_csv(rows)})
    assert (result.status, result.models["default"]["recall"]) == (1, None)
    assert "fields.predicted" in result.err
    monitor = Monitor()
    monitor.predict(rows[1:])
    assert monitor.report()["recall"] == 1
    monitor.predict(rows[:1])
    assert "only flagged rows are logged" in monitor.report()["absent"]["recall"]
    monitor.predict({"score": 0.1, "label": 0})
    assert monitor.report()["recall"] == 1


@pytest.mark.parametrize(("copies", "status"), [(1, 0), (10, 3)])
def test_only_a_ranking_that_is_surely_worse_than_chance_fails_the_check(cli, copies, status):
    result = cli("report --predictions p --check", {"p": as_csv(rows_of("low") * copies)})
    assert (result.status, "positive_scores: low" in result.out) == (status, bool(status))


def _tar():
    with tarfile.open(fileobj=(saved := BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("p.csv"))
    return saved.getvalue()


LABELLED = "id,score,label\na,0.9,1\n"
REFUSALS = {
    "the column 'weight' could be a feature": ("", "score,label,weight\n1,1,80\n"),
    "the column 'Weight' could be": ("", '{"score": 1, "label": 1, "Weight": 80}'),
    "their own column 'label'": ("--labels l", LABELLED),
    "--field time=made_at": ("--field time=madeat", "score,label,made_at\n1,1,2026-01-01\n"),
    "--field model=version": ("--field model=versoin", '{"score": 1, "label": 1, "version": 2}'),
    "no column is named 'weight'": ("--field weight=weight", LABELLED),
    "--label-field time=": ("--labels l --label-field time=known", "id,score\na,1\n"),
    "such as 'z', and the labels such as 'a'": ("--labels l", "id,score\nz,1\n"),
    "--field 'id=Unnamed: 0'": ("--labels l", ",score\n0,1\n"),
    "there is no --labels": ("", "score,target\n1,1\n"),
    "p, line 4: repeats an id": ("--labels l", "id,score\na,1\n\na,0\n"),
    "too low to be the confidence": ("--field predicted=p", "p,score,label\n0,0.1,0\n"),
    "do not add up to 1": ("", 'score,label\n"[0.9, 0.9]",1\n'),
    "too small for a Unix time": ("", "score,label,time\n1,1,20517\n"),
    "time '201203' is too small": ("", "score,label,time\n1,1,201203\n"),
    "Arrow or Feather": ("", b"ARROW1\0\0"),
    "a Python pickle": ("", pickle.dumps([])),
    "a tar archive": ("", _tar()),
    "not a list of rows": ("", '{"score": {"0": 0.9}, "label": {"0": 1}}'),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_what_could_be_misread_is_refused(cli, cause):
    options, content = REFUSALS[cause]
    result = cli(f"report --predictions p {options}", {"p": content, "l": "id,label\na,1\n"})
    assert (result.status, cause in result.err) == (1, True), result.err


@pytest.mark.parametrize(
    ("options", "matrix"),
    [
        ("--field weight= --field label=", cells(fp=1)),
        ("--field weight=weight --field predicted=label", cells(tn=80)),
    ],
)
def test_the_user_says_what_a_column_is(cli, options, matrix):
    files = {"p": "ID,score,label,Weight\na,0.9,0,80\n", "l": "id,label\na,0\n"}
    result = cli(f"report --predictions p --labels l --json {options}", files)
    assert (result.status, result.models["default"]["confusion"]) == (0, matrix)
    assert "p: id from 'ID', score from 'score'" in result.err


def test_a_post_with_nearly_a_named_field_is_rejected():
    monitor = Monitor(fields={"time": "timestmp"})
    reply = monitor.predict({"id": "a", "score": 1, "timestamp": "2026-02-15"})
    assert "has 'timestamp' and no 'timestmp'" in reply["errors"][0]["reason"]
    assert monitor.predict({"id": "a", "score": 1})["accepted"] == 1


@pytest.mark.parametrize(
    ("one", "another", "joins"),
    [
        (UUID.format(1), UUID.format(1).upper(), True),
        ("100000", "1e+05", True),
        ("12345678", "1.2345678E7", True),
        ("Zoë", unicodedata.normalize("NFD", "Zoë"), True),
        ("123457000000", "1.23457E+11", False),
        ("100000", "1e5", False),
        ("abc", "ABC", False),
    ],
)
def test_spellings_of_one_id_join(one, another, joins):
    for predicted, labelled in ((one, another), (another, one)):
        monitor = Monitor()
        monitor.predict({"id": predicted, "score": 1})
        monitor.label({"id": labelled, "label": 1})
        assert monitor.report()["confusion"] == cells(tp=int(joins))
        assert len(monitor.find(labelled)) == 1


def test_an_id_that_was_stored_by_its_exact_text_still_meets_its_label(tmp_path, monkeypatch):
    monitor, id = Monitor(tmp_path), UUID.format(1).upper()
    with monkeypatch.context() as earlier:
        earlier.setattr("monitor.inputs.decode.ids.spell_id", str)
        monitor.predict({"id": id, "score": 1})
    monitor.crash_and_restart()
    monitor.predict({"id": id, "score": 1})
    monitor.label({"id": id, "label": 1})
    assert (monitor.report()["predictions"], monitor.find(id)[0]["fate"]) == (1, "tp")


def test_an_id_of_several_parts(cli, serve):
    files = {
        "p": "who,month,score\n7,2026-01-01,0.9\n7,2026-02-01,0.1\n",
        "l": "client,month,label\n7.0,2026-02-01 00:00:00,0\n7.0,2026-01-01T00:00:00.000,1\n",
    }
    options = "--predictions p --labels l --label-field id=client --label-field id=month"
    result = cli(f"report --json --field id=who --field id=month {options}", files)
    assert result.models["default"]["confusion"] == cells(tp=1, tn=1)
    served = serve({"fields": {"id": ["who", "month"]}})
    assert cli(f"send --url {served.address} {options}").status == 0
    served.label([{"who": 7, "month": "2026-01-01", "label": 0}])
    served.post("/v1/labels?fields=default", [{"id": [7, "2026-02-01"], "label": 1}])
    assert served.get("/v1/report")["models"]["default"]["confusion"] == cells(fp=1, fn=1)


def test_ids_that_restart_in_each_file_are_cases_of_their_own(cli, serve):
    files, served = {"a": LABELLED, "b": "id,score,label\na,0.1,0\na,0.1,1\n"}, serve()
    result = cli("report --predictions a b --json", files)
    assert result.models["default"]["confusion"] == cells(tp=1, tn=1, fn=1)
    for _ in range(2):
        assert cli(f"send --predictions a b --url {served.address}").status == 0
    assert served.get("/v1/report")["models"]["default"]["confusion"] == cells(tp=1, tn=1, fn=1)


def test_send_fails_when_nothing_joins_unless_the_labels_are_for_earlier_predictions(cli, serve):
    command = f"send --predictions p --labels l --url {serve().address}"
    result = cli(command, {"p": "id,score\na,1\n", "l": "id,label\nz,1\n"})
    assert (result.status, "no label joins" in result.err) == (1, True)
    assert cli(command, {"p": "id,score\nb,1\n", "l": "id,label\na,1\n"}).status == 0


def test_a_folder_is_read_with_its_path_parts_as_columns(cli, tmp_path):
    files = {
        "out/model=a%2Fb/day=2026-01-05/part-0": LABELLED,
        "out/model=c/day=2026-01-06/part-0": "id,score,label\na,0.1,1\n",
        "out/model=c/day=2026-01-06/.part-0.crc": "x",
        "out/_SUCCESS": "",
    }
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    models = cli("report --predictions out --field time=day --json", files).models
    assert {
        name: (m["confusion"], m["periods"][0]["start"][:10]) for name, m in models.items()
    } == {
        "a/b": (cells(tp=1), "2026-01-05"),
        "c": (cells(fn=1), "2026-01-06"),
    }


def test_segment_values_that_differ_only_in_how_they_were_saved_are_one():
    monitor = Monitor(segments=["s"])
    values = [1, 1.0, "1.0", "Zürich", unicodedata.normalize("NFD", "Zürich"), True, "TRUE", "\\N"]
    monitor.predict([{"score": 1, "label": 1, "s": value} for value in values])
    found = {
        name: each["confusion"]["tp"] for name, each in monitor.report()["segments"]["s"].items()
    }
    assert found == {"1": 3, "Zürich": 2, "true": 2, "(none)": 1}


@pytest.mark.parametrize(
    "time", [2026, "202601", "2026-01", 20260101, "202601010930", 20260101093000]
)
def test_a_dates_digits_are_read_as_that_date(cli, time):
    result = cli(
        "report --predictions p --json", {"p": json_lines([{"score": 1, "label": 1, "time": time}])}
    )
    assert result.models["default"]["periods"][0]["start"] == "2026-01-01T00:00:00Z"


@pytest.mark.parametrize("options", ["--classes none mild", "--positive mild --negative none"])
def test_a_class_may_be_called_none(cli, options):
    files = {"p": "id,score\na,None\nb,mild\nc,none\n", "l": "id,label\na,None\nb,none\nc,mild\n"}
    report = cli(f"report --predictions p --labels l --json {options}", files).models["default"]
    assert report.get("classes", {"mild": report})["mild"]["confusion"] == cells(tn=1, fp=1, fn=1)
