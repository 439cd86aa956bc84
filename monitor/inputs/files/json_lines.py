"""JSON in a file: plain events, or SageMaker's capture and ground-truth lines."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from monitor.inputs.decode.json_rows import values_one_by_one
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
        keys = _first_keys(head)
        self._convert = convert if forced or is_sagemaker(keys) else None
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


def _first_keys(head: str) -> dict[str, None]:
    """The keys of the first few objects, which stand in for a header."""
    keys: dict[str, None] = {}
    decoder, end = json.JSONDecoder(), 0
    for _ in range(ROWS_SEARCHED):
        if (start := head.find("{", end)) < 0:
            break
        # A broken object is skipped to the end of its line.
        end = f"{head}\n".index("\n", start)
        with suppress(ValueError, RecursionError):
            row, end = decoder.raw_decode(head, start)
            keys |= dict.fromkeys(row)
    return keys
