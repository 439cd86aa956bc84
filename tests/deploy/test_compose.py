import json
import subprocess
from pathlib import Path

import pytest

from tests.support.outside import PROJECT, program

DEPLOY = PROJECT / "deploy"


@pytest.fixture(scope="module")
def services():
    command = [program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format=json"]
    return json.loads(subprocess.check_output(command))["services"]


def test_every_port_is_published_on_loopback_only(services):
    hosts = {name: {port["host_ip"] for port in each["ports"]} for name, each in services.items()}
    assert hosts == {
        name: {"127.0.0.1"} for name in ("demo", "prometheus", "alertmanager", "grafana")
    }


def test_every_file_that_it_mounts_or_builds_from_exists(services):
    build = services["demo"]["build"]
    files = [
        Path(mount["source"]) for each in services.values() for mount in each.get("volumes", ())
    ]
    files.append(Path(build["context"], build["dockerfile"]))
    assert [file for file in files if not file.is_file()] == []


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("promtool", ["check", "config", "prometheus.yaml"]),
        ("amtool", ["check-config", "alertmanager.yaml"]),
    ],
)
def test_the_configurations_pass_their_own_tools(tool, args):
    result = subprocess.run([program(tool), *args], cwd=DEPLOY / "prometheus", capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
