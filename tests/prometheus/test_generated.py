import subprocess
import sys
from pathlib import Path

from tests.support.outside import PROJECT, program

FOLDERS = ("docs", "deploy/grafana", "deploy/prometheus", "deploy/kubernetes/monitoring")


def test_the_committed_files_are_what_make_generated_writes(tmp_path):
    for folder in FOLDERS:
        (tmp_path / folder).mkdir(parents=True)
    this_python = [f"BIN={Path(sys.executable).parent}", "--assume-old=.venv/.dev"]
    command = [program("make"), "--silent", "generated", f"OUT={tmp_path}", *this_python]
    subprocess.run(command, cwd=PROJECT, check=True)
    written = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*.*")}
    assert len(written) == len(FOLDERS)
    stale = [str(path) for path, text in written.items() if (PROJECT / path).read_text() != text]
    assert not stale, "run `make generated`"
