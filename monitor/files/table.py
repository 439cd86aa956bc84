"""Opens a file of any supported kind, going by its contents rather than its name."""

import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Protocol

from monitor.errors import InputError
from monitor.files.header import Wanted
from monitor.files.text import TextTable
from monitor.ingest.raw import RawRows

STANDARD_INPUT = "-"
GZIP_MARK = b"\x1f\x8b"


class Table(Protocol):
    def chunks(self) -> Iterator[RawRows]: ...


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong while reading it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is damaged or cut short ({error})") from None
    except OSError as error:
        raise InputError(f"{name}: cannot read it: {error.strerror}") from None


@contextmanager
def open_plain(path: str) -> Iterator[IO[bytes]]:
    """A seekable, uncompressed view of the file. Pipes and gzip go through a temporary file."""
    with ExitStack() as stack:

        def spooled(source: IO[bytes] | gzip.GzipFile) -> IO[bytes]:
            copy = stack.enter_context(tempfile.NamedTemporaryFile())
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            return copy

        if path == STANDARD_INPUT:
            file = spooled(sys.stdin.buffer)
        else:
            file = stack.enter_context(Path(path).open("rb"))
            file = file if file.seekable() else spooled(file)
        is_gzip = file.read(2) == GZIP_MARK
        file.seek(0)
        yield spooled(gzip.GzipFile(fileobj=file, mode="rb")) if is_gzip else file


def open_table(file: IO[bytes], wanted: Wanted) -> Table:
    return TextTable(file, wanted)
