"""Outside servers that run for the length of a test."""

import subprocess
from contextlib import contextmanager

from tests.support.served import eventually, request


@contextmanager
def running(command, log, **popen):
    """Runs in the log's folder."""
    with log.open("w") as file:
        process = subprocess.Popen(command, cwd=log.parent, stdout=file, stderr=file, **popen)
    process.log = log
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def await_ok(process, url, **options):
    def answers():
        assert process.poll() is None, process.log.read_text()
        try:
            return request(url, **options).status == 200
        except OSError:
            return False

    eventually(answers)
