import os
import pty
import subprocess

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from tests.support.inprocess import START
from tests.support.mishaps import is_miss, stop_labels
from tests.support.rows import TEXTBOOK, cells, json_lines, labelled
from tests.support.served import COMMAND
from tests.support.traffic import simulate

JOIN = "report --predictions p.csv --labels l.jsonl --json"


def test_files_are_joined_by_id_with_no_horizon(cli):
    files = {
        "p.csv": "id,score,time\n007,0.9,2019-01-01\n7,0.1,2019-01-01\n8,0.1,2024-01-01\n",
        "l.jsonl": json_lines(
            [
                {"id": "007", "label": 1, "time": "2025-01-01"},
                {"id": 7, "label": 0},
                {"id": 9, "label": 0},
            ]
        ),
    }
    result = cli(JOIN, files)
    report = result.models["default"]
    assert (result.status, report["predictions"], report["confusion"]) == (0, 3, cells(tp=1, tn=1))
    assert report["settled"] == "2025-01-01T00:00:00Z"
    assert "matches no prediction: 1" in result.err


def test_bad_rows_are_listed_by_line_and_the_rest_count(cli):
    text = 'id,score,label\na,0.9,1\n\nb,2.3,1\n"c\nc",0.1,maybe\nd,0,1,1\ne,0.1,0\n'
    result = cli("report --predictions p.csv --json", {"p.csv": text})
    assert (result.status, result.models["default"]["confusion"]) == (1, cells(tp=1, tn=1))
    for expected in (
        "p.csv, line 4: score 2.3",
        "line 5: label 'maybe'",
        "line 7: has 4 cells",
        "Rejected 3 rows",
    ):
        assert expected in result.err


def test_shortcuts_stand_in_for_a_configuration(cli):
    options = "--field score=margin --field label=truth --positive spam --negative ham"
    options += " --score-range -inf inf --threshold -1.5 --segment country"
    text = "margin,truth,country\n-1.5,spam,se\n-7,ham,se\n30,,no\n"
    report = cli(f"report --predictions p.csv --json {options}", {"p.csv": text}).models["default"]
    assert report["segments"]["country"]["se"]["confusion"] == cells(tp=1, tn=1)
    assert (report["predictions"], report["periods"], report["settled"]) == (3, [], None)


def test_periods_are_days_in_the_time_zone(cli):
    times = [
        "2026-03-07T23:59:00",
        "2026-03-08T00:00:00",
        "2026-03-09T03:59:00Z",
        "2026-03-09T04:00:00Z",
    ]
    files = {
        "p.csv": "time,score,label\n" + "".join(f"{time},1,1\n" for time in times),
        "c.yaml": "timezone: America/New_York",
    }
    periods = cli("report --predictions p.csv --config c.yaml --json", files).models["default"][
        "periods"
    ]
    assert [(day["start"], day["confusion"]["tp"]) for day in periods] == [
        ("2026-03-07T05:00:00Z", 1),
        ("2026-03-08T05:00:00Z", 2),
        ("2026-03-09T04:00:00Z", 1),
    ]


def test_day_against_month_is_settled_by_the_whole_column_or_is_an_error(cli):
    text = "time,score,label\n" + "03/04/2026,1,1\n" * 50_000
    unsettled = cli("report --predictions p.csv", {"p.csv": text})
    assert (unsettled.status, unsettled.out) == (1, "")
    assert "'03/04/2026' is ambiguous" in unsettled.err
    for last, first_day in (("13/04/2026", "2026-04-03"), ("04/13/2026", "2026-03-04")):
        settled = cli("report --predictions p.csv --json", {"p.csv": f"{text}{last},1,1\n"})
        assert settled.models["default"]["periods"][0]["start"].startswith(first_day)


def test_the_table_gives_the_numbers_and_says_why_one_is_absent(cli):
    result = cli(
        "report --predictions p.jsonl",
        {"p.jsonl": json_lines(labelled(TEXTBOOK, model="[red]\x1b[2J"))},
    )
    for expected in (
        "[red]\\x1b[2J",
        "TP 95",
        "0.9500",
        "0.5135",
        "no baseline yet",
        "100.0% of flagged",
    ):
        assert expected in result.out


def test_mistakes_get_a_remedy_and_the_right_status(cli):
    files = {"p.csv": "id,scores\na,0.5\n", "empty.csv": "", "ok.csv": "id,score\na,0.5\n"}
    for options, status, expected in (
        ("p.csv", 1, "--field score=scores"),
        ("missing.csv", 1, "missing.csv: cannot read it"),
        ("empty.csv", 1, "no predictions"),
        ("ok.csv --segment region", 1, "no row has the segment field 'region'"),
        ("ok.csv --score-range 0 100", 2, "threshold: must be given"),
        ("ok.csv --field scor=x", 2, "did you mean score?"),
    ):
        result = cli(f"report --predictions {options}", files)
        assert (result.status, expected in result.err) == (status, True), result.err


