"""Power is cut by copying a mounted ext4 image, which then holds only what reached the disk."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, chdir, contextmanager, suppress
from itertools import count

import pytest

from tests.storage.fixtures import summary_of, unpack
from tests.support.inprocess import Monitor
from tests.support.outside import program
from tests.support.rows import TEXTBOOK, labelled
from tests.support.served import eventually

# Checkpoints come every few batches, so that cuts fall within them too.
EAGER = "import monitor.engine.engine as e; e._CHECKPOINT_BYTES = 100_000; import monitor.__main__"
# Stops the process as a statement that begins with the given words is about to run.
STOPS_WHILE_OPENING = """
import os, pathlib, signal, sqlite3, sys
from monitor.storage.directory import DataDirectory
connect = sqlite3.connect
def stop():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
def traced(*args, **options):
    db = connect(*args, **options)
    db.set_trace_callback(lambda sql: sql.startswith(sys.argv[2]) and stop())
    return db
sqlite3.connect = traced
opened = DataDirectory(pathlib.Path(sys.argv[1]))
stop()
"""


@contextmanager
def mounted(image):
    folder = image.with_suffix("")
    folder.mkdir()
    # The file system's own commits are put off, so that only a sync writes anything.
    if subprocess.run(["mount", "-o", "loop,commit=600", image, folder]).returncode:
        pytest.skip("this user cannot mount a loop device")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def disk(tmp_path):
    """A mounted disk, and a function that gives what a power cut would leave of it."""
    image, numbers = tmp_path / "disk.img", count()
    subprocess.run([program("mkfs.ext4"), "-q", image, "200M"], check=True, capture_output=True)
    with ExitStack() as mounts:

        def after_a_cut():
            copy = tmp_path / f"cut-{next(numbers)}.img"
            subprocess.run(["cp", "--sparse=always", image, copy], check=True)
            return mounts.enter_context(mounted(copy))

        yield mounts.enter_context(mounted(image)), after_a_cut


def test_what_was_not_synced_is_lost(disk):
    folder, after_a_cut = disk
    (folder / "note").write_text("never synced")
    assert not (after_a_cut() / "note").exists()


def test_every_acknowledged_batch_survives_five_cuts(disk, serve):
    folder, after_a_cut = disk
    served = serve({"data_dir": str(folder / "data")}, launcher=[sys.executable, "-c", EAGER])
    acknowledged = []

    def post():
        with suppress(OSError):
            for number in range(2000):
                acknowledged.append(served.predict(labelled(TEXTBOOK, f"{number}-"))["status"])

    (poster := threading.Thread(target=post)).start()
    for _ in range(5):
        wanted = len(acknowledged) + 7
        eventually(lambda wanted=wanted: len(acknowledged) > wanted)
        served.process.send_signal(signal.SIGSTOP)
        # Returns once every thread has stopped, so no sync is under way during the copy.
        os.waitpid(served.process.pid, os.WUNTRACED)
        batches, restarted = len(acknowledged), serve({"data_dir": str(after_a_cut() / "data")})
        assert restarted.scrape().cells(window="1h", threshold="0.5") in [
            {cell: rows * whole for cell, rows in TEXTBOOK.items()}
            for whole in (batches, batches + 1)
        ]
        restarted.kill()
        served.process.send_signal(signal.SIGCONT)
    served.kill()
    poster.join()
    assert set(acknowledged) == {200}


@pytest.mark.parametrize("before", ["BEGIN", "UPDATE journal", "COMMIT", "it has opened"])
def test_a_cut_within_a_migration_spoils_nothing(disk, tmp_path, before):
    folder, after_a_cut = disk
    expected = unpack("1-killed", tmp_path / "released")
    shutil.copytree(tmp_path / "released", folder / "data")
    subprocess.run(["sync", "--file-system", folder], check=True)
    command = [sys.executable, "-c", STOPS_WHILE_OPENING, folder / "data", before]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as opening:
        assert opening.stdout.readline()
        left = after_a_cut() / "data"
        opening.kill()
    with chdir(left):
        monitor = Monitor(left, now=expected["now"], **expected["settings"])
        assert summary_of(monitor) == expected["summary"]
    monitor.store.close()
