"""SageMaker Model Monitor's capture and ground-truth files, a line at a time."""

import csv
import io
from base64 import b64decode
from typing import Any

from monitor.config import Config
from monitor.config.schema import Kind
from monitor.errors import InputError
from monitor.inputs.platforms.events import Attributes, Converted, Request, plain_events
from monitor.inputs.platforms.payload import Table, as_object, check_size, json_table, parse_json


def is_sagemaker(value: Any) -> bool:
    keys = as_object(value).keys()
    return "eventMetadata" in keys and ("captureData" in keys or "groundTruthData" in keys)


def convert_line(value: Any, kind: Kind, config: Config, model: str | None) -> Converted:
    """Never raises. A ValueError that stands for an unparsed line keeps its place."""
    if isinstance(value, ValueError):
        return [value]
    line = as_object(value)
    metadata = as_object(line.get("eventMetadata"))
    request_id = metadata.get("inferenceId") or metadata.get("eventId")
    try:
        if kind == "label":
            table, request = _truth(line, config), Request(request_id, model=model)
        else:
            table = _output(line, config)
            request = Request(
                request_id, metadata.get("inferenceTime"), model, Attributes(metadata)
            )
        return plain_events(kind, request, table, config)
    except InputError as error:
        return [ValueError(str(error))]


def _truth(line: dict[str, Any], config: Config) -> Table:
    if "groundTruthData" not in line:
        raise InputError("the line has no groundTruthData; give capture files as predictions")
    truth = _decoded(line["groundTruthData"])
    if _is_flat(truth):
        raise InputError(
            "the truth has several values on one line, which could be one row or several; give "
            "each row's label a line of its own in groundTruthData.data"
        )
    return json_table(truth, config.fields.label)


def _output(line: dict[str, Any], config: Config) -> Table:
    capture = as_object(line.get("captureData"))
    if "endpointOutput" not in capture:
        raise InputError(
            "the line has no captureData.endpointOutput; capture the endpoint's Output, and give "
            "ground-truth files as labels"
        )
    output = _decoded(capture["endpointOutput"])
    # XGBoost can write a whole batch on one line, just as others write one row's classes.
    if _is_flat(output):
        rows_sent = _rows_sent(capture.get("endpointInput"))
        if rows_sent not in (1, len(output)):
            raise InputError(
                f"the output's {len(output)} values could be one row or several, and the input "
                "does not settle it; capture the Input too, or return a JSON list for each row"
            )
        output = [output] if rows_sent == 1 else output
    return json_table(output, config.fields.score)


def _rows_sent(captured: Any) -> int | None:
    try:
        content = _content(captured)
        if isinstance(content, str) and not _is_json(content):
            return len(_csv_rows(content))
        sent = _decoded(captured)
    except InputError:
        return None
    rows = as_object(sent).get("instances", sent)
    # A bare flat list is as unclear in the input as in the output.
    return len(rows) if isinstance(rows, list) and not _is_flat(sent) else None


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 1 and not isinstance(value[0], list | dict)


def _decoded(captured: Any) -> Any:
    """Goes by the text, since containers put JSON under a CSV content type and the reverse."""
    content = _content(captured)
    if not isinstance(content, str):
        return content
    if _is_json(content):
        return _json_or_lines(content)
    rows = _csv_rows(content)
    return rows[0] if len(rows) == 1 else rows


def _content(captured: Any) -> Any:
    data = as_object(captured).get("data")
    if isinstance(data, str) and captured.get("encoding") == "BASE64":
        try:
            data = b64decode("".join(data.split()), validate=True).decode("utf-8-sig")
        except ValueError:
            raise InputError("the data is not text in base64; use CSV or JSON") from None
    data = data.rstrip() if isinstance(data, str) else data
    if data in (None, ""):
        raise InputError("the data is missing or empty; give each row a value")
    return data


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _json_or_lines(text: str) -> Any:
    remedy = "use CSV, JSON or JSON Lines"
    try:
        return parse_json(text, "the data", remedy)
    except InputError:
        # Also takes XGBoost's one line of bracketed rows.
        return parse_json("[" + text.replace("\n", ",") + "]", "the data", remedy)


def _csv_rows(text: str) -> list[list[str]]:
    """Blank lines keep their places, so that later rows keep their ids."""
    check_size(text)
    try:
        return list(csv.reader(io.StringIO(text, newline=""), skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"the data is not valid CSV ({error}); use CSV or JSON") from None
