"""The committed project, installed outside the checkout as a user would."""

import json
import subprocess
import sys

import pytest
import yaml

from tests.support.outside import PROJECT
from tests.support.rows import TEXTBOOK, json_lines, labelled
from tests.support.served import request


@pytest.fixture(scope="module", params=["a wheel", "a git URL"])
def environment(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    pip, source = [folder / "env/bin/pip", "-q"], f"git+{PROJECT.as_uri()}"
    if request.param == "a wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, source], check=True)
        (source,) = folder.glob("*.whl")
    subprocess.run([*pip, "install", "-c", PROJECT / "constraints.txt", source], check=True)
    return folder / "env"


def test_the_commands_work(environment, serve, tmp_path):
    command = [environment / "bin/threshold-monitor"]

    def output(*args):
        return subprocess.check_output([*command, *args], cwd=tmp_path, text=True)

    demo = serve(command="demo", launcher=command)
    assert demo.get("/v1/report")["models"]["spam"]["recall"] > 0.5
    assert b"<script" in request(demo.url + "/").data
    served = serve(launcher=command)
    served.predict(labelled(TEXTBOOK))
    assert served.scrape().cells(window="1h", threshold="0.5") == TEXTBOOK
    (tmp_path / "p.jsonl").write_bytes(json_lines(labelled(TEXTBOOK)))
    assert "0.5135" in output("report", "--predictions", "p.jsonl", "--html", "report.html")
    assert "<script" in (tmp_path / "report.html").read_text()
    assert yaml.safe_load(output("rules"))["groups"]
    assert json.loads(output("dashboard"))["panels"]


def test_it_takes_under_250_mb_with_its_libraries_and_pip(environment):
    files = (path for path in environment.rglob("*") if path.is_file() and not path.is_symlink())
    assert sum(path.stat().st_size for path in files) < 250e6
