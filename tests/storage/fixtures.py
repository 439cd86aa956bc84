"""The data directories that releases have left."""

import json
import tarfile

from monitor.storage.schema import FORMAT_VERSION
from tests.storage.write_fixtures import FIXTURES, summary

VERSIONS = range(1, FORMAT_VERSION + 1)


def unpack(name, folder):
    """Returns what the directory is expected to give."""
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "expected.json").read_text())


def summary_of(monitor):
    return summary(monitor.whole_report("7d"), monitor.misses("spam"), monitor.scrape())
