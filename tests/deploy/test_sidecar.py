"""A pod is ready only while its sidecar's container runs, so that container must never exit."""

import os
import shlex
import signal
from contextlib import suppress

import pytest

from tests.deploy.manifests import monitor_pod
from tests.support.rows import TEXTBOOK, labelled
from tests.support.served import COMMAND, Served, eventually, free_port


@pytest.fixture
def sidecar(tmp_path):
    """The container's own command, around a real monitor that notes its process id."""
    _, container, _ = monitor_pod("sidecar")
    script = tmp_path / "threshold-monitor"
    script.write_text(f'#!/bin/sh\necho $$ > pid\nexec {shlex.join(COMMAND)} "$@"\n')
    script.chmod(0o755)
    with Served(
        tmp_path,
        {},
        port=free_port(),
        launcher=container.get("command", [script]),
        env=os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        start_new_session=True,
    ) as served:
        served.crash = lambda: os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        yield served
        with suppress(ProcessLookupError):
            os.killpg(served.process.pid, signal.SIGKILL)


def await_log(sidecar, words, times=1):
    def found():
        assert sidecar.process.poll() is None, "the container exited"
        return sidecar.log_text.count(words) >= times

    eventually(found)


def test_it_outlives_a_crash_and_a_failed_start_and_then_stops_cleanly(sidecar):
    sidecar.predict(labelled(TEXTBOOK))
    sidecar.config_path.write_text("threshold: high")
    sidecar.crash()
    await_log(sidecar, "exited with 137")
    await_log(sidecar, "exited with 2")
    sidecar.config_path.write_text("{}")
    await_log(sidecar, '"ready"', times=2)
    assert sidecar.scrape().cells(window="1h", threshold="0.5") == TEXTBOOK
    assert sidecar.stop() == 0
    assert sidecar.logged("stopped")


def test_it_stops_between_two_starts_and_leaves_no_process(sidecar):
    sidecar.crash()
    await_log(sidecar, "exited with 137")
    assert sidecar.stop() == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(sidecar.process.pid, 0)


def test_nothing_makes_the_kubelet_stop_the_container_or_hold_it_back():
    pod, container, _ = monitor_pod("sidecar")
    assert container["restartPolicy"] == "Always"
    assert [key for key in container if key.endswith("Probe")] == []
    # Past a memory limit, the kernel kills every process in the container.
    assert "limits" not in container["resources"]
    assert all(
        each["configMap"]["optional"] for each in pod["spec"]["volumes"] if "configMap" in each
    )


def test_the_kubelet_passes_the_script_on_as_written():
    script = "".join(monitor_pod("sidecar")[1]["command"])
    assert "$$" not in script
    assert "$(" not in script
