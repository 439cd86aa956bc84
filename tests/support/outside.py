"""Programs and data from outside the project. A test that needs a missing one is skipped."""

import csv
import gzip
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SHARED = PROJECT.parent / "shared"
# The one reason for a skip that CI allows.
OUTSIDE_DATA = "the public data set"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def public_file(name):
    path = SHARED / "data" / name
    return path if path.exists() else pytest.skip(f"{OUTSIDE_DATA} {name} is absent")


def public_rows(name):
    with (gzip.open if name.endswith(".gz") else open)(public_file(name), "rt") as file:
        return list(csv.DictReader(file))
