"""CSV with any usual separator."""

import io
import re
from collections.abc import Callable, Iterable
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import TYPE_CHECKING

from monitor.errors import InputError
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.files.header import ROWS_SEARCHED, Header, header_rank, no_header

if TYPE_CHECKING:
    import _csv as csv
else:
    # A copy of the csv module's core. Its limit on a cell would otherwise be the whole process's.
    csv = module_from_spec(_spec := find_spec("_csv"))
    _spec.loader.exec_module(csv)

_SEPARATORS = ",;\t|"
_SPACE_AFTER_QUOTE = re.compile(r'" +([,;\t|]|$)')
# After a stray quote, reading starts over at the next line. This bounds how often.
_MOST_REREADINGS = 20
_FIRST_LINE = re.compile(r"[^\r\n]*(\r\n?|\n)?")

# Given a field's name and a cell, whether no other value of that field begins with the cell.
IsWholeValue = Callable[[str, str], bool]

# An ignored cell may hold a whole email. The limit is also how far a stray quote can reach.
csv.field_size_limit(1 << 20)


def _lines_of(text: str) -> list[str]:
    mark = "\n" if "\n" in text else "\r"
    lines = text.removesuffix(mark).split(mark) if text else []
    # Only within quotes does a line's break matter.
    return [line + mark for line in lines] if '"' in text else lines


class Delimited:
    def __init__(self, head: str, selection: FieldSelection) -> None:
        """The header is the row, under any separator, that names the most wanted fields."""
        lines = list(islice(io.StringIO(head, newline=""), ROWS_SEARCHED))
        readings = [
            (number, separator, _cells(line, separator))
            for number, line in enumerate(lines, 1)
            for separator in _SEPARATORS
        ]
        ranked = [each for each in readings if header_rank(each[2], selection)]
        if not ranked:
            raise no_header([cells for _, _, cells in readings], selection)
        number, self._separator, cells = max(
            ranked, key=lambda each: header_rank(each[2], selection)
        )
        self.header = Header(cells, selection)
        self._blank = [""] * len(cells)
        self.preamble = "".join(lines[:number])
        self.first_line = number + 1

    def is_whole_row(self, line: str) -> bool:
        return len(_cells(line, self._separator)) >= len(self.header.cells)

    def cut_could_matter(self, row: str, is_whole_value: IsWholeValue) -> bool:
        """Whether more text after a file's last row could change what is taken from it."""
        if not (cells := self._last_row(row)):
            return True
        if row.endswith(("\n", "\r")):
            return False
        if len(cells) < len(self.header.cells):
            return True
        # Only after a closing quote is more text an error.
        is_closed = not self._last_row(row + "x")
        names = self._names_at(len(cells) - 1)
        return not (is_closed or all(is_whole_value(name, cells[-1]) for name in names))

    def without_end_of_cut_cell(self, text: str) -> str:
        """For text after a row that was read without its break. An unread cell's end is no row."""
        if self._names_at(len(self.header.cells) - 1):
            return text
        return _FIRST_LINE.sub(lambda line: line[0] if self.is_whole_row(line[0]) else "", text, 1)

    def parse(self, text: str, first_line: int, more_to_come: bool) -> tuple[RawRows, int, str]:
        """The rows in whole lines of text, the lines they took, and any unfinished quoted row."""
        lines, width = _lines_of(text), len(self.header.cells)
        # Row after row in one list, so that each row's own list is freed while it is in cache.
        cells, unreadable = list[str](), dict[int, str]()
        # The line that each row starts on, and then the first line that is in no row yet.
        starts, reread = [0], 0
        while (offset := starts[-1]) < len(lines):
            rest = map(lines.__getitem__, range(offset, len(lines))) if offset else lines
            reader = self._reader(rest)
            try:
                for row in reader:
                    if len(row) != width:
                        if any(map(str.strip, row[width:])):
                            unreadable[len(starts) - 1] = self._too_wide(row)
                        row = (row + self._blank)[:width]
                    cells += row
                    starts.append(offset + reader.line_num)
            except csv.Error as error:
                if more_to_come and "end of data" in str(error):
                    break
                start = starts[-1]
                reread += offset + reader.line_num - start
                if reread > _MOST_REREADINGS * len(lines):
                    raise InputError(
                        f"the quotes do not pair up from line {first_line + start} on; write a "
                        'quote within a cell as "", and put quotes around that cell'
                    ) from None
                if len(row := self._padded_cells(lines[start])) != width:
                    row = self._blank
                    unreadable[len(starts) - 1] = (
                        f"not valid CSV ({error}); check this line's quotes"
                    )
                cells += row
                starts.append(start + 1)
        columns = self.header.columns(cells)
        raw = RawRows(len(starts) - 1, columns, lambda row: first_line + starts[row], unreadable)
        return self._without_fillers(raw, cells), starts[-1], "".join(lines[starts[-1] :])

    def _names_at(self, position: int) -> list[str]:
        return [name for name, at in self.header.positions.items() if at == position]

    def _last_row(self, text: str) -> list[str]:
        """No cells if the quotes do not pair up."""
        try:
            return [[], *self._reader(_lines_of(text))][-1]
        except csv.Error:
            return []

    def _reader(self, lines: Iterable[str]) -> "csv.Reader":
        return csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)

    def _without_fillers(self, raw: RawRows, cells: list[str]) -> RawRows:
        """Drops empty rows, and the header where files that were joined end to end repeat it."""
        header, width = self.header.cells, len(self.header.cells)
        name, position = next(iter(self.header.positions.items()))
        if all(column := raw.columns[name]) and header[position] not in column:
            return raw
        fillers = {
            n
            for n, cell in enumerate(column)
            if cell in ("", header[position])
            and cells[n * width : (n + 1) * width] in (self._blank, header)
            and n not in raw.unreadable
        }
        return raw.take([n for n in range(raw.size) if n not in fillers]) if fillers else raw

    def _too_wide(self, row: list[str]) -> str:
        return (
            f"has {len(row)} cells where the header has {len(self.header.cells)}; put quotes "
            f"around a value that holds {self._separator!r}"
        )

    def _padded_cells(self, line: str) -> list[str]:
        """The cells of a line that has spaces after its closing quotes. Otherwise no cells."""
        is_padded = line.count('"') % 2 == 0 and _SPACE_AFTER_QUOTE.search(line.rstrip("\r\n"))
        return _cells(line, self._separator) if is_padded else []


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
