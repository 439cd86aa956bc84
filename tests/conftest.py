import os
from contextlib import ExitStack

import pytest

from monitor.logs import configure_logs
from tests.support.outside import OUTSIDE_DATA
from tests.support.prometheus import Prometheus
from tests.support.served import Served


@pytest.fixture(autouse=True)
def _logs():
    configure_logs()


@pytest.fixture
def serve(tmp_path):
    """Starts real `serve` processes in the test's folder, and stops them afterwards."""
    with ExitStack() as running:
        yield lambda *args, **options: running.enter_context(Served(tmp_path, *args, **options))


@pytest.fixture
def prometheus(tmp_path):
    with ExitStack() as running:
        yield lambda *args, **options: running.enter_context(Prometheus(tmp_path, *args, **options))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if (
        report.skipped
        and os.environ.get("FORBID_SKIPS")
        and OUTSIDE_DATA not in str(report.longrepr)
    ):
        report.outcome, report.longrepr = "failed", f"skipped, which CI forbids: {report.longrepr}"
    return report
