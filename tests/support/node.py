"""Schemas that are published on npm. They are looked for beside the `typescript` package."""

import subprocess
from pathlib import Path

import pytest

from tests.support.outside import program


def link_package(folder, name):
    """Lets scripts in `folder` import the package."""
    modules = Path(program("tsc")).resolve().parents[2]
    if not (modules / name).exists():
        pytest.skip(f"the npm package {name} is not installed beside typescript")
    (folder / "node_modules").symlink_to(modules)


def complaints(folder, tool, *args):
    """What the tool says if it fails, or nothing."""
    result = subprocess.run([program(tool), *args], cwd=folder, capture_output=True, text=True)
    return f"{result.returncode}: {result.stdout}{result.stderr}" if result.returncode else ""
