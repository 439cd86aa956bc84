"""Folders of part files, as Spark and Hive write them, and the columns that paths hold."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from monitor.errors import InputError

# Hidden files, Excel's lock files, downloads under way, and what jobs leave beside their parts.
_NOT_DATA = re.compile(
    r"^[.~]|\.(tmp|part|partial|crdownload|crc|swp)$"
    r"|^_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_.*)$",
    re.IGNORECASE,
)
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_data(name: str) -> bool:
    return not _NOT_DATA.search(name)


def files_in(path: str) -> list[str]:
    """A folder's files at any depth, in order of name. Any other path stands for itself."""
    if not Path(path).is_dir():
        return [path]

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot read it: {error.strerror}")

    found = list[str]()
    for folder, inner, names in os.walk(path, onerror=refuse, followlinks=True):
        if {"_delta_log", ".hoodie"}.intersection(inner):
            raise InputError(
                f"{folder}: is a Delta or Hudi table, whose files also hold rows that were "
                "replaced; export it as plain Parquet"
            )
        inner[:] = filter(is_data, inner)
        found += (str(Path(folder, name)) for name in names if is_data(name))
    if not found:
        raise InputError(f"{path}: the folder holds no files to read")
    return sorted(found)


def path_columns(path: str) -> dict[str, str]:
    """From folders such as model=a."""
    parts = (part.partition("=") for part in Path(path).parent.parts)
    return {
        unquote(name): "" if value == _NO_VALUE else unquote(value)
        for name, equals, value in parts
        if name and equals
    }
