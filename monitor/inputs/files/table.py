"""Opens a file of any supported kind, going by its contents rather than its name."""

import gzip
import json
import re
import shutil
import sys
import tempfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Protocol

from monitor.errors import InputError, TooLargeError
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.files.json_lines import ConvertLine
from monitor.inputs.files.parquet import PARQUET_MARK, ParquetTable
from monitor.inputs.files.position import Position, read_at
from monitor.inputs.files.sheets import OLD_EXCEL_MARK, ZIP_MARK, SheetTable
from monitor.inputs.files.text import TextTable, starts_document

STANDARD_INPUT = "-"
GZIP_MARK = b"\x1f\x8b"
_COPIED_AT_A_TIME = 1 << 20
_UNPACK, _SAVE_AS = "unpack it, or use gzip", "save it as Parquet, CSV or JSON Lines"
# How each format that is not read begins, its name, and the remedy.
_NOT_READ = (
    (rb"BZh\d1AY", "compressed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "compressed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "compressed with zstd", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"(?s).{257}ustar(?:\0|  \0)", "a tar archive", _UNPACK),
    (rb"ARROW1\0|FEA1|\xff{4}", "an Arrow or Feather file", _SAVE_AS),
    (rb"Obj\x01", "an Avro file", _SAVE_AS),
    (rb"ORC[\0-\x1f]", "an ORC file", _SAVE_AS),
    (rb"\x80[\x02-\x05]", "a Python pickle", _SAVE_AS),
    (rb"\x93NUMPY", "a NumPy array", _SAVE_AS),
    (rb"\x89HDF", "an HDF5 file", _SAVE_AS),
    (rb"SQLite format 3", "an SQLite database", _SAVE_AS),
    (rb"(?:RDX\d\n)?X\n\0\0", "an R data file", _SAVE_AS),
)


class TableFile(Protocol):
    start: Position
    # Of its columns, once it has been read from. None for a serving platform's own layout.
    names: list[str] | None

    def read(self, position: Position, finished: bool) -> Iterator[tuple[RawRows, Position]]:
        """The rows from a position on, in chunks, each with the position that follows it."""


class Frame(ABC):
    """A table in memory, which stands where a file would."""

    name: str

    @abstractmethod
    def open(self, selection: FieldSelection) -> TableFile: ...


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
    with ExitStack() as stack:
        file = (
            sys.stdin.buffer
            if path == STANDARD_INPUT
            else stack.enter_context(Path(path).open("rb"))
        )
        if path == STANDARD_INPUT or not file.seekable():
            file = stack.enter_context(_spooled(file))
        yield stack.enter_context(as_plain(file))


def as_plain(file: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    """A seekable, uncompressed view of the file."""
    if _start_of(file).startswith(GZIP_MARK):
        file.seek(0)
        return _spooled(gzip.GzipFile(fileobj=file, mode="rb"))
    return nullcontext(file)


@contextmanager
def _spooled(source: IO[bytes] | gzip.GzipFile) -> Iterator[IO[bytes]]:
    # In a folder, since Windows lets no other reader open a temporary file by its name.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as own,
        Path(own, "plain").open("w+b") as copy,
    ):
        # The data directory may be on the same disk.
        room = shutil.disk_usage(folder := tempfile.gettempdir()).free // 2
        while block := source.read(_COPIED_AT_A_TIME):
            if (room := room - len(block)) < 0:
                raise TooLargeError(
                    f"a plain copy of it would take over half the free space in {folder}; save "
                    "it as a plain file, or name a larger folder in TMPDIR"
                )
            copy.write(block)
        copy.flush()
        yield copy


def is_appendable(file: IO[bytes]) -> bool:
    start = _start_of(file)
    packed = start.startswith((GZIP_MARK, PARQUET_MARK, ZIP_MARK, OLD_EXCEL_MARK))
    return not packed and not starts_document(start.decode(json.detect_encoding(start), "ignore"))


def open_table(
    file: IO[bytes] | Frame,
    selection: FieldSelection,
    convert: ConvertLine | None = None,
    forced: bool = False,
) -> TableFile:
    """`convert` is for SageMaker's lines, which are recognised unless it is `forced`."""
    if isinstance(file, Frame):
        return file.open(selection)
    start = _start_of(file)
    if start.startswith(PARQUET_MARK):
        return ParquetTable(file, selection)
    if start.startswith((ZIP_MARK, OLD_EXCEL_MARK)):
        return SheetTable(file, selection)
    for mark, name, remedy in _NOT_READ:
        if re.match(mark, start):
            raise InputError(f"is {name}, which is not read; {remedy}")
    if start.startswith(bytes(8)):
        raise InputError(
            "starts with zero bytes, as a truncated log does unless its writer appends; open the "
            "log in append mode (>>)"
        )
    return TextTable(file, selection, convert, forced)


def _start_of(file: IO[bytes]) -> bytes:
    return read_at(file, 0, 512)
