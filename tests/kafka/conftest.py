import os
from contextlib import ExitStack, closing

import pytest

from tests.kafka.cluster import MockCluster, RealCluster
from tests.kafka.replica import Replica


@pytest.fixture
def cluster():
    address = os.environ.get("KAFKA_TEST_BROKERS")
    with closing(RealCluster(address) if address else MockCluster()) as opened:
        yield opened


@pytest.fixture
def stoppable_cluster():
    """Never the real brokers, which a test cannot stop."""
    with closing(MockCluster()) as opened:
        yield opened


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    """Most of an in-process test's time would go on waiting for the brokers to be asked again."""
    monkeypatch.setattr("monitor.inputs.kafka.offsets._EVERY_SECONDS", 0.05)
    monkeypatch.setattr("monitor.inputs.kafka.source._GATHERED_SECONDS", 0)
    monkeypatch.setattr("monitor.inputs.kafka.group._POLL_SECONDS", 0.01)


@pytest.fixture
def replica(tmp_path, cluster, stoppable_cluster):
    """Asks for the clusters so that they outlive the replicas."""
    with ExitStack() as running:
        yield lambda config, disk="disk": running.enter_context(
            closing(Replica(tmp_path / disk, config))
        )
