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

Row = list[str]

# An ignored cell may hold a whole email. The limit is also how far a stray quote can reach.
csv.field_size_limit(1 << 20)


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
        self._blank = [""] * len(cells)
        self.preamble = "".join(lines[:number])
        self.first_line = number + 1

    def is_whole_row(self, line: str) -> bool:
        return len(_cells(line, self._separator)) >= len(self.header.cells)

    def parse(self, text: str, first_line: int, more_to_come: bool) -> tuple[RawRows, int, str]:
        """The rows in whole lines of text, the lines they took, and any unfinished quoted row."""
        mark = "\n" if "\n" in text else "\r"
        lines = text.removesuffix(mark).split(mark) if text else []
        if '"' in text:
            # Only within quotes does a line's break matter.
            lines = [line + mark for line in lines]
        rows, heights, unreadable = self._read(lines, mark, first_line, more_to_come)
        self._even_out(rows, unreadable)
        columns = self.header.columns(rows)
        raw = RawRows(len(rows), columns, lambda row: first_line + sum(heights[:row]), unreadable)
        # Files that were joined end to end repeat their header. One column is quicker to search.
        name, position = next(iter(self.header.positions.items()))
        if not all(columns[name]) or self.header.cells[position] in columns[name]:
            idle = (self._blank, self.header.cells)
            kept = [n for n, row in enumerate(rows) if row not in idle or n in unreadable]
            raw = raw.take(kept) if len(kept) < len(rows) else raw
        taken = sum(heights)
        return raw, taken, "".join(lines[taken:])

    def _read(
        self, lines: list[str], mark: str, first_line: int, more_to_come: bool
    ) -> tuple[list[Row], list[int], dict[int, str]]:
        """The rows, how many lines each one took, and why some could not be read."""
        rows, heights, unreadable = list[Row](), list[int](), dict[int, str]()
        done = reread = 0
        while done < len(lines):
            rest = map(lines.__getitem__, range(done, len(lines))) if done else lines
            reader = csv.reader(rest, delimiter=self._separator, skipinitialspace=True, strict=True)
            failure, began = None, done
            try:
                rows.extend(reader)
            except csv.Error as error:
                failure = str(error)
            new = rows[len(heights) :]
            if reader.line_num == len(new):
                heights += [1] * len(new)
            else:
                heights += ["".join(row).count(mark) + 1 for row in new]
            done += sum(heights[len(heights) - len(new) :])
            if not failure or (more_to_come and "end of data" in failure):
                break
            reread += began + reader.line_num - done
            if reread > _MOST_REREADINGS * len(lines):
                raise InputError(
                    f"the quotes do not pair up from line {first_line + done} on; write a "
                    'quote within a cell as "", and put quotes around that cell'
                )
            if len(row := self._padded_cells(lines[done])) != len(self._blank):
                unreadable[len(rows)] = f"not valid CSV ({failure}); check this line's quotes"
                row = self._blank
            rows.append(row)
            heights.append(1)
            done += 1
        return rows, heights, unreadable

    def _even_out(self, rows: list[Row], unreadable: dict[int, str]) -> None:
        width = len(self._blank)
        if set(map(len, rows)) == {width}:
            return
        for number, row in [(n, row) for n, row in enumerate(rows) if len(row) != width]:
            if any(map(str.strip, row[width:])):
                unreadable[number] = (
                    f"has {len(row)} cells where the header has {width}; put quotes around a "
                    f"value that holds {self._separator!r}"
                )
            rows[number] = (row + self._blank)[:width]

    def _padded_cells(self, line: str) -> list[str]:
        """The cells of a line that has spaces after its closing quotes. Otherwise no cells."""
        is_padded = line.count('"') % 2 == 0 and _SPACE_AFTER_QUOTE.search(line.rstrip("\r\n"))
        return _cells(line, self._separator) if is_padded else []


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
