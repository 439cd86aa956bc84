"""CSV with any usual separator."""

import csv
import io
from itertools import islice

from monitor.files.header import ROWS_SEARCHED, Header, header_rank, no_header
from monitor.ingest.raw import RawRows
from monitor.ingest.wanted import Wanted

_SEPARATORS = ",;\t|"


def lines_of(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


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

    def parse(self, text: str, first_line: int, more_to_come: bool) -> tuple[RawRows, str]:
        """The rows in whole lines of text, and the unfinished quoted row, if any, at its end."""
        lines, header = lines_of(text), self.header.cells
        width, blank = len(header), [""] * len(header)
        rows: list[list[str]] = []
        starts: list[int] = []
        unreadable: dict[int, str] = {}
        start = 0
        while start < len(lines):
            offset = start
            reader = csv.reader(
                islice(lines, start, None),
                delimiter=self._separator,
                skipinitialspace=True,
                strict=True,
            )
            try:
                for row in reader:
                    if len(row) != width:
                        if any(map(str.strip, row[width:])):
                            unreadable[len(rows)] = (
                                f"has {len(row)} cells where the header has {width}; put quotes "
                                f"around a value that holds {self._separator!r}"
                            )
                        row = (row + blank)[:width]
                    # Files that were joined end to end repeat their header.
                    if (row != blank and row != header) or len(rows) in unreadable:
                        rows.append(row)
                        starts.append(start)
                    start = offset + reader.line_num
            except csv.Error as error:
                if more_to_come and "end of data" in str(error):
                    break
                unreadable[len(rows)] = f"not valid CSV ({error}); check this line's quotes"
                rows.append(blank)
                starts.append(start)
                start += 1
        raw = RawRows(len(rows), self.header.columns(rows), lambda row: first_line + starts[row])
        raw.unreadable = unreadable
        return raw, "".join(lines[start:])


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
