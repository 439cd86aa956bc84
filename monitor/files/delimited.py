"""CSV with any usual separator."""

import csv
import io
import re
from itertools import islice

from monitor.errors import InputError
from monitor.files.header import ROWS_SEARCHED, Header, header_rank, no_header
from monitor.ingest.raw import RawRows
from monitor.ingest.wanted import Wanted

_SEPARATORS = ",;\t|"
_SPACE_AFTER_QUOTE = re.compile(r'" +([,;\t|]|$)')
# After a stray quote, reading starts over at the next line. This bounds how often.
_MOST_REREADINGS = 20

# An ignored cell may hold a whole email. The limit is also how far a stray quote can reach.
csv.field_size_limit(1 << 20)


def _lines_of(text: str) -> list[str]:
    mark = "\n" if "\n" in text else "\r"
    lines = text.removesuffix(mark).split(mark) if text else []
    # Only within quotes does a line's break matter.
    return [line + mark for line in lines] if '"' in text else lines


class Delimited:
    def __init__(self, head: str, wanted: Wanted) -> None:
        """The header is the row, under any separator, that names the most wanted fields."""
        lines = list(islice(io.StringIO(head, newline=""), ROWS_SEARCHED))
        readings = [
            (number, separator, _cells(line, separator))
            for number, line in enumerate(lines, 1)
            for separator in _SEPARATORS
        ]
        ranked = [each for each in readings if header_rank(each[2], wanted)]
        if not ranked:
            raise no_header([cells for _, _, cells in readings], wanted)
        number, self._separator, cells = max(ranked, key=lambda each: header_rank(each[2], wanted))
        self.header = Header(cells, wanted)
        self.preamble = "".join(lines[:number])
        self.first_line = number + 1

    def is_whole_row(self, line: str) -> bool:
        return len(_cells(line, self._separator)) >= len(self.header.cells)

    def parse(self, text: str, first_line: int, more_to_come: bool) -> tuple[RawRows, int, str]:
        """The rows in whole lines of text, the lines they took, and any unfinished quoted row."""
        lines = _lines_of(text)
        header, rows, unreadable = self.header.cells, list[list[str]](), dict[int, str]()
        width, blank = len(header), [""] * len(header)
        # The line that each row starts on, and then the first line that is in no row yet.
        starts, reread = [0], 0
        while (offset := starts[-1]) < len(lines):
            reader = csv.reader(
                map(lines.__getitem__, range(offset, len(lines))) if offset else lines,
                delimiter=self._separator,
                skipinitialspace=True,
                strict=True,
            )
            try:
                for row in reader:
                    rows.append(row)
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
                    unreadable[len(rows)] = f"not valid CSV ({error}); check this line's quotes"
                rows.append(row if len(row) == width else blank)
                starts.append(start + 1)
        for number in [n for n, row in enumerate(rows) if len(row) != width]:
            if any(map(str.strip, rows[number][width:])):
                unreadable[number] = (
                    f"has {len(rows[number])} cells where the header has {width}; put quotes "
                    f"around a value that holds {self._separator!r}"
                )
            rows[number] = (rows[number] + blank)[:width]
        raw = RawRows(
            len(rows), self.header.columns(rows), lambda row: first_line + starts[row], unreadable
        )
        # Files that were joined end to end repeat their header.
        if blank in rows or header in rows:
            raw = raw.take(
                [n for n, row in enumerate(rows) if row not in (blank, header) or n in unreadable]
            )
        return raw, starts[-1], "".join(lines[starts[-1] :])

    def _padded_cells(self, line: str) -> list[str]:
        """The cells of a line that has spaces after its closing quotes. Otherwise no cells."""
        is_padded = line.count('"') % 2 == 0 and _SPACE_AFTER_QUOTE.search(line.rstrip("\r\n"))
        return _cells(line, self._separator) if is_padded else []


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
