import json
from types import SimpleNamespace

import pytest

from monitor.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in a folder that holds the given files."""
    monkeypatch.chdir(tmp_path)

    def run(command, files=None):
        for name, content in (files or {}).items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(command.split())
        out, err = capsys.readouterr()
        models = json.loads(out)["models"] if "--json" in command and out else None
        return SimpleNamespace(status=status, out=out, err=err, models=models)

    return run
