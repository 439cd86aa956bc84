"""Reads CSV or JSON text in blocks of whole lines, from any position that it has reported."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from monitor.errors import InputError, TooLargeError
from monitor.inputs.decode.json_rows import parse_or_error
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.files.delimited import Delimited, IsWholeValue
from monitor.inputs.files.json_lines import ConvertLine, JsonLines
from monitor.inputs.files.position import Position, read_at, size_of

LONGEST_LINE = 16 << 20
LARGEST_JSON_ARRAY = 256 << 20
_ARRAY_TOO_LARGE = "the JSON has too many bytes, rows or values to read at once; write JSON Lines"
# Larger blocks mean fewer commits, but CSV holds every one of its cells in memory.
_CSV_BLOCK = 3 << 18
_JSON_BLOCK = 7 << 18
_HEAD = 1 << 18
_USUAL_LINE = 1 << 12
_LONG_LINE = 1 << 16
_BYTE_ORDER = {"utf-16": codecs.BOM_UTF16_LE, "utf-32": codecs.BOM_UTF32_LE}


def starts_document(text: str) -> bool:
    """A JSON array, or an object over several lines, which cannot be read a line at a time."""
    return bool(re.match(r"\ufeff?\s*(\[\s*[{\]]|\{\s*\n)", text))


class TextTable:
    def __init__(
        self, file: IO[bytes], selection: FieldSelection, convert: ConvertLine | None, forced: bool
    ) -> None:
        self._file, self._size = file, size_of(file)
        head = read_at(file, 0, _HEAD)
        encoding = json.detect_encoding(head).removesuffix("-sig")
        if encoding in _BYTE_ORDER:
            # Later blocks have no mark to tell their byte order.
            encoding += "-le" if head.startswith(_BYTE_ORDER[encoding]) else "-be"
        self._encoding = encoding
        self._errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
        text = head.decode(encoding, "replace" if encoding != "utf-8" else self._errors)
        mark = "\ufeff" * text.startswith("\ufeff")
        text = text.removeprefix(mark)
        self._is_document = starts_document(text)
        is_json = (
            self._is_document
            or not text.strip()
            or re.search(r'^\s*\{\s*"', text[:4096], re.MULTILINE)
        )
        self._csv = None if is_json else Delimited(text, selection)
        self.is_json = not self._csv
        self._json = JsonLines("" if self._csv else text, selection, convert, forced)
        self.names = self._csv.header.names if self._csv else self._json.names
        self._block = (_CSV_BLOCK if self._csv else _JSON_BLOCK) // selection.events_per_row
        skipped = mark + (self._csv.preamble if self._csv else "")
        self.start = Position(len(self._encode(skipped)), self._csv.first_line if self._csv else 1)

    def seems_whole(self, left_alone: bool) -> bool:
        """Whether the last line can be read without its break. JSON shows that by itself."""
        for length in (_USUAL_LINE, LONGEST_LINE):
            start = max(self._size - length, 0) // 4 * 4
            text = read_at(self._file, start, self._size - start).decode(self._encoding, "replace")
            if (last := text.rpartition("\n")[2].rpartition("\r")[2]) != text:
                break
        if self._csv:
            return left_alone and (not last or self._csv.is_whole_row(last))
        return isinstance(parse_or_error(last.lstrip("\ufeff")), dict)

    def cut_could_matter(self, offset: int, is_whole_value: IsWholeValue) -> bool:
        offset = max(offset, self.start.offset)
        if not self._csv or self._size - offset > LONGEST_LINE:
            return True
        try:
            rest = self._decode(read_at(self._file, offset, self._size - offset))
        except InputError:
            return True
        return self._csv.cut_could_matter(rest, is_whole_value)

    def read(self, position: Position, finished: bool) -> Iterator[tuple[RawRows, Position]]:
        """Unless the file is `finished`, a last line without its line break is left for later."""
        # Bytes that are appended meanwhile are for the next reading.
        end = self._size
        if self._is_document and end > LARGEST_JSON_ARRAY:
            raise TooLargeError(_ARRAY_TOO_LARGE)
        size = end if self._is_document else self._block
        while position.offset < end:
            block = read_at(self._file, position.offset, min(size, end - position.offset))
            at_end = position.offset + size >= end or len(block) < size
            whole = block if at_end and finished else block[: self._last_break(block)]
            more_to_come = not (at_end and finished) and size < LONGEST_LINE
            raw, used, lines = self._parse(whole, position, more_to_come)
            if not used and len(block) >= LONGEST_LINE:
                problem = {0: f"is longer than {LONGEST_LINE >> 20} MiB; leave out bulky fields"}
                raw = RawRows(1, {}, [position.line].__getitem__, problem)
                used, lines = self._skip_line(position.offset) - position.offset, 1
            if used:
                position = Position(position.offset + used, position.line + lines)
                yield raw, position
            elif at_end:
                return
            size = self._block if used else min(4 * size, LONGEST_LINE)

    def likely_block_starts(self, offset: int) -> list[int]:
        """Where `read` will begin each block from here on, if every line break ends a row."""
        starts = [offset]
        while not self._is_document and (end := starts[-1] + self._block) < self._size:
            tail = starts[-1] + max(self._block - _LONG_LINE, 0) // 4 * 4
            if not (length := self._last_break(read_at(self._file, tail, end - tail))):
                break
            starts.append(tail + length)
        return starts

    def _parse(self, whole: bytes, at: Position, more_to_come: bool) -> tuple[RawRows, int, int]:
        """The rows, and the bytes and lines that they took up."""
        if not self._csv:
            body = (
                whole
                if self._encoding == "utf-8"
                else self._decode(whole).encode(errors="surrogatepass")
            )
            try:
                lines = int(np.count_nonzero(np.frombuffer(body, np.uint8) == ord("\n")))
                return self._json.parse(body, at.line), len(whole), lines
            except TooLargeError:
                raise TooLargeError(_ARRAY_TOO_LARGE) from None
        text = self._decode(whole)
        if self._is_within_line(at.offset):
            text = self._csv.without_end_of_cut_cell(text)
        raw, lines, rest = self._csv.parse(text, at.line, more_to_come)
        return raw, len(whole) - len(self._encode(rest)), lines

    def _is_within_line(self, offset: int) -> bool:
        breaks = self._encode("\n"), self._encode("\r")
        width = len(breaks[0])
        return (
            offset > self.start.offset and read_at(self._file, offset - width, width) not in breaks
        )

    def _last_break(self, block: bytes) -> int:
        """The offset just past the last line break, or 0."""
        for mark in map(self._encode, "\n\r"):
            # A final carriage return may be half of a break.
            end = len(block) - (len(mark) if mark == self._encode("\r") else 0)
            while (found := block.rfind(mark, 0, max(end, 0))) >= 0:
                if found % len(mark) == 0:
                    return found + len(mark)
                end = found + len(mark) - 1
        return 0

    def _skip_line(self, offset: int) -> int:
        mark = self._encode("\n")
        while block := read_at(self._file, offset, min(_JSON_BLOCK, self._size - offset)):
            if (found := block.find(mark)) >= 0:
                return offset + found + len(mark)
            offset += len(block)
        return offset

    def _decode(self, data: bytes) -> str:
        try:
            return data.decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            raise InputError(
                f"is not valid {self._encoding} ({error.reason}); save it as UTF-8"
            ) from None

    def _encode(self, text: str) -> bytes:
        return text.encode(self._encoding, self._errors)
