"""Reads one file of any kind as rows, and decodes them. For commands and sources alike."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO

from monitor.config import Config
from monitor.config.schema import Fields, Kind, Spelling
from monitor.domain.batch import Batch
from monitor.errors import InputError
from monitor.inputs.decode.decode import Decoder
from monitor.inputs.decode.raw import RawRows, quoted
from monitor.inputs.decode.selection import FieldSelection, role_of
from monitor.inputs.decode.times import day_first_by_itself
from monitor.inputs.files.cells import tidy_table
from monitor.inputs.files.folders import files_in, path_columns
from monitor.inputs.files.header import no_column, plain_name, spelled_among
from monitor.inputs.files.position import Position
from monitor.inputs.files.roles import check_model, check_own_labels, check_weight
from monitor.inputs.files.table import STANDARD_INPUT, Frame, explained, open_plain, open_table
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
    # Whether the labels of these predictions, or the predictions of these labels, are given too.
    has_other_kind: bool = False
    # The roles that a file must have a column for, beside those that the user gave other names.
    expected: Collection[str] = ()
    # The roles that it may lack, even if so.
    optional: Collection[str] = ()
    # Whether it may have more rows later.
    is_followed: bool = False
    # As for a Decoder. It outlasts one file.
    graded: set[str] = field(default_factory=set, compare=False)


class FileReader:
    def __init__(
        self,
        file: IO[bytes] | Frame,
        reading: Reading,
        config: Config,
        path: str = "",
        day_first: bool | None = None,
    ) -> None:
        """`day_first` is what an earlier reading of the same file found."""
        self.day_first, self._file, self._reading = day_first, file, reading
        self.decoder = Decoder(
            config, reading.kind, reading.fields, self._settle_day_order, reading.ids_optional
        )
        self.decoder.graded, selection = reading.graded, self.decoder.selection
        # An entry's `model` is that of its predictions, if it has any.
        model = None if reading.kind == "label" and reading.has_other_kind else reading.model
        constants = {"label": reading.label, "model": model}
        self._constants = {key: value for key, value in constants.items() if value is not None}
        self._path_names = list(in_path := path_columns(path))
        by_name = {plain_name(name): value for name, value in in_path.items()}
        self._from_path = {
            key: by_name[plain_name(name)]
            for key, name in selection.sources.items()
            if plain_name(name) in by_name
        }
        given = self._constants | self._from_path
        required = {
            role: [[key for key in keys if key not in given] for keys in choices]
            for role, choices in selection.required.items()
        }
        self._selection = replace(selection, required=required)
        convert = partial(
            convert_line,
            kind=reading.kind,
            config=config.with_fields(self.decoder.fields),
            model=reading.model,
        )
        self.table = open_table(file, self._selection, convert, reading.is_sagemaker)
        self._is_json = isinstance(self.table, TextTable) and self.table.is_json
        # The first doubt about a column that was not enough to refuse the file.
        self.warning: str | None = None

    @property
    def columns(self) -> dict[str, str]:
        """By key, each field's name as the file spells it."""
        names = [*(self.table.names or ()), *self._path_names]
        return {key: spelled_among(name, names) for key, name in self._selection.sources.items()}

    def rows(
        self, start: Position | None = None, finished: bool = True
    ) -> Iterator[tuple[RawRows, Position]]:
        table, reading, is_first = self.table, self._reading, not start
        for raw, position in table.read(start or table.start, finished):
            if not self._is_json:
                tidy_table(raw, self._selection.sources, all_text=isinstance(table, TextTable))
            from_path = {key: [value] * raw.size for key, value in self._from_path.items()}
            constants = {key: [value] * raw.size for key, value in self._constants.items()}
            raw.columns = from_path | raw.columns | constants
            if table.names is not None and raw.size > len(raw.unreadable):
                if reading.kind == "prediction":
                    self._check_roles(raw)
                if is_first:
                    self._check_present(raw, table.names)
                is_first = False
            yield raw, position

    def _check_roles(self, raw: RawRows) -> None:
        fields = self.decoder.fields
        if "weight" in raw.columns:
            check_weight(self.columns, fields, self._is_json)
        if "model" in raw.columns and not self.warning:
            name = self.columns["model"]
            # An event's `model` was written for the monitor.
            if not (self._is_json and name == "model"):
                self.warning = check_model(raw, name, fields, self.decoder.config)
        if "label" in raw.columns and self._reading.has_other_kind and "label" not in fields.given:
            check_own_labels(raw, self.columns["label"])

    def _check_present(self, first: RawRows, names: list[str]) -> None:
        reading, selection, seen = self._reading, self._selection, set(first.columns)
        roles = set(reading.expected)
        if reading.has_other_kind and not reading.is_followed and "label" not in seen:
            roles.add("id")
        expected = [
            key
            for key in selection.sources
            if (key in selection.renamed or role_of(key) in roles)
            and role_of(key) not in reading.optional
            # A score has other forms, which `lacking` knows.
            and (role_of(key) != "score" or (key == "score" and "predicted" in seen))
        ]
        if self._is_json and reading.is_followed:
            # A young log may not have had a row with a weight yet, or any event at all.
            selection.reject_if_misspelt(first, lambda: names)
            expected = [] if selection.lacking(seen) else [k for k in expected if k != "weight"]
            selection = replace(selection, required={})

        def absent() -> str | None:
            return selection.lacking(seen) or next((k for k in expected if k not in seen), None)

        if self._is_json and absent():
            # Only a table shows all its columns in its first rows.
            for raw, _ in self.table.read(self.table.start, finished=True):
                seen.update(raw.columns)
                if not absent():
                    break
        if key := absent():
            raise no_column(key, [*names, *self._path_names], self._selection)

    def seems_whole(self, left_alone: bool) -> bool:
        return not isinstance(self.table, TextTable) or self.table.seems_whole(left_alone)

    def cut_could_matter(self, offset: int) -> bool:
        """Whether the last row, from `offset` on, could read otherwise if its writer went on."""
        return isinstance(self.table, TextTable) and self.table.cut_could_matter(
            offset,
            lambda key, cell: key == "label" and self.decoder.labels.is_whole(cell),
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
            f"{self.decoder.fields.time} {quoted(date)} is ambiguous: its day or its month could "
            f"be first, and {cause}. Write dates as YYYY-MM-DD"
        )

    def _witnesses(self) -> dict[bool, str]:
        """Dates from the whole time column that show, by themselves, whether the day is first."""
        found: dict[bool, str] = {}
        only_time = FieldSelection(
            {"time": self._selection.sources["time"]}, {}, {"time": [["time"]]}
        )
        if "time" in self._from_path:
            return found
        table = open_table(self._file, only_time)
        for raw, _ in table.read(table.start, finished=True):
            for value in raw.columns.get("time", ()):
                if isinstance(value, str) and (order := day_first_by_itself(value)) is not None:
                    found.setdefault(order, value)
        return found


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def read_batches(
    path: str, reading: Reading, config: Config, now: int
) -> Iterator[tuple[Batch, RawRows]]:
    for each in files_in(path):
        with explained(display_name(each)), open_plain(each) as file:
            reader = FileReader(file, reading, config, each)
            for raw, _ in reader.rows():
                yield reader.decoder.decode(raw, now), raw
