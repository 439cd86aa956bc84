"""Imports, forks and exits, each in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

from tests.support.outside import PROJECT


@pytest.fixture
def python(tmp_path):
    def run(url, code, exit_timeout=60):
        start = f"from monitor.client import Client\nclient = Client({url!r}, {exit_timeout=})\n"
        script = tmp_path / "script.py"
        script.write_text(start + textwrap.dedent(code))
        env = {**os.environ, "PYTHONPATH": str(PROJECT)}
        done = subprocess.run(
            [sys.executable, script], env=env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        return done

    return run


def test_neither_numpy_nor_the_server_is_loaded(python, fake):
    code = "import sys; client.predict_many([1], [0.5]); client.flush(); print(*sys.modules)"
    loaded = python(fake.url, code).stdout.split()
    assert not {"numpy", "pandas", "aiohttp", "structlog", "yaml"} & set(loaded)
    assert {name.split(".")[1] for name in loaded if name.startswith("monitor.")} == {"client"}


def test_rows_are_flushed_at_exit_through_a_failure(python, fake):
    fake.answer_once((503, {}, {}))
    assert "unsent" not in python(fake.url, "client.predict('a', 0.5)").stderr
    assert fake.column("id") == ["a", "a"]


def test_exit_gives_up_on_a_monitor_that_hangs(python, silent_url):
    done = python(silent_url, "client.predict('a', 0.5)", exit_timeout=0.1)
    assert "rows left unsent when the client closed: 1" in done.stderr


def test_rows_from_before_a_fork_are_sent_once(python, fake):
    code = """
        import os, sys
        client.predict(score=0.5, label=1, who="parent")
        for _ in range(3):
            if not os.fork():
                client.predict(score=0.5, label=1, who="child")
                sys.exit()
        client.predict(score=0.5, label=1, who="parent")
        assert not any(os.wait()[1] for _ in range(3))
    """
    python(fake.url, code)
    assert sorted(fake.column("who")) == ["child"] * 3 + ["parent"] * 2
    assert len(set(fake.column("id"))) == 5


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_workers_flush_when_they_end(python, fake, method):
    code = f"""
        import multiprocessing

        def work(number):
            client.predict(number, 0.5)

        if __name__ == "__main__":
            work(9)
            pool = multiprocessing.get_context({method!r}).Pool(2)
            pool.map(work, range(9))
            pool.close()
            pool.join()
    """
    python(fake.url, code)
    assert sorted(fake.column("id")) == list("0123456789")
