"""JSON in a file: plain events, or SageMaker's capture and ground-truth lines."""

from collections.abc import Callable
from typing import Any

from monitor.formats.events import Converted
from monitor.formats.sagemaker import is_sagemaker
from monitor.ingest.json_rows import parse_or_error, values_one_by_one
from monitor.ingest.raw import RawRows
from monitor.ingest.wanted import Wanted

ConvertLine = Callable[[Any], Converted]


class JsonLines:
    def __init__(
        self, first_line: str, wanted: Wanted, convert: ConvertLine | None, forced: bool
    ) -> None:
        self._convert = convert if forced or is_sagemaker(parse_or_error(first_line)) else None
        self._parser = wanted.parser(default_names=bool(self._convert))

    def parse(self, body: bytes, first_line: int) -> RawRows:
        if not self._convert:
            return self._parser.parse(body, first_line)
        found = [
            (number, event)
            for number, value in values_one_by_one(body, first_line)
            for event in self._convert(value)
        ]
        return self._parser.from_values([event for _, event in found], lambda row: found[row][0])
