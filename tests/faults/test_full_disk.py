import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.outside import program
from tests.support.rows import TEXTBOOK, json_lines, labelled
from tests.support.served import COMMAND, eventually, request


@pytest.fixture
def on_small_disk(serve, tmp_path):
    """A monitor whose data is on a 16 MB file system that only it has mounted."""
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=16m tmpfs disk && exec "$@"'
    launcher = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*launcher, "true"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this user may not mount a file system in a namespace")
    served = serve({"data_dir": "disk/data"}, launcher=[*launcher, *COMMAND])
    return served, Path(f"/proc/{served.process.pid}/root{tmp_path}/disk")


def test_a_full_disk_refuses_rows_keeps_serving_and_resumes_by_itself(on_small_disk):
    served, disk = on_small_disk
    served.predict(labelled(TEXTBOOK))
    with suppress(OSError):
        (disk / "ballast").write_bytes(bytes(16 << 20))

    def post(number):
        return request(served.url + "/v1/predictions", json_lines(labelled(TEXTBOOK, number)))

    taken = next(number for number in range(1, 200) if post(number).status != 200)
    refusal = post(taken)
    assert (refusal.status, refusal.headers["Retry-After"]) == (503, "2")
    # A reload makes a checkpoint due, which cannot be written either.
    served.reload({"data_dir": "disk/data", "thresholds": [0.3]})
    assert served.scrape().cells(window="1h", threshold="0.3")["tp"] == 95 * taken

    (disk / "ballast").unlink()
    eventually(lambda: post(taken).status == 200)
    assert served.scrape().cells(window="1h", threshold="0.5") == {
        cell: count * (taken + 1) for cell, count in TEXTBOOK.items()
    }
    assert served.stop() == 0
