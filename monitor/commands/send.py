import json
import math
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from monitor.commands.progress import FileProgress
from monitor.commands.remote import Remote
from monitor.commands.shortcuts import field_shortcuts
from monitor.config import Config, load_config
from monitor.config.load import merge
from monitor.config.schema import Kind
from monitor.errors import ConfigError, MonitorError, TooLargeError
from monitor.inputs.decode.raw import ABSENT, RawRows
from monitor.inputs.files.position import size_of
from monitor.inputs.files.reader import FileReader, Reading, display_name
from monitor.inputs.files.table import explained, open_plain

_ROWS_AT_A_TIME = 20_000


def run(args: Namespace) -> int:
    inputs: dict[Kind, list[str]] = {"prediction": args.predictions, "label": args.labels}
    if not any(inputs.values()):
        raise ConfigError("name the files to send with --predictions, --labels or both")
    remote = Remote(args)
    config = load_config(
        None, merge(remote.call("GET", "/v1/fields"), {"fields": field_shortcuts(args)})
    )
    accepted = Counter[str]()
    with FileProgress() as progress:
        for kind, paths in inputs.items():
            for path in paths:
                accepted[f"{kind}s"] += _send(path, kind, config, remote, progress)
    sent = " and ".join(f"{count:,} {kind}" for kind, count in accepted.items())
    print(f"Sent {sent} to {remote.url}.")
    return 1 if progress.rejected else 0


def _send(path: str, kind: Kind, config: Config, remote: Remote, progress: FileProgress) -> int:
    name, accepted = display_name(path), 0
    try:
        with explained(name), open_plain(path) as file:
            reader = FileReader(file, Reading(kind), config)
            for raw, position in reader.rows():
                problems, rejected = dict(raw.unreadable), len(raw.unreadable)
                readable = [row for row in range(raw.size) if row not in problems]
                for rows, reply in _post(remote, kind, _as_events(raw, reader), readable):
                    accepted += reply["accepted"]
                    rejected += reply["rejected"]
                    problems |= {rows[e["line"] - 1]: e["reason"] for e in reply.get("errors", ())}
                by_line = ((raw.line_of(row), problems[row]) for row in sorted(problems))
                progress.note_problems(name, rejected, by_line)
                progress.show(f"Sending {name}", position.offset / size_of(file))
    except MonitorError:
        if accepted:
            print(f"{name}: {accepted:,} rows were counted before this failure.", file=sys.stderr)
        raise
    return accepted


def _post(
    remote: Remote, kind: Kind, events: list[dict[str, Any]], rows: list[int]
) -> Iterator[tuple[list[int], Any]]:
    """Each request's rows and reply. Rows are halved until the monitor's limits allow them."""
    if len(rows) <= _ROWS_AT_A_TIME:
        body = msgspec.json.encode([events[row] for row in rows])
        try:
            yield rows, remote.post_rows(f"/v1/{kind}s?fields=default", body)
            return
        except TooLargeError:
            if len(rows) <= 1:
                raise
    for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
        yield from _post(remote, kind, events, half)


def _as_events(raw: RawRows, reader: FileReader) -> list[dict[str, Any]]:
    """Only the fields that the monitor uses. It checks the values itself."""
    decoder, columns = reader.decoder, dict(raw.columns)
    # Only here is the whole column at hand, to settle day against month.
    if written := columns.get(decoder.fields.time):
        times = decoder.times.milliseconds(written)
        pairs = zip(written, (times / 1000).tolist(), np.isfinite(times).tolist(), strict=True)
        columns[decoder.fields.time] = [
            time if is_time else value for value, time, is_time in pairs
        ]
    # A segment keeps its own name, even if --field gives its column a role too.
    named = {name: columns[name] for name in decoder.config.all_segments if name in columns}
    named |= {decoder.selection.default_names[name]: column for name, column in columns.items()}
    events: list[dict[str, Any]] = [{} for _ in range(raw.size)]
    for name, column in named.items():
        for event, value in zip(events, column, strict=True):
            if value is not ABSENT:
                event[name] = _sendable(value)
    return events


def _sendable(value: object) -> object:
    """msgspec refuses bad bytes in text, and writes infinity as null, which passes for blank."""
    if isinstance(value, str):
        is_plain = value.isascii()
    else:
        is_plain = math.isfinite(value) if isinstance(value, float) else isinstance(value, int)
    return value if is_plain else msgspec.Raw(json.dumps(value, default=str))
