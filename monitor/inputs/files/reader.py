"""Reads one file of any kind as rows, and decodes them. For commands and sources alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from monitor.config import Config
from monitor.config.schema import Fields, Kind, Spelling
from monitor.domain.batch import Batch
from monitor.errors import InputError
from monitor.inputs.decode.decode import Decoder
from monitor.inputs.decode.raw import RawRows, quoted
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.decode.times import day_first_by_itself
from monitor.inputs.files.cells import check_for_date_numbers, tidy_table
from monitor.inputs.files.position import Position
from monitor.inputs.files.table import STANDARD_INPUT, explained, open_plain, open_table
from monitor.inputs.files.text import TextTable
from monitor.inputs.platforms.sagemaker import convert_line


@dataclass(frozen=True)
class Reading:
    """How a file is to be understood."""

    kind: Kind
    fields: Fields | None = None
    # Values that every row has.
    label: Spelling | None = None
    model: str | None = None
    is_sagemaker: bool = False
    ids_optional: bool = False


class FileReader:
    def __init__(
        self, file: IO[bytes], reading: Reading, config: Config, day_first: bool | None = None
    ) -> None:
        """`day_first` is what an earlier reading of the same file found."""
        self.day_first = day_first
        self._file, self._fields = file, reading.fields or config.fields
        self.decoder = Decoder(
            config, reading.kind, self._fields, self._settle_day_order, reading.ids_optional
        )
        constants = {self._fields.label: reading.label, self._fields.model: reading.model}
        self._constants = {name: value for name, value in constants.items() if value is not None}
        selection = self.decoder.selection
        required = {
            role: names
            for role, names in selection.required.items()
            if names[0] not in self._constants
        }
        convert = partial(
            convert_line,
            kind=reading.kind,
            config=config.with_fields(self._fields),
            model=reading.model,
        )
        self.table = open_table(
            file, replace(selection, required=required), convert, reading.is_sagemaker
        )

    def rows(
        self, start: Position | None = None, finished: bool = True
    ) -> Iterator[tuple[RawRows, Position]]:
        table, time = self.table, self._fields.time
        is_text, is_first = isinstance(table, TextTable), not start
        for raw, position in table.read(start or table.start, finished):
            if not (isinstance(table, TextTable) and table.is_json):
                tidy_table(raw, self._fields, all_text=is_text)
            if is_first:
                check_for_date_numbers(raw.columns.get(time, []), time)
            is_first = False
            raw.columns |= {name: [value] * raw.size for name, value in self._constants.items()}
            yield raw, position

    def seems_whole(self, left_alone: bool) -> bool:
        return not isinstance(self.table, TextTable) or self.table.seems_whole(left_alone)

    def cut_could_matter(self, offset: int) -> bool:
        """Whether the last row, from `offset` on, could read otherwise if its writer went on."""
        return isinstance(self.table, TextTable) and self.table.cut_could_matter(
            offset,
            lambda name, cell: name == self._fields.label and self.decoder.labels.is_whole(cell),
        )

    def _settle_day_order(self, date: str) -> bool:
        if self.day_first is not None:
            return self.day_first
        found = self._witnesses()
        if len(found) == 1:
            self.day_first = True in found
            return self.day_first
        cause = (
            f"the column has both orders, as in {quoted(found[True])} and {quoted(found[False])}"
            if found
            else "no other date in the column settles it"
        )
        raise InputError(
            f"{self._fields.time} {quoted(date)} is ambiguous: its day or its month could be "
            f"first, and {cause}. Write dates as YYYY-MM-DD"
        )

    def _witnesses(self) -> dict[bool, str]:
        """Dates from the whole time column that show, by themselves, whether the day is first."""
        found: dict[bool, str] = {}
        name = self._fields.time
        table = open_table(self._file, FieldSelection({name: "time"}, {"time": (name,)}))
        for raw, _ in table.read(table.start, finished=True):
            for value in raw.columns.get(name, ()):
                if isinstance(value, str) and (order := day_first_by_itself(value)) is not None:
                    found.setdefault(order, value)
        return found


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def read_batches(
    path: str, reading: Reading, config: Config, now: int
) -> Iterator[tuple[Batch, RawRows]]:
    with explained(display_name(path)), open_plain(path) as file:
        reader = FileReader(file, reading, config)
        for raw, _ in reader.rows():
            yield reader.decoder.decode(raw, now), raw