def test_a_terminal_gets_a_progress_bar_on_long_work(tmp_path):
    (tmp_path / "p.csv").write_text("score,label\n0.9,1\n")
    impatient = (
        "import monitor.commands.progress as p; p._QUIET_SECONDS = 0; import monitor.__main__"
    )
    screen, terminal = pty.openpty()
    command = [COMMAND[0], "-c", impatient, "report", "--predictions", "p.csv", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    out = subprocess.run(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal, env=environment
    ).stdout
    assert b"Reading p.csv" in os.read(screen, 10_000)
    assert out.startswith(b"{")


def test_totals_with_unsettled_rows_take_their_ratios_from_the_settled_ones(cli):
    settled = labelled(cells(tp=60, fn=40, tn=100), "old", time="2026-01-01")
    recent = labelled(cells(tp=60), "new", time="2026-01-09")
    waiting = [{"id": n, "score": 0.1, "time": "2026-01-09"} for n in range(140)]
    files = {"p.jsonl": json_lines(settled + recent + waiting)}
    report = cli("report --predictions p.jsonl --label-delay 5d --json", files).models["default"]
    assert (report["recall"], report["confusion"]["tp"]) == (0.6, 120)
    assert "the ratios are those of the 200 settled ones" in report["provisional_reason"]


def test_check_fails_when_no_label_joins(cli):
    files = {"p.csv": "id,score\na,0.9\n", "l.jsonl": json_lines([{"id": "b", "label": 1}])}
    result = cli(f"{JOIN} --check --recall-floor 0.99", files)
    assert (result.status, "such as 'a', and the labels such as 'b'" in result.err) == (1, True)


def traffic_files(traffic, days):
    made = enumerate(zip(traffic.score, START + traffic.time, strict=True))
    came = np.flatnonzero(traffic.arrives < days * DAY)
    labels = (f"{n},{traffic.label[n]},{START + traffic.known[n]}\n" for n in came)
    return {
        "p.csv": "id,score,time\n" + "".join(f"{n},{score},{time}\n" for n, (score, time) in made),
        "l.csv": "id,label,time\n" + "".join(labels),
    }


def test_files_that_are_younger_than_their_misses_give_no_recall(cli):
    traffic = simulate(0, 2, positives=lambda day: 200, negatives=lambda day: 0)
    traffic.arrives[::2] = np.inf
    files = traffic_files(traffic, 2)
    report = cli("report --predictions p.csv --labels l.csv --json", files).models["default"]
    assert (report["recall"], "older predictions" in report["absent"]["recall"]) == (None, True)
    assert [each["recall_bounds"] for each in report["periods"] if not each["settled"]][-1] is None


def test_it_warns_of_misses_that_stop_before_the_files_end(cli):
    traffic = simulate(0, 14, negatives=lambda day: 100)
    files = traffic_files(stop_labels(traffic, is_miss(traffic), 12), 14)
    report = cli("report --predictions p.csv --labels l.csv --json", files).models["default"]
    assert ["misses have stopped" in each for each in report["label_warnings"]] == [True]


def test_untimed_misses_that_end_long_before_the_files_do_give_no_recall(cli):
    traffic = simulate(0, 90, lambda day: 100, lambda day: 100, miss_wait=HOUR)
    traffic.arrives[is_miss(traffic) & (traffic.time > 30 * DAY)] = np.inf
    files = traffic_files(traffic, 91)
    files["l.csv"] = "".join(f"{each.rsplit(',', 1)[0]}\n" for each in files["l.csv"].splitlines())
    report = cli("report --predictions p.csv --labels l.csv --json", files).models["default"]
    assert (report["recall"], "misses are missing" in report["absent"]["recall"]) == (None, True)


def test_files_whose_misses_outrun_the_horizon_give_no_flattering_recall(cli):
    traffic = simulate(0, 45, lambda day: 300, lambda day: 100, miss_wait=25 * DAY)
    files = traffic_files(traffic, 45)
    report = cli("report --predictions p.csv --labels l.csv --json", files).models["default"]
    assert (report["recall"], "older predictions" in report["absent"]["recall"]) == (None, True)


@pytest.mark.parametrize("late_misses_known", [True, False])
def test_labels_without_times_give_recall_unless_they_thin_out(cli, late_misses_known):
    rows = [(n, 0.1 if n % 5 == 0 else 0.9) for n in range(2000)]
    lacking = {0} if late_misses_known else set(range(1500, 2000, 5))
    files = {
        "p.csv": "id,score,time\n" + "".join(f"{n},{s},{1.7e9 + 60 * n}\n" for n, s in rows),
        "l.csv": "id,label\n" + "".join(f"{n},1\n" for n, _ in rows if n not in lacking),
    }
    model = cli("report --predictions p.csv --labels l.csv --json", files).models["default"]
    assert model["recall"] == (1600 / 1999 if late_misses_known else None)
