"""Windows and macOS, stood in for by a Python from which what they lack is taken away."""

import json
import subprocess
import sys
import tomllib

import pandas as pd
import pytest
from packaging.requirements import Requirement

from tests.support.outside import PROJECT
from tests.support.rows import cells

_NOT_ON_MACOS = "os.sched_getaffinity os.fdatasync os.posix_fadvise os.posix_fallocate os.pipe2"
LACKING = {
    "darwin": ("", _NOT_ON_MACOS),
    "win32": (
        "fcntl resource uvloop termios pwd grp",
        f"{_NOT_ON_MACOS} os.fork os.register_at_fork os.pread os.pwrite os.set_blocking os.getuid "
        "signal.SIGHUP signal.SIGKILL signal.pthread_sigmask signal.pthread_kill socket.AF_UNIX",
    ),
}
# Libraries are loaded first, since they choose their own code by the real system.
PRELUDE = """
import ctypes, multiprocessing.util, os, signal, socket, ssl, sys, tempfile, zoneinfo
import duckdb, numpy.random, rich.console
modules, names = {lacking!r}
for module in modules.split():
    sys.modules[module] = None
for name in names.split():
    owner, attribute = name.split(".")
    delattr(sys.modules[owner], attribute)
sys.platform = {system!r}
ctypes.CDLL = None
def refuse(event, _):
    assert event != "os.fork"
sys.addaudithook(refuse)
"""
COMMAND = "from monitor.cli import main; sys.exit(main(sys.argv[1:]))"


@pytest.fixture(params=LACKING)
def elsewhere(request, tmp_path):
    def run(script, *arguments, status=0):
        prelude = PRELUDE.format(lacking=LACKING[request.param], system=request.param)
        command = [sys.executable, "-c", prelude + script, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_report_and_evaluate_read_each_format(elsewhere, tmp_path):
    def part(name):
        return pd.DataFrame({"id": [f"{name}{n}" for n in range(40)], "score": [0.9, 0.1] * 20})

    (folder := tmp_path / "scored").mkdir()
    part("a").assign(note="x" * 200_000).to_csv(folder / "large.csv", lineterminator="\r\n")
    part("b").to_parquet(folder / "part[1]*.parquet")
    part("c").to_parquet(folder / "part1.parquet")
    part("d").to_excel(folder / "sheet.xlsx")
    part("e").to_json(folder / "lines.jsonl.gz", orient="records", lines=True)
    labels = pd.concat(map(part, "abcde"))[["id"]].assign(label=1)
    labels.to_parquet(tmp_path / "labels.parquet")
    subprocess.run(["gzip", tmp_path / "labels.parquet"], check=True)

    options = "report --predictions scored --labels labels.parquet.gz --json --html page.html"
    report = json.loads(elsewhere(COMMAND, *options.split()).stdout)
    assert report["models"]["default"]["confusion"] == cells(tp=100, fn=100)
    script = "import json, monitor; print(json.dumps(monitor.evaluate(*sys.argv[1:]).to_dict()))"
    assert json.loads(elsewhere(script, "scored", "labels.parquet.gz").stdout) == report


def test_the_client_delivers_by_the_time_its_process_ends(elsewhere, serve):
    served = serve()
    script = (
        "from monitor.client import Client\n"
        "client = Client(sys.argv[1], model='spam')\n"
        "client.predict('m1', 0.9)\n"
        "client.label('m1', 1)\n"
    )
    assert elsewhere(script, served.url).stderr == ""
    assert served.get("/v1/report")["models"]["spam"]["confusion"] == cells(tp=1)


@pytest.mark.parametrize("elsewhere", ["win32"], indirect=True)
@pytest.mark.parametrize("command", ["serve", "demo"])
def test_windows_is_told_that_the_server_needs_linux(elsewhere, command):
    assert "does not run on Windows" in elsewhere(COMMAND, command, status=2).stderr


def test_windows_is_not_asked_to_install_uvloop():
    listed = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    (uvloop,) = (each for each in map(Requirement, listed) if each.name == "uvloop")
    assert [uvloop.marker.evaluate({"sys_platform": each}) for each in ("win32", "linux")] == [
        False,
        True,
    ]
