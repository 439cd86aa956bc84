"""Data that any release has stored must open whole in every later one."""

import json
import tarfile

import pytest

from monitor.state.directory import FORMAT_VERSION
from tests.state.write_fixture import FIXTURES, SETTINGS, summary
from tests.support.inprocess import Monitor


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_directory_opens_and_goes_on(version, tmp_path):
    with tarfile.open(FIXTURES / f"{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())
    monitor = Monitor(tmp_path, now=expected["now"], **SETTINGS)
    assert summary(monitor) == expected["summary"]

    monitor.predict({"id": "early", "model": "spam", "score": 0.1})
    monitor.label({"id": "waiting", "label": 1})
    fates = [monitor.shards.find(id)[0]["fate"] for id in ("early", "waiting", "23-tp0")]
    assert fates == ["fn", "tp", "fp"]
