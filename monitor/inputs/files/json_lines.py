"""JSON in a file: plain events, or SageMaker's capture and ground-truth lines."""

from collections.abc import Callable
from typing import Any

from monitor.errors import InputError
from monitor.inputs.decode.json_rows import first_objects, values_one_by_one
from monitor.inputs.decode.raw import RawRows
from monitor.inputs.decode.selection import FieldSelection
from monitor.inputs.files.header import ROWS_SEARCHED, spelled_among
from monitor.inputs.platforms.events import Converted
from monitor.inputs.platforms.sagemaker import is_sagemaker

ConvertLine = Callable[[Any], Converted]


class JsonLines:
    def __init__(
        self, head: str, selection: FieldSelection, convert: ConvertLine | None, forced: bool
    ) -> None:
        rows = list(first_objects(head, ROWS_SEARCHED))
        if len(rows) == 1 and _is_whole_table(rows[0]):
            raise InputError(
                "is a table in one JSON object, and not a list of rows; save it from pandas with "
                'to_json(orient="records", lines=True)'
            )
        # They stand in for a header.
        keys = {key: None for row in rows for key in row}
        self._convert = convert if forced or is_sagemaker(keys) else None
        self.names = None if self._convert else list(keys)
        self._parser = (
            selection.parser(default_names=True)
            if self._convert
            else selection.parser_by(lambda name: spelled_among(name, keys))
        )

    def parse(self, body: bytes, first_line: int) -> RawRows:
        if not self._convert:
            return self._parser.parse(body, first_line)
        found = [
            (number, event)
            for number, value in values_one_by_one(body, first_line)
            for event in self._convert(value)
        ]
        return self._parser.from_values([event for _, event in found], lambda row: found[row][0])


def _is_whole_table(row: dict[str, Any]) -> bool:
    """As pandas writes by default, with an object for each column, and in its other layouts."""
    if isinstance(row.get("data"), list) and ("columns" in row or "schema" in row):
        return True
    return len(row) > 1 and all(isinstance(each, dict) and "0" in each for each in row.values())
