"""Brings an older data directory up to the current format, one version at a time.

Each step is one transaction that ends by setting the version. It may also write column files that
the older version does not list, but changes no other. So after a crash at any point, the directory
is whole in one version or the next. A step sees plain values, never the running classes.
"""

import sqlite3
from pathlib import Path

from monitor.config import Config
from monitor.logs import log
from monitor.storage.migrations import to_2, to_3
from monitor.storage.migrations.records import StoredRecords
from monitor.storage.schema import FORMAT_VERSION

_STEPS = {2: to_2.migrate, 3: to_3.migrate}


def migrate(db: sqlite3.Connection, folder: Path, version: int, config: Config) -> None:
    for target in range(version + 1, FORMAT_VERSION + 1):
        log.info("migrating the data directory", to_version=target)
        with db:
            db.execute("BEGIN")
            _STEPS[target](StoredRecords(db, folder, config))
            db.execute(f"PRAGMA user_version = {target}")
