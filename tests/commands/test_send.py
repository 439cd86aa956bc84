import json
import os
import pty
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from monitor.commands import remote
from tests.files.saved import CONFUSION, SAVED
from tests.support.rows import TEXTBOOK, cells, json_lines, labelled
from tests.support.served import COMMAND, free_port

AT = {"window": "1h", "threshold": "0.5"}


def test_every_way_of_saving_a_table_gives_the_same_rows(cli, serve):
    served = serve({"threshold": 0.7, "windows": ["9999d"], "labels": {"horizon": "9999d"}})
    for name, content in SAVED.items():
        result = cli(
            f"send --predictions p --field weight=weight --url {served.url}", {"p": content}
        )
        assert (result.status, result.out) == (0, f"Sent 4 predictions to {served.url}.\n"), name
    scrape = served.scrape()
    assert scrape.cells(threshold="0.7") == CONFUSION
    assert scrape.events("prediction", "duplicate") == 4 * (len(SAVED) - 1)
    assert served.get("/v1/events?id=1001")["events"][0]["time"] == "2026-02-13T10:30:00Z"


def test_files_are_read_by_the_monitors_fields_unless_told_otherwise(cli, serve):
    served = serve({"fields": {"id": "order", "score": "out.p"}, "segments": ["region"]})
    files = {
        "p": json_lines([{"order": "a", "out": {"p": 0.9}, "region": "eu"}]),
        "q": "Ref,prob,Region\nb,0.1,us\n",
        "l": "order,label\na,1\nb,1\n",
    }
    first = cli(f"send --predictions p --labels l --url {served.address}", files)
    assert first.out.startswith("Sent 1 predictions and 2 labels")
    fields = "--field id=ref --field score=prob --field model=region"
    assert cli(f"send --predictions q {fields} --url {served.url}").status == 0
    scrape, name = served.scrape(), "classifier_segment_confusion_matrix"
    assert scrape.cells(name, window="1h", model="default", value="eu") == cells(tp=1)
    assert scrape.cells(name, window="1h", model="us", value="us") == cells(fn=1)


def test_dates_are_settled_by_the_whole_file_and_read_in_the_monitors_zone(cli, serve):
    served = serve({"timezone": "Asia/Tokyo", "labels": {"horizon": "9999d"}})
    text = "id,score,time\na,1,03/04/2025 09:00\nb,1,13/04/2025 09:00\n"
    assert cli(f"send --predictions p --url {served.url}", {"p": text}).status == 0
    assert served.get("/v1/events?id=a")["events"][0]["time"] == "2025-04-03T00:00:00Z"


def test_rejections_go_by_the_files_lines_however_it_is_split(cli, serve):
    served = serve({"limits": {"body_bytes": 2000}})
    ahead = (datetime.now(UTC) + timedelta(1)).isoformat()
    good = "0.9,1,\n" * 200
    text = f"Title\nscore,label,time\n\n0,1,,x\n{good}7,1,\n{good}0.9,1,{ahead}\n"
    result = cli(f"send --predictions p --url {served.url}", {"p": text})
    assert (result.status, served.scrape().cells(**AT)) == (1, cells(tp=400))
    starts = ("p, line 4: has 4 cells", "p, line 205: score 7", "p, line 406: time", "Rejected 3")
    for line, start in zip(result.err.splitlines(), starts, strict=True):
        assert line.startswith(start)


def test_values_that_json_cannot_hold_are_rejected_rather_than_changed(cli, serve):
    served = serve({"segments": ['size"']})
    lines = [
        b'{"id": "a", "score": 0.9, "label": 1, "weight": Infinity}',
        b'{"id": "\xff", "score": 0.9, "label": 1}',
        '{"id": "é", "score": 0.9, "label": 1, "weight": NaN, "size\\"": "XL"}'.encode(),
    ]
    result = cli(f"send --predictions p --url {served.url}", {"p": b"\n".join(lines)})
    assert "line 1: weight inf must be" in result.err
    assert "line 2: id" in result.err
    (event,) = served.get("/v1/events?id=%C3%A9")["events"]
    assert (event["weight"], event["segments"]) == (1, {'size"': "XL"})
    assert served.scrape().cells(**AT) == cells(tp=1)


def test_a_full_monitor_is_waited_for_and_counts_nothing_twice(cli, serve, monkeypatch):
    served = serve({"limits": {"tracked_ids": 1}})
    monkeypatch.setattr(remote, "sleep", lambda _: served.reload({}))
    result = cli(f"send --predictions p --url {served.url}", {"p": "score,label\n1,1\n1,1\n"})
    assert (result.status, "Trying again in 5 s" in result.err) == (0, True)
    assert served.scrape().cells(**AT) == cells(tp=2)


def test_giving_up_says_how_many_rows_were_counted(cli, serve, monkeypatch):
    served = serve({"limits": {"tracked_ids": 20_000}})
    monkeypatch.setattr(remote, "sleep", lambda _: None)
    monkeypatch.setattr(remote, "_RETRIES", 1)
    result = cli(
        f"send --predictions p --url {served.url}", {"p": "score,label\n" + "1,1\n" * 30_000}
    )
    assert (result.status, "limits.tracked_ids" in result.err) == (1, True)
    assert "15,000 rows were counted" in result.err


def test_a_token_is_read_from_a_file(cli, serve, tmp_path):
    (tmp_path / "token").write_text("s3cret\n")
    send = f"send --predictions p --url {serve({'server': {'token_file': 'token'}}).url}"
    refused = cli(send, {"p": "id,score\na,1\n"})
    assert (refused.status, "pass --token-file" in refused.err) == (1, True)
    assert cli(f"{send} --token-file token").status == 0


@pytest.mark.parametrize(
    ("options", "status", "remedy"),
    [
        ("", 2, "--predictions, --labels or both"),
        ("--labels l --url ftp://127.0.0.1", 2, "http://HOST:PORT"),
        ("--labels l --url 127.0.0.1:{port}", 1, "cannot reach a monitor"),
        ("--labels l --url 127.0.0.1:{port} --token-file none", 2, "--token-file none"),
        ("--labels l --url https://127.0.0.1:{port} --ca-file none", 2, "cannot load none"),
    ],
)
def test_mistakes_get_a_remedy(cli, options, status, remedy):
    result = cli("send " + options.format(port=free_port()))
    assert (result.status, remedy in result.err) == (status, True)


def test_standard_input_is_sent_with_a_progress_bar_on_a_terminal(serve):
    served = serve()
    impatient = (
        "import monitor.commands.progress as p; p._QUIET_SECONDS = 0; import monitor.__main__"
    )
    screen, terminal = pty.openpty()
    subprocess.run(
        [COMMAND[0], "-c", impatient, "send", "--predictions", "-", "--url", served.url],
        input=json.dumps(labelled(TEXTBOOK)).encode(),
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    assert b"Sending standard input" in os.read(screen, 10_000)
    assert served.scrape().cells(**AT) == TEXTBOOK
