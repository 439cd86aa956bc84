"""A CSV's last line without its break, in a file that was never seen to grow."""

import pytest

from tests.support.rows import cells

TEN_MINUTES = 600


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("label,score\n1,0", ".93\n"),
        ("label,score\n1,", "0.93\n"),
        ('label,score\n1,"0', '.93"\n'),
        ("score,label\n0.93,", "1\n"),
        ("score,label\n0.93,ye", "s\n"),
        ("score,label,model\n0.93,1,def", "ault\n"),
        ("score,label,note\n0.93,1,unr", "ead\n"),
        ("score,label,note\n0.93,1,", '"unread"\r\n'),
        ('score,label,note\n0.93,1,"open', ' quote"\n'),
        ('score,label,note\n0.93,1,"two\n', 'lines"\n'),
        ('score,label,note\n0.93,1,"two\n0.1,0,li', 'nes"\n'),
    ],
)
def test_a_stall_within_the_last_cell_changes_nothing(follow, before, after, encoding):
    files, whole = follow(), (before + after).encode(encoding)
    cut = len(before.encode(encoding))
    files.write("app.log", whole[:cut])
    files.catch_up(6)
    files.restart()
    files.append("app.log", whole[cut:])
    assert (files.confusion(), files.rejected()) == (cells(tp=1), 0)


@pytest.mark.parametrize(
    "text",
    [
        "score,label,note\n0.93,1,unread",
        'score,label,note\n0.93,1,"two\nlines"',
        'label,score\n1,"0.93"',
        "label,score\n1,0.93,",
        "label,score\r1,0.93\r",
        "score,label\n0.93, Yes",
        "score,label\n0.93,1.0",
    ],
)
def test_a_last_cell_that_cannot_matter_or_go_on_is_read_after_five_seconds(follow, text):
    files = follow()
    files.write("app.log", text)
    assert files.confusion(seconds=4) == cells()
    assert files.confusion(seconds=2) == cells(tp=1)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("label,score\n1,0.93", {}),
        ('score,label,id\n0.93,1,5"', {}),
        ("score,label\n0.93,1", {"negative": [10]}),
        ("score,label\n0.93,no", {"positive": ["no"], "negative": ["yes"]}),
    ],
    ids=["a number", "a quote that closes nothing", "the start of 10", "the start of none"],
)
def test_any_other_last_cell_is_read_after_ten_minutes(follow, text, labels):
    files = follow(labels={"delay": "0s"} | labels)
    files.write("app.log", text)
    assert files.confusion() == cells()
    assert files.confusion(seconds=TEN_MINUTES - 10) == cells()
    assert files.confusion() == cells(tp=1)


@pytest.mark.parametrize(("label", "read"), [("cat", 0), ("cattle", 1)])
def test_a_class_waits_if_another_begins_with_it(follow, label, read):
    files = follow({"labels": "l.csv"}, classes=["cat", "cattle"])
    files.write("l.csv", f"id,label\na,{label}")
    files.catch_up(6)
    assert bool(files.monitor.find("a")) == read


def test_a_whole_row_that_is_appended_to_a_line_without_its_break_is_read(follow):
    files = follow()
    files.write("app.log", "score,label,note\n0.9,1,a")
    files.catch_up(6)
    files.append("app.log", "0.1,1,b\n")
    assert files.confusion() == cells(tp=1, fn=1)
