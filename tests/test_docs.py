"""The README's examples run as written, and the manual's links lead somewhere."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from tests.support.outside import PROJECT, program
from tests.support.served import eventually, request

README = (PROJECT / "README.md").read_text()
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)


def run_examples(blocks, folder):
    """What each printed. A block of text is what the one before it must have printed."""
    printed = []
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, text in blocks:
        if language == "text":
            assert printed[-1] == text
            continue
        command = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}[language]
        printed.append(
            subprocess.check_output([*command, text], cwd=folder, env=environment, text=True)
        )
    return printed


def test_the_examples_run_and_print_what_the_readme_shows(serve, tmp_path):
    program("curl")
    served = serve()
    # tests/install covers the commands that come before this heading.
    text = README.partition("## Monitor a")[2].replace("127.0.0.1:19464", served.address)
    blocks = examples(text)
    assert blocks.pop(0) == ("sh", "threshold-monitor serve &\n")
    printed = run_examples([each for each in blocks if each[0] != "yaml"], tmp_path)
    assert served.get("/v1/report")["models"]["spam"]["recall"] == 1
    assert any("TP 1" in each for each in printed)
    assert all(
        (tmp_path / name).stat().st_size for name in ("rules.yaml", "dashboard.json", "report.html")
    )


def test_the_readmes_query_brings_labels(serve, tmp_path):
    (settings,) = (text for language, text in examples(README) if language == "yaml")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript(
            "create table outcomes (id, label, updated_at default current_timestamp);"
            "insert into outcomes (id, label) values ('a1', 1);"
        )
    served = serve(yaml.safe_load(settings))
    request(f"{served.url}/v1/predictions", b'{"id": "a1", "score": 0.9}')
    assert eventually(lambda: served.get("/v1/report")["models"]["default"]["recall"]) == 1


def test_the_python_example_prints_what_its_page_shows(tmp_path):
    assert run_examples(examples((PROJECT / "docs/python.md").read_text()), tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in README] == []
