"""Imports, forks and exits, each in an interpreter of its own."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from tests.support.outside import PROJECT

ONLY_BY_FLUSH = "from monitor.client import sender; sender._PAUSE_SECONDS = 3600"


@pytest.fixture
def python(tmp_path):
    def run(url, code, exit_timeout=60, status=0, first=""):
        start = f"{first}\nfrom monitor.client import Client\n"
        start += f"client = Client({url!r}, {exit_timeout=})\n"
        script = tmp_path / "script.py"
        script.write_text(start + textwrap.dedent(code))
        env = {**os.environ, "PYTHONPATH": str(PROJECT)}
        done = subprocess.run(
            [sys.executable, script], env=env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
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


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_flush_when_their_pool_terminates_them(python, fake, method):
    code = f"""
        import multiprocessing

        def work(number):
            client.predict(number, 0.5)

        if __name__ == "__main__":
            work(9)
            with multiprocessing.get_context({method!r}).Pool(3) as pool:
                pool.map(work, range(9))
    """
    python(fake.url, code, first=ONLY_BY_FLUSH)
    assert sorted(fake.column("id")) == list("0123456789")


def test_a_child_that_is_terminated_as_it_is_forked_still_ends(python, fake):
    code = """
        import multiprocessing, time
        client.predict("parent", 0.5)
        for _ in range(50):
            child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[30])
            child.start()
            child.terminate()
            child.join()
            assert child.exitcode == -15
    """
    python(fake.url, code, first=ONLY_BY_FLUSH)
    assert fake.column("id") == ["parent"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_ends_though_the_signal_does_not_wake_its_main_thread(python, fake, method):
    code = f"""
        import multiprocessing, signal, threading, time

        def work():
            client.predict("a", 0.5)
            threading.Timer(0.2, signal.raise_signal, [signal.SIGTERM]).start()
            time.sleep(3600)

        if __name__ == "__main__":
            child = multiprocessing.get_context({method!r}).Process(target=work)
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == -signal.SIGTERM
    """
    python(fake.url, code, first=ONLY_BY_FLUSH)
    assert fake.column("id") == ["a"]


def test_sigterm_to_a_child_of_a_worker_leaves_the_worker_running(python, fake):
    code = """
        import multiprocessing, os, signal, time

        def work():
            if not os.fork():
                signal.raise_signal(signal.SIGTERM)
            assert os.wait()[1] == signal.SIGTERM
            time.sleep(0.5)
            client.predict("a", 0.5)

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
        assert child.exitcode == 0
    """
    python(fake.url, code)
    assert fake.column("id") == ["a"]


TERMINATED = """
    import signal
    client.predict("a", 0.5)
    signal.raise_signal(signal.SIGTERM)
    print("went on")
"""


def test_sigterm_flushes_and_then_ends_the_process(python, fake):
    done = python(fake.url, TERMINATED, status=-signal.SIGTERM, first=ONLY_BY_FLUSH)
    assert (fake.column("id"), done.stdout) == (["a"], "")


def test_sigterm_gives_up_on_a_monitor_that_hangs(python, silent_url):
    done = python(silent_url, TERMINATED, exit_timeout=0.1, status=-signal.SIGTERM)
    assert "rows left unsent when the client closed: 1" in done.stderr


def test_sigterm_at_any_line_of_a_flush_loses_nothing(python, fake):
    code = """
        import itertools, os, signal, sys

        def flush_until(line):
            lines = itertools.count()

            def trace(*_):
                if next(lines) == line:
                    signal.raise_signal(signal.SIGTERM)
                return trace

            client.predict(line, 0.5)
            sys.settrace(trace)
            client.flush(60)
            os._exit(0)

        for line in itertools.count():
            if not os.fork():
                flush_until(line)
            if os.wait()[1] != signal.SIGTERM:
                break
        print(line)
    """
    done = python(fake.url, code, exit_timeout=10, first=ONLY_BY_FLUSH)
    assert int(done.stdout) > 10 and not done.stderr
    assert fake.column("id") == [str(line) for line in range(int(done.stdout) + 1)]


@pytest.mark.parametrize(
    "first",
    [
        "import signal; signal.signal(signal.SIGTERM, lambda *_: None)",
        "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)",
        "import faulthandler, os; faulthandler.register(15, open(os.devnull, 'w'))",
    ],
    ids=["in Python", "ignored", "in C"],
)
def test_an_earlier_handler_stays(python, fake, first):
    assert python(fake.url, TERMINATED, first=first).stdout == "went on\n"
    assert fake.column("id") == ["a"]


def test_a_later_handler_that_calls_the_one_before_it_decides_what_happens(python, fake):
    code = """
        import signal
        before = signal.signal(signal.SIGTERM, lambda *args: callable(before) and before(*args))
        signal.raise_signal(signal.SIGTERM)
        client.predict("a", 0.5)
    """
    python(fake.url, code)
    assert fake.column("id") == ["a"]


def test_no_handler_is_set_off_the_main_thread_or_without_time_to_flush(python, fake):
    code = f"""
        import signal
        from concurrent.futures import ThreadPoolExecutor
        ThreadPoolExecutor().submit(Client, {fake.url!r}).result()
        print(signal.getsignal(signal.SIGTERM).name)
    """
    assert python(fake.url, code, exit_timeout=0).stdout == "SIG_DFL\n"
